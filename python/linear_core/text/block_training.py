"""`training.fit` for texts that are seen a block at a time."""

import dataclasses
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from linear_core._core import ngrams
from linear_core.arrays import Floats
from linear_core.blockwise.blocks import Block, Blocks
from linear_core.blockwise.census import Census
from linear_core.blockwise.fitting import Training, check_classes
from linear_core.features.base import Featurizer
from linear_core.features.text import TextVectorizer
from linear_core.features.text_settings import TextSettings
from linear_core.features.union import FeatureUnion, checked_parts
from linear_core.features.vocabulary import Vocabulary
from linear_core.matrices import CheckedRows, checked_rows
from linear_core.models.base import Classifier
from linear_core.models.form import LinearForm
from linear_core.models.regularised import LinearSVM
from linear_core.text.class_statistics import add_naive_bayes, relevance
from linear_core.text.default_features import Profile, column_factors, tuned_features
from linear_core.text.recipe import Recipe, Reweighting
from linear_core.text.training import Plan, _levelling_factors

Parts = tuple[Featurizer, Classifier, dict[str, Any]]

_PLENTY = 200_000  # rows, beside which the held-out ones are not worth another fit


class Corpus:
    """Labelled texts in blocks."""

    census: Census
    profile: Profile
    texts: Blocks[Sequence[Any]]

    def vocabulary(self, settings: TextSettings, chosen: bool) -> Vocabulary:
        """`chosen` settings are ours, not the caller's."""
        raise NotImplementedError

    def featurized(self, features: Featurizer, model: Classifier) -> Blocks[Block]:
        raise NotImplementedError


def fit(plan: Plan, corpus: Corpus) -> Parts:
    model, labels = plan.new_model(), corpus.census.labels
    check_classes(model, corpus.census)
    defaults = plan.model is None and plan.features is None
    features = (
        plan.applied(tuned_features(corpus.profile, labels))
        if defaults
        else plan.new_features(labels.n_outputs)
    )
    features = _fitted(features, corpus, plan.features is None)
    training = Training(corpus.featurized(features, model), corpus.census, features.n_features_out_)
    if plan.model is not None:
        chosen = {} if plan.features is not None else {"weighting": features.get_params()["weighting"]}
        return features, training.fit(model), chosen
    assert isinstance(model, LinearSVM)
    if not defaults:
        return features, model, _tune_levelled(model, training, features)
    assert isinstance(features, TextVectorizer)
    vocabulary = features._vocabulary
    reweighting = Reweighting(column_factors(vocabulary, corpus.profile, labels), int(features.min_df))
    factors, choices = _tune(model, training, reweighting)
    settings = TextSettings(vocabulary.settings.options | {"min_df": 1})
    features._adopt(dataclasses.replace(vocabulary, settings=settings, factors=factors))
    chosen = {name: getattr(features, name) for name in ("words", "chars", "min_df")}
    return features, model, chosen | {"n_features": features.n_features_out_} | choices


def _fitted(features: Featurizer, corpus: Corpus, chosen: bool) -> Featurizer:
    if isinstance(features, FeatureUnion):
        parts = [part._unfitted_copy() for part in checked_parts(features.parts)]
        return FeatureUnion.of_fitted([_fitted(part, corpus, chosen) for part in parts])
    if isinstance(features, TextVectorizer):
        features._adopt(corpus.vocabulary(features._settings(), chosen))
        return features
    return corpus.texts.folded(_grown, features)


def _grown(features: Featurizer, texts: Sequence[Any]) -> Featurizer:
    return features._grown(texts, None)


def _tune_levelled(model: LinearSVM, training: Training, features: Featurizer) -> dict[str, Any]:
    (found,) = training.blocks.total(partial(_least_factors, features))
    if not found:
        return _tune(model, training, None)[1]
    factors = np.minimum.reduce(found)
    choices = _tune(model, training.mapped(partial(CheckedRows.scaled, factors=factors)), None)[1]
    model.form_.weights[:] *= factors[:, None]
    return choices


