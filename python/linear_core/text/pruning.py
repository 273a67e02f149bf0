"""A classifier with fewer n-grams and rounded weights, whose probabilities are still true.

N-grams that speak for a class come together, so the dropped ones mostly agreed with those that stay. These
are therefore made to count for more, and the bias takes up what the dropped ones added to the mean score.
"""

from collections.abc import Iterator

import numpy as np

from linear_core.estimator.compression import quantised
from linear_core.features.union import FeatureUnion
from linear_core.runtime.arrays import Floats, Ids
from linear_core.solvers.dense_weights import DenseWeights
from linear_core.text.parts import History, Parts
from linear_core.validation.labels import Doubles

# Weights grow by 1 - c · ln(the share of the evidence that is left). c was measured on splits of training
# sets: for one output, for more, and for more where the default recipe has weighted n-grams by relevance.
_GAIN_OF_ONE, _GAIN_OF_MANY, _GAIN_OF_RELEVANT = 0.5, 1.5, 0.85
_LEAST_LEFT = 0.01
_BALANCE = 0.75  # at 1, every class would keep as much as any other, however rare
_BLOCK = 1 << 12  # features


class Pruner:
    """Only n-grams are pruned and rounded. Other features are few, and may have values of any size."""

    def __init__(self, whole: Parts) -> None:
        self._whole, self._leaves, moments = whole, whole.features.leaves(), whole.features.moments()
        self._means, mean_squares = moments.means.astype(np.float64), moments.mean_squares.astype(np.float64)
        prunable = [columns for part, columns in self._leaves if part.can_prune()]
        columns = np.concatenate([np.zeros(0, np.int32), *prunable])
        self._evidence, self._mean_scores = self._sums(columns)
        # A column's importance is its share in the variance of each output's scores.
        variances = sum(mean_squares[block] @ np.square(coef) for block, coef in self._blocks(columns))
        self._importance = np.zeros(len(mean_squares))
        for block, coef in self._blocks(columns):
            self._importance[block] = mean_squares[block] * (
                np.square(coef) @ (variances + 1e-30) ** -_BALANCE
            )
        self._ranked = np.sort(self._importance[columns])[::-1]

    def keep(self, share: float) -> Parts:
        """With about this share of the n-grams, and at least one of each vectorizer's."""
        whole, model = self._whole, self._whole.model
        least = self._ranked[int(share * (len(self._ranked) - 1))] if len(self._ranked) else 0
        parts, kept, rises = [], [], []
        for part, columns in self._leaves:
            rise = 0.0
            if part.can_prune():
                chosen = (self._importance[columns] > least) | (share == 1)
                chosen[self._importance[columns].argmax()] = True
                (part, rise), columns = part.pruned(np.flatnonzero(chosen)), columns[chosen]
            parts.append(part)
            kept.append(columns)
            rises.append(np.full(len(columns), rise, np.float32))
        columns, rise_of_column = np.concatenate(kept), np.concatenate(rises)
        pruned = rise_of_column > 0
        evidence, mean_scores = self._sums(columns[pruned])
        gains = self._gains(evidence)
        # A margin model's scores may be compared with 0, so what its classes share must stay.
        coef = self._centred(columns) if model.link() else model.weights_.rows(columns)
        coef[pruned] *= np.float32(gains) / rise_of_column[pruned, None]
        rounded = np.repeat([not part.is_hand_made for part in parts], list(map(len, kept)))
        coef[rounded] = quantised(coef[rounded])
        weights = DenseWeights.of(coef, model.intercept_ + self._mean_scores - gains * mean_scores)
        features = FeatureUnion.of_fitted(parts) if isinstance(whole.features, FeatureUnion) else parts[0]
        history = whole.history and History(whole.history.experience)
        return Parts(features, model.with_weights(weights), whole.recipe | {"compressed": True}, history)

    def _gains(self, evidence: Doubles) -> Doubles:
        model, whole = self._whole.model, self._evidence
        if model.has_rivals:
            evidence, whole = evidence.sum(keepdims=True), whole.sum(keepdims=True)
        left = np.clip((evidence + 1e-30) / (whole + 1e-30), _LEAST_LEFT, 1)
        many = _GAIN_OF_RELEVANT if model.has_rivals and "chars" in self._whole.recipe else _GAIN_OF_MANY
        gains: Doubles = 1 - (_GAIN_OF_ONE if model.weights_.n_outputs == 1 else many) * np.log(left)
        return gains

    def _sums(self, columns: Ids) -> tuple[Doubles, Doubles]:
        """For each output, what these columns add to a mean text's score: without signs, and with."""
        evidence, scores = np.zeros((2, self._whole.model.weights_.n_outputs))
        for block, coef in self._blocks(columns):
            evidence += self._means[block] @ np.abs(coef)
            scores += self._means[block] @ coef
        return evidence, scores

    def _blocks(self, columns: Ids) -> Iterator[tuple[Ids, Doubles]]:
        for block in np.array_split(columns, len(columns) // _BLOCK + 1):
            yield block, self._centred(block).astype(np.float64)

    def _centred(self, columns: Ids) -> Floats:
        """What all classes share changes no answer, and would use up the precision."""
        coef = self._whole.model.weights_.rows(columns)
        if self._whole.model.has_rivals and len(coef):
            coef -= np.median(coef, axis=1, keepdims=True)
        return coef
