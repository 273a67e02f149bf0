"""Scores for texts under a fitted featurizer and model. N-grams go from string to score with no matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from linear_core._core import predict
from linear_core.estimator.base import require_fitted
from linear_core.features.base import Featurizer
from linear_core.features.counting import SLICE
from linear_core.features.text import TextVectorizer
from linear_core.features.union import FeatureUnion
from linear_core.models.fitted import LinearClassifier
from linear_core.runtime import memory
from linear_core.runtime.arrays import Floats, Ids
from linear_core.runtime.progress import progress_bar
from linear_core.runtime.threads import cut, map_in_order, thread_count
from linear_core.solvers.weights import Weights
from linear_core.validation.matrices import as_rows, checked_rows

_LEAST_SLICE = 1 << 16  # characters that are worth a thread


def leaves(features: Featurizer) -> list[tuple[Featurizer, Ids]]:
    """The featurizers that are no unions, each with its columns' places in the whole."""
    if not isinstance(features, FeatureUnion):
        return [(features, np.arange(features.n_features_out_, dtype=np.int32))]
    return [
        (leaf, places[inner])
        for part, places in zip(features.parts_, features.places(), strict=True)
        for leaf, inner in leaves(part)
    ]


class TextScorer:
    """`best(text)` is the number of one short string's best class, or -1 where `scores` must be used.

    `probabilities_of_one([text])` gives None in such cases.
    """

    def __init__(self, features: Featurizer, model: LinearClassifier) -> None:
        require_fitted(features)
        if features.n_features_out_ != model.n_features_in_:
            raise ValueError(
                f"the features have {features.n_features_out_:,} columns and the model "
                f"{model.n_features_in_:,}: give a model that was fitted on these features"
            )
        self.form = form = model.weights_
        self._binary_input = model.binary_input
        self.parts = parts = leaves(features)
        weights = form.coef
        if len(parts) > 1 and (np.diff(order := np.concatenate([places for _, places in parts])) != 1).any():
            weights = weights[order]

        fused, starts, start = [], [], 0
        self._others: list[tuple[Featurizer, Weights]] = []
        for part, places in parts:
            if isinstance(part, TextVectorizer) and self._can_fuse(part):
                fused.append(part._vocabulary)
                starts.append(start)
            elif len(places):
                own = Weights(weights[start : start + len(places)], np.zeros_like(form.bias), form.n_outputs)
                self._others.append((part, own))
            start += len(places)
        self._read = fused[0].settings.read if fused else None
        self._scorer = predict.Scorer([v.analyzer for v in fused], starts, weights, form.bias, form.n_outputs)
        self.best = self._scorer.best if not self._others else lambda _: -1
        self.probabilities_of_one = self._scorer.probabilities_of_one
        if not self._others and len(model.classes_) > 1 and (link := model._link()):
            self._scorer.set_calibration(link, model.multilabel_)

    def scores(self, items: Sequence[Any], n_jobs: int | None, progress: bool = False) -> Floats:
        """float32 [items, outputs]"""
        if type(items) is list and len(items) == 1 and not self._others:
            quick = self._scorer.scores_of_one(items[0])
            if quick is not None:
                return quick
        n_outputs = self.form.n_outputs
        memory.require(4 * len(items) * n_outputs, "the table of scores", "give fewer texts at a time")
        scores = np.zeros((len(items), n_outputs), np.float32)
        if self._read is None:
            scores += self.form.bias[:n_outputs]
        else:
            self._add_fused(items, scores, n_jobs, progress)
        for part, form in self._others if len(items) else ():
            matrix = part.transform(items)
            scores += form.scores(
                checked_rows(matrix).presence() if self._binary_input else as_rows(matrix), n_jobs
            )
        if not np.isfinite(scores).all():
            row = np.isfinite(scores).all(axis=1).argmin()
            raise ValueError(f"the score of texts[{row}] overflows float32: scale the weights down")
        return scores

    def _add_fused(self, items: Sequence[Any], scores: Floats, n_jobs: int | None, progress: bool) -> None:
        assert self._read is not None
        batch = self._read(items)
        total, threads = int(batch.work[-1]), thread_count(n_jobs)
        if total <= _LEAST_SLICE and not progress:
            return self._scorer.add_scores(batch, 0, len(batch), scores)

        def score(run: tuple[int, int]) -> int:
            self._scorer.add_scores(batch, *run, scores)
            return run[1] - run[0]

        budget = min(SLICE / (1 + len(self.form.bias) / 32), max(total / (4 * threads), _LEAST_SLICE))
        with progress_bar(progress, "predicting", len(batch), "texts") as advance:
            for done in map_in_order(score, cut(batch.work, budget), threads):
                advance(done)

    def _can_fuse(self, part: TextVectorizer) -> bool:
        vocabulary = part._vocabulary
        settings = vocabulary.settings
        is_presence = (
            settings.weighting == "presence" and settings.norm is None and vocabulary.factors is None
        )
        return settings.tokenizer is None and (is_presence or not self._binary_input)
