"""Naive Bayes under the multinomial and the Bernoulli event model (McCallum & Nigam 1998).

Only differences between classes matter, so the form holds each log probability less its mean over the
classes. That keeps scores small, where float32 is precise.
"""

import numpy as np
from numpy.typing import NDArray

from linear_core.arrays import Floats
from linear_core.estimator import State
from linear_core.labels import ClassWeight, Doubles, Labels, class_factors
from linear_core.models.base import Batch, Classifier, Learned
from linear_core.models.counts import TRACE, Counts
from linear_core.models.form import LinearForm
from linear_core.options import real_number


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
        return self._counts().features[: len(self.classes_)]

    @property
    def class_count_(self) -> Doubles:
        return self._counts().rows[: len(self.classes_)]

    @property
    def feature_log_prob_(self) -> Doubles:
        """log P(feature | class), as [classes, features]."""
        counts = Counts(self.feature_count_, self.class_count_)
        sizes = self._sizes(counts) + self._outcomes(counts) * self._alpha()
        return np.log((counts.features + self._alpha()) / sizes[:, None])

    @property
    def class_log_prior_(self) -> Doubles:
        total = self._counts().total(self.multilabel_).rows
        return np.log(np.maximum(self.class_count_, TRACE) / total)

    def _sizes(self, counts: Counts) -> Doubles:
        """Each class's number of events."""
        raise NotImplementedError

    def _outcomes(self, counts: Counts) -> int:
        """How many ways an event can turn out."""
        raise NotImplementedError

    def _odds(
        self, seen: Doubles, sizes: Doubles, smoothed_sizes: Doubles
    ) -> tuple[Doubles, Doubles | float]:
        """What each feature of a block multiplies a class's odds by, and the block's share of the bias."""
        raise NotImplementedError

    def _counts(self) -> Counts:
        self._require_fitted()
        if not self._progress_state:
            raise AttributeError("this model was made from weights alone, and has no counts")
        return Counts.kept_in(self._progress_state)

    def _alpha(self) -> float:
        return max(real_number("alpha", self.alpha, 0, 1e30), TRACE)

    def _check_options(self) -> None:
        super()._check_options()
        self._alpha()

    def _train(self, batch: Batch) -> Learned:
        return self._train_further(batch, None)

    def _train_further(self, batch: Batch, before: Learned | None) -> Learned:
        labels, counts = batch.labels, Counts.of(batch, before)
        form, n_classes = LinearForm.zeros(batch.rows.n_columns, labels.n_outputs), len(labels.classes)
        total_rows = counts.rows[-1] if labels.multilabel else counts.rows.sum()
        factors = class_factors(self.class_weight, labels, counts.rows[:n_classes], total_rows)
        if labels.multilabel:
            total = counts.total(multilabel=True)
            for k in range(n_classes):
                self._fold(counts.against_rest(k, total), np.array([1, factors[k]]), form, k)
                batch.advance(1)
        elif n_classes > 1:
            self._fold(counts, factors, form, 0)
        return Learned(form, counts.to_keep())

    def _fold(self, counts: Counts, factors: Doubles, form: LinearForm, first: int) -> None:
        """Write the outputs from `first` on: one for two classes, else one for each."""
        mass = factors * counts.rows
        known, two = mass > 0, len(mass) == 2
        outputs = slice(first, first + (1 if two else len(mass)))
        sizes = (factors * self._sizes(counts))[:, None]
        smoothed_sizes = sizes + self._outcomes(counts) * self._alpha()
        bias = np.zeros(len(mass))
        # A class without rows gets the mean of the others' scores, and a prior that rules it out.
        mean = known / max(known.sum(), 1)
        for block in counts.blocks() if known.sum() > 1 else ():
            odds, absent = self._odds(counts.features[:, block] * factors[:, None], sizes, smoothed_sizes)
            bias += absent
            # Logarithms are much faster in float32, and as precise for ratios.
            if two:
                form.weights[block, first] = _log(odds[1] / odds[0])
            else:
                odds *= 1 / odds.max(axis=0)
                logs = _log(odds)
                logs -= np.einsum("k,kj->j", mean.astype(np.float32), logs)
                logs[~known] = 0
                form.weights[block, outputs] = logs.T
        bias = np.where(known, bias - mean @ bias, 0)
        prior = mass / max(mass.max(), TRACE) if self.fit_intercept else known
        bias += np.log(np.maximum(prior, TRACE))
        form.bias[outputs] = np.diff(bias) if two else bias

    def _with_classes(self, before: Learned, places: NDArray[np.intp], labels: Labels) -> Learned:
        form = before.form.with_classes(places, labels, compared=True)
        return Learned(form, Counts.kept_in(before.progress).with_classes(places, labels).to_keep())

    def _widened_progress(self, n_features: int) -> State:
        return self._counts().widened(n_features).to_keep()

    def _checked_progress(self, progress: State) -> State:
        return Counts.restored(
            progress, len(self.classes_) + self.multilabel_, self.form_.n_features
        ).to_keep()


class MultinomialNB(NaiveBayes):
    """P(feature | class) = (count + alpha) / (the class's total count + alpha · features), for counts."""

    nonnegative_input = True

    def _sizes(self, counts: Counts) -> Doubles:
        sizes: Doubles = counts.features.sum(axis=1)
        return sizes

    def _outcomes(self, counts: Counts) -> int:
        return int(counts.features.shape[1])

    def _odds(
        self, seen: Doubles, sizes: Doubles, smoothed_sizes: Doubles
    ) -> tuple[Doubles, Doubles | float]:
        seen += self._alpha()
        seen *= 1 / smoothed_sizes
        return seen, 0.0


class BernoulliNB(NaiveBayes):
    """P(present | class) = (rows with it + alpha) / (rows + 2 · alpha), where present is above 0."""

    binary_input = True

    def _sizes(self, counts: Counts) -> Doubles:
        return counts.rows

    def _outcomes(self, counts: Counts) -> int:
        return 2

    def _odds(
        self, seen: Doubles, sizes: Doubles, smoothed_sizes: Doubles
    ) -> tuple[Doubles, Doubles | float]:
        absent = np.maximum(sizes - seen, 0)
        absent += self._alpha()
        seen += self._alpha()
        seen /= absent
        absent *= 1 / smoothed_sizes
        return seen, _sum_of_logs(absent)


def _sum_of_logs(chances: Doubles) -> Doubles:
    """Along each row. Multiplying four at a time saves most of the logarithms, and cannot underflow."""
    whole = chances.shape[1] // 4 * 4
    products = chances[:, :whole].reshape(len(chances), 4, -1).prod(axis=1)
    total: Doubles = np.log(products).sum(axis=1) + np.log(chances[:, whole:]).sum(axis=1)
    return total


def _log(ratios: Doubles) -> Floats:
    logs: Floats = np.log(ratios.clip(TRACE, 1 / TRACE).astype(np.float32))
    return logs
