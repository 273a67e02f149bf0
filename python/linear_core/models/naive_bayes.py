"""Naive Bayes under the multinomial and the Bernoulli event model (McCallum & Nigam 1998).

Only differences between classes matter, so the weights hold each log probability less its mean over the
classes. That keeps scores small, where float32 is precise.
"""

import numpy as np

from linear_core.base.options import real_number
from linear_core.datasets.base import Dataset
from linear_core.estimator.base import State, require_fitted
from linear_core.models.base import Classifier
from linear_core.models.counts import TRACE, ClassCounts
from linear_core.models.new_classes import NewClasses
from linear_core.runtime import memory
from linear_core.runtime.threads import Advance
from linear_core.solvers.dense_weights import FEWER_FEATURES, DenseWeights
from linear_core.solvers.settings import Learned
from linear_core.validation.labels import ClassWeight, Doubles, class_factors


class NaiveBayes(Classifier):
    """`alpha` is added to every count. `fit_intercept=False` gives all classes the same prior."""

    probabilistic = True
    alpha: float

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
        calibrate: bool = False,
        n_jobs: int | None = 1,
        random_state: int | None = 0,
        progress: bool = False,
    ) -> None:
        self._keep(locals())

    @property
    def feature_count_(self) -> Doubles:
        """[classes, features]. This and the three below take `sample_weight`, but no `class_weight`."""
        counts = self._counts()
        memory.require(8 * len(counts.rows) * counts.n_features, "the table of counts", FEWER_FEATURES)
        table: Doubles = counts.to_scipy().toarray()[: len(self.classes_)]
        return table

    @property
    def class_count_(self) -> Doubles:
        return self._counts().rows[: len(self.classes_)]

    @property
    def feature_log_prob_(self) -> Doubles:
        """log P(feature | class), as [classes, features]."""
        counts, alpha = self._counts(), self._alpha()
        sizes = counts.rows + 2 * alpha if self.binary_input else counts.sums() + counts.n_features * alpha
        table = self.feature_count_
        table += alpha
        table /= sizes[: len(table), None]
        np.log(table, out=table)
        return table

    @property
    def class_log_prior_(self) -> Doubles:
        rows = self._counts().rows
        total = float(rows[-1] if self.multilabel_ else rows.sum())
        return np.log(np.maximum(self.class_count_, TRACE) / total)

    def _counts(self) -> ClassCounts:
        require_fitted(self)
        if not self._optimiser_state:
            raise AttributeError("this model was made from weights alone, and has no counts")
        return ClassCounts.kept_in(self._optimiser_state, self.weights_.n_features)

    def _alpha(self) -> float:
        return max(real_number("alpha", self.alpha, 0, 1e30), TRACE)

    def check_options(self) -> None:
        super().check_options()
        self._alpha()

    def _train_further(self, data: Dataset, before: Learned | None, advance: Advance) -> Learned:
        labels, counts = data.labels, ClassCounts.of(data, before)
        weights, n_classes = DenseWeights.zeros(data.n_features, labels.n_outputs), len(labels.classes)
        total_rows = counts.rows[-1] if labels.multilabel else counts.rows.sum()
        factors = class_factors(self.class_weight, labels, counts.rows[:n_classes], total_rows)
        if labels.multilabel:
            pair = counts.against_rest(multilabel=True)
            for k in range(n_classes):
                self._write_outputs(pair(k), np.array([1, factors[k]]), weights, k)
                advance(1)
        elif n_classes > 1:
            self._write_outputs(counts, factors, weights, 0)
        return Learned(weights, counts.state())

    def _write_outputs(
        self, counts: ClassCounts, factors: Doubles, weights: DenseWeights, first: int
    ) -> None:
        """Write the outputs from `first` on: one for two classes, else one for each."""
        mass = factors * counts.rows
        known, two = mass > 0, len(mass) == 2
        outputs = slice(first, first + (1 if two else len(mass)))
        bias = np.zeros(len(mass))
        # A class without rows gets the mean of the others' scores, and a prior that rules it out.
        mean = known / max(known.sum(), 1)
        if known.sum() > 1:
            trials = mass if self.binary_input else None
            bias = counts.write_log_odds(weights.coef, first, factors * known, self._alpha(), trials)
        bias = np.where(known, bias - mean @ bias, 0)
        prior = mass / max(mass.max(), TRACE) if self.fit_intercept else known
        bias += np.log(np.maximum(prior, TRACE))
        weights.bias[outputs] = np.diff(bias) if two else bias

    def _with_classes(self, before: Learned, new: NewClasses) -> Learned:
        counts = ClassCounts.kept_in(before.state, before.weights.n_features).with_classes(
            new.positions, new.labels
        )
        return Learned(before.weights, counts.state())

    def _checked_optimiser_state(self, state: State) -> State:
        return ClassCounts.restored(
            state, len(self.classes_) + self.multilabel_, self.weights_.n_features
        ).state()


class MultinomialNB(NaiveBayes):
    """P(feature | class) = (count + alpha) / (the class's total count + alpha · features), for counts."""

    nonnegative_input = True


class BernoulliNB(NaiveBayes):
    """P(present | class) = (rows with it + alpha) / (rows + 2 · alpha), where present is above 0."""

    binary_input = True