def _least_factors(features: Featurizer, blocks: Iterable[Block]) -> tuple[list[Floats]]:
    least: list[Floats] = []
    for block in blocks:
        if (factors := _levelling_factors(features, block.rows)) is not None:
            least = [np.minimum.reduce([factors, *least])]
    return (least,)


def _tune(
    model: LinearSVM, training: Training, reweighting: Reweighting | None
) -> tuple[Floats | None, dict[str, Any]]:
    """Fit `model` by the default recipe, with one held-out share of the rows in place of folds."""
    census = training.census
    squares, negative = training.blocks.total(_measure)
    length = float(np.sqrt(squares / census.n_rows)) or 1.0
    blends, plenty = not (census.labels.multilabel or negative), census.n_rows >= _PLENTY
    scaled, factors = _reweighted(training, reweighting, hold_out=True)
    bayes = LinearForm.zeros(training.width, census.labels.n_outputs)
    if blends:
        _add_naive_bayes(bayes, 1, scaled, length, hold_out=True)
    labels, bayes_scores = scaled.held_out(bayes)
    del bayes

    # The recipe reads only the length and the sign of its rows.
    stand_in = checked_rows(np.full((1, 1), -length if negative else length))
    weighted = model._unfitted_copy().set_params(class_weight=census.class_weight(model.class_weight))
    recipe = Recipe(weighted, stand_in, labels, np.ones(len(labels)), reweighting)
    costs, scores = recipe._costs(), {}
    for cost in [costs[len(costs) // 2]] if plenty else costs:
        learned = scaled.train(model.set_params(C=cost), hold_out=True)
        scores[cost] = scaled.held_out(learned.form)[1]
    cost, share, multiplier = recipe._choose(np.arange(len(labels)), scores, bayes_scores)
    if not plenty:
        del learned, scaled
        scaled, factors = _reweighted(training, reweighting, hold_out=False)
        learned = scaled.train(model.set_params(C=cost), hold_out=False)
    if multiplier:
        _add_naive_bayes(learned.form, multiplier, scaled, length, hold_out=plenty)
    blended = scores[cost] + np.float32(multiplier) * bayes_scores
    training.adopt(model, learned, training.calibration(model, labels, blended))
    return factors, {"C": cost, "naive_bayes_share": share, "held_out_rows": len(labels)}


def _reweighted(
    training: Training, reweighting: Reweighting | None, hold_out: bool
) -> tuple[Training, Floats | None]:
    if reweighting is None:
        return training, None
    labels, factors = training.census.labels, reweighting.factors
    if not labels.multilabel:
        sums = _class_sums(training.mapped(CheckedRows.presence), hold_out)
        evidence, frequency = relevance(sums, labels, np.ones(len(labels)))
        factors = factors * np.sqrt(np.maximum(evidence, 1e-3))
        if hold_out and training.census.n_rows < _PLENTY:
            factors *= frequency > reweighting.min_df - 0.5
    return training.mapped(partial(_rescaled, factors)), factors


def _add_naive_bayes(
    form: LinearForm, share: float, training: Training, length: float, hold_out: bool
) -> None:
    labels = training.census.labels
    add_naive_bayes(form, share, _class_sums(training, hold_out), length, labels, np.ones(len(labels)))


def _class_sums(training: Training, hold_out: bool) -> CheckedRows:
    """One row for each class. Statistics of classes come out as they would on the rows themselves."""
    return checked_rows(training.counts(hold_out).to_scipy())


def _rescaled(factors: Floats, rows: CheckedRows) -> CheckedRows:
    assert rows.starts is not None
    values, norms = np.empty_like(rows.values), np.empty_like(rows.squared_norms)
    ngrams.rescale_rows(rows.values, rows.features, rows.starts, factors, values, norms)
    return dataclasses.replace(rows, values=values, squared_norms=norms)


def _measure(blocks: Iterable[Block]) -> tuple[float, int]:
    """The sum of squared lengths, and how many blocks have a negative value."""
    squares, negative = 0.0, 0
    for block in blocks:
        squares += float(block.rows.squared_norms.sum(dtype=np.float64))
        negative += block.rows.has_negative
    return squares, negative
