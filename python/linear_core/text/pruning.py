"""A classifier with fewer n-grams and rounded weights."""

import dataclasses
from copy import copy

import numpy as np
from numpy.typing import NDArray

from linear_core.estimator.compression import quantised
from linear_core.features.base import Featurizer
from linear_core.features.text import TextVectorizer
from linear_core.features.union import FeatureUnion
from linear_core.models.base import Classifier
from linear_core.runtime.arrays import Floats, Ids
from linear_core.solvers.weights import Weights
from linear_core.text.scoring import leaves


class Pruner:
    """Only n-grams are pruned and rounded. Other features are few, and may have values of any size."""

    def __init__(self, features: Featurizer, model: Classifier) -> None:
        self._model, self._is_union = model, isinstance(features, FeatureUnion)
        self._weights = model.weights_.coef[:, : model.weights_.n_outputs]
        self._rivals = model.weights_.n_outputs > 1 and not model.multilabel_
        self._parts = [(part, places, self._importance(part, places)) for part, places in leaves(features)]
        self._ranked = np.sort(np.concatenate([importance for _, _, importance in self._parts]))[::-1]

    def keep(self, share: float) -> tuple[Featurizer, Classifier]:
        """With about this share of the n-grams, and at least one of each vectorizer's."""
        least = self._ranked[int(share * (len(self._ranked) - 1))] if len(self._ranked) else 0
        parts, blocks, is_ngram = [], [], []
        for part, places, importance in self._parts:
            length = 1.0
            if isinstance(part, TextVectorizer) and len(importance):
                chosen = (importance > least) | (share == 1)
                chosen[importance.argmax()] = True
                part, length = _pruned(part, np.flatnonzero(chosen))
                places = places[chosen]
            parts.append(part)
            blocks.append(self._weights[places] * np.float32(length))
            is_ngram.append(np.full(len(places), isinstance(part, TextVectorizer)))
        weights, rounded = np.concatenate(blocks), np.concatenate(is_ngram)
        if self._rivals and self._model.probabilistic:
            # What all classes share changes no probability, and would use up the precision.
            weights -= np.median(weights, axis=1, keepdims=True)
        weights[rounded] = quantised(weights[rounded])
        model = copy(self._model)
        model.weights_ = Weights.of(weights, model.intercept_)
        if any(isinstance(value, np.ndarray) for value in model._progress_state.values()):
            model._progress_state = {}
        return FeatureUnion.of_fitted(parts) if self._is_union else parts[0], model

    def _importance(self, part: Featurizer, places: Ids) -> Floats:
        """Each column's share in the variance of the scores; empty where columns cannot be dropped."""
        if not isinstance(part, TextVectorizer) or part._vocabulary.settings.hash_bits or not len(places):
            return np.zeros(0, np.float32)
        blocks = (self._weights[block] for block in np.array_split(places, len(places) // 4096 + 1))
        spread = [block.var(axis=1) if self._rivals else (block * block).mean(axis=1) for block in blocks]
        importance: Floats = np.concatenate(spread) * _mass(part, 2)
        return importance


def _mass(part: TextVectorizer, power: int) -> Floats:
    """Roughly each column's sum of values to this power over the training texts, before the norm."""
    vocabulary = part._vocabulary
    frequencies = vocabulary.frequencies.astype(np.float32)
    return frequencies if vocabulary.scales is None else frequencies * vocabulary.scales**power


def _pruned(part: TextVectorizer, kept: NDArray[np.intp]) -> tuple[TextVectorizer, float]:
    """Also the share of a row's norm that is left, by which weights must shrink for scores to stay."""
    vocabulary, length = part._vocabulary.keeping(kept), 1.0
    if vocabulary.settings.norm is not None:
        power = 2 if vocabulary.settings.norm == "l2" else 1
        mass = _mass(part, power).astype(np.float64)
        length = float(mass[kept].sum() / (mass.sum() or 1)) ** (1 / power)
    if vocabulary.factors is not None:
        vocabulary = dataclasses.replace(vocabulary, factors=quantised(vocabulary.factors))
    smaller = copy(part)
    smaller._adopt(vocabulary)
    return smaller, length
