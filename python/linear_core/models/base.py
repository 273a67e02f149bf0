"""The half of a classifier that learns: checks, calibration and growth, around a subclass's own algorithm."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from typing import Any, ClassVar, Self

import numpy as np

from linear_core.base.options import flag, seed_of, whole_number
from linear_core.base.records import record
from linear_core.datasets.copies import Copies, Fingerprints
from linear_core.datasets.folds import N_FOLDS, held_out_rows
from linear_core.datasets.scaling import without_unseen_columns
from linear_core.errors import ConvergenceWarning, warn
from linear_core.estimator.base import State, require_fitted
from linear_core.models.calibration import Calibration, fit_calibration
from linear_core.models.fitted import LinearClassifier
from linear_core.models.new_classes import UNLIKELY, NewClasses
from linear_core.runtime.arrays import Floats
from linear_core.runtime.progress import progress_bar
from linear_core.runtime.threads import Advance, thread_count, unwatched
from linear_core.solvers.weights import Weights
from linear_core.validation.feature_names import FeatureNames, feature_names
from linear_core.validation.labels import (
    ClassWeight,
    Doubles,
    Labels,
    Targets,
    encode_labels,
    merge_classes,
    row_weights,
)
from linear_core.validation.matrices import CheckedRows, checked_rows

_ENOUGH_HELD_OUT = 10_000  # rows, after which no more folds are trained


@record
class Batch:
    rows: CheckedRows
    labels: Labels
    weights: Doubles | None = None
    advance: Advance = unwatched  # moves the progress bar by a slice of work


@record
class Learned:
    """A form without calibration offsets, and what `partial_fit` needs to go on from it."""

    form: Weights
    progress: State = field(default_factory=dict)
    report: State = field(default_factory=dict)
    shortfall: str | None = None  # the warning, if the solver stopped early


def copied(weights: Weights) -> Weights:
    """Weights that may be trained in place."""
    copy = Weights.zeros(weights.n_features, weights.n_outputs)
    copy.coef[:], copy.bias[:] = weights.coef, weights.bias
    return copy


class Classifier(LinearClassifier):
    """A subclass gives `_train`, `_train_further` and `_with_classes`, none of which changes the model."""

    compares_outputs: ClassVar[bool] = True  # rather than learning each class against the rest
    handicap: ClassVar[float] = UNLIKELY  # of a new class, in uncalibrated scores

    class_weight: ClassWeight
    fit_intercept: bool
    random_state: int | None
    progress: bool

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a dense or sparse matrix, with a label, or a list of labels, for each row."""
        return self.fit_rows(X, y, sample_weight, None)

    def fit_rows(self, X: Any, y: Any, sample_weight: Any, texts: Sequence[Any] | None) -> Self:
        """`fit`, where near-copies among the rows' `texts` are to stay together in calibration."""
        self._check_options()
        with progress_bar(self.progress, "training", None, "slices") as advance:
            batch = self._batch(X, y, sample_weight, advance)
            self._check_classes(batch)
            calibration = None
            if self.calibrate:
                calibration = self._calibration(batch, Fingerprints.of(texts or batch.rows, self.n_jobs))
            learned = self._train(batch)
        if learned.shortfall:
            warn(learned.shortfall, ConvergenceWarning)
        return self._adopt(learned, batch.labels, calibration, feature_names(X))

    def partial_fit(
        self, X: Any, y: Any, classes: Iterable[Any] | None = None, sample_weight: Any = None
    ) -> Self:
        """Learn from one more batch, which may have one class only, or new ones.

        It takes effect all at once, and changes no array that the model had.
        """
        self._check_options()
        fitted, names = self.__sklearn_is_fitted__(), self._feature_names(X)
        with progress_bar(self.progress, "training", None, "slices") as advance:
            batch = self._batch(
                X, encode_labels(y, None, self._from_indicator) if fitted else y, sample_weight, advance
            )
            if fitted:
                self._check_width(batch.rows)
                self._check_label_kind(batch.labels)
            known = self.classes_ if fitted else ()
            union = merge_classes(known, batch.labels.classes, () if classes is None else classes)
            if not len(union):
                raise ValueError("y has no label at all: give some, or name them in classes=")
            labels = batch.labels.among(union)
            batch = dataclasses.replace(batch, labels=labels)
            before, calibration = self._so_far(labels) if fitted else (None, None)
            calibration = self._kept_up(batch, before, calibration)
            learned = self._train_further(batch, before)
        return self._adopt(learned, labels, calibration, names)

    def calibrate_on(self, scores: Floats, targets: Targets) -> Self:
        """Calibrate on scores [rows, outputs] that uncalibrated models like this one gave to unseen rows."""
        require_fitted(self)
        calibration, form = fit_calibration(scores, targets, self.multilabel_), self._uncalibrated_form()
        vars(self).update(weights_=form.shifted(calibration.offsets), calibration_=calibration)
        return self

    def widen(self, n_features: int) -> Self:
        """Accept matrices with more columns, added at the end. Their weights start at 0."""
        require_fitted(self)
        form = self.weights_.widened(whole_number("n_features", n_features))
        progress = self._progress_state
        if progress and form is not self.weights_:
            progress = self._widened_progress(form.n_features)
        vars(self).update(weights_=form, _progress_state=progress)
        return self

    def _train(self, batch: Batch) -> Learned:
        raise NotImplementedError

    def _train_further(self, batch: Batch, before: Learned | None) -> Learned:
        """Changes no array of `before`, which other models and threads may share."""
        raise NotImplementedError

    def _with_classes(self, before: Learned, new: NewClasses) -> Learned:
        raise NotImplementedError

    def _widened_progress(self, n_features: int) -> State:
        return self._progress_state

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's `locals()`."""
        vars(self).update({name: value for name, value in arguments.items() if name != "self"})

    def _check_options(self) -> None:
        flag("calibrate", self.calibrate)
        flag("fit_intercept", self.fit_intercept)
        flag("progress", self.progress)
        thread_count(self.n_jobs)
        seed_of(self.random_state)

    def _batch(self, X: Any, y: Any, sample_weight: Any, advance: Advance) -> Batch:
        rows = checked_rows(X, self.n_jobs)
        if rows.n_rows == 0:
            raise ValueError("X has no rows: give at least one example")
        if self.nonnegative_input and rows.has_negative:
            raise ValueError(
                f"Negative values in data: {type(self).__name__} takes counts; use LinearSVM instead"
            )
        labels = encode_labels(y, rows.n_rows)
        weights = None if sample_weight is None else row_weights(sample_weight, rows.n_rows)
        return Batch(rows.presence() if self.binary_input else rows, labels, weights, advance)

    def _check_classes(self, batch: Batch) -> None:
        labels = batch.labels
        costs = labels.class_targets(batch.weights, self.class_weight).costs
        if isinstance(self.class_weight, Mapping):
            named, known = self.class_weight.keys(), set(labels.classes.tolist())
            if named - known and known - named:
                stray = min(named - known, key=repr)
                raise ValueError(f"class_weight names {stray!r}, which is not in y: use the labels as keys")
        if not costs.any():
            raise ValueError("every weight is zero: give some rows a positive sample_weight and class_weight")
        if labels.multilabel:
            if not len(labels.classes):
                raise ValueError("y has no label at all: give some rows a label")
        elif np.count_nonzero(np.bincount(labels.ids, costs)) < 2:
            only = labels.classes.tolist()[labels.ids[costs.argmax()]]
            raise ValueError(f"y has only one class of positive weight, {only!r}: give examples of another")

    def _calibration(self, batch: Batch, prints: Fingerprints) -> Calibration:
        labels = batch.labels
        weights = np.ones(len(labels)) if batch.weights is None else batch.weights
        counted = weights * (labels.targets(weights, self.class_weight).costs > 0)
        enough = math.inf if labels.multilabel else _ENOUGH_HELD_OUT
        scores, merged = np.zeros((len(labels), labels.n_outputs), np.float32), np.zeros(len(labels))
        copies = Copies.among(prints, labels)
        for fold in held_out_rows(labels, copies, counted, N_FOLDS, enough, seed_of(self.random_state)):
            rows = without_unseen_columns(batch.rows, weights * ~fold.held)
            form = self._train(dataclasses.replace(batch, weights=weights * ~fold.held)).form
            scores[fold.scored], merged[fold.scored] = (
                form.scores(rows, self.n_jobs, fold.scored),
                fold.weights,
            )
        return fit_calibration(scores, labels.targets(merged, self.class_weight), labels.multilabel)

    def _uncalibrated_form(self) -> Weights:
        return (
            self.weights_ if self.calibration_ is None else self.weights_.shifted(-self.calibration_.offsets)
        )

    def _so_far(self, labels: Labels) -> tuple[Learned, Calibration | None]:
        """The model as it is, with room for these classes."""
        before, calibration = Learned(self._uncalibrated_form(), self._progress_state), self.calibration_
        if len(labels.classes) == len(self.classes_):
            return before, calibration
        positions = np.searchsorted(labels.classes, self.classes_)
        new = NewClasses(positions, labels, self.compares_outputs, self.handicap)
        if calibration is not None:
            calibration = new.calibration(calibration)
            new = dataclasses.replace(new, handicap=UNLIKELY / float(np.median(calibration.scale)))
        return self._with_classes(before, new), calibration

    def _kept_up(
        self, batch: Batch, before: Learned | None, calibration: Calibration | None
    ) -> Calibration | None:
        """The calibration, corrected by this batch while its rows are still unseen."""
        labels = batch.labels
        if calibration is None:
            if not self.calibrate:
                return None
            calibration = Calibration.neutral(labels.n_outputs, labels.multilabel)
        targets = labels.targets(batch.weights, self.class_weight)
        if before is None or not 2 - labels.multilabel <= len(self.classes_) == len(labels.classes):
            return calibration
        if not targets.costs.any():
            return calibration
        scores = before.form.shifted(calibration.offsets).scores(batch.rows, self.n_jobs)
        return calibration.updated(scores, targets, labels.multilabel)

    def _adopt(
        self,
        learned: Learned,
        labels: Labels,
        calibration: Calibration | None,
        names: FeatureNames | None = None,
    ) -> Self:
        """In one step, so that neither another thread nor Ctrl-C meets half of a model."""
        staged = object.__new__(type(self)).install(learned.form, labels, calibration)._named(names)
        fitted = vars(staged) | {"_progress_state": learned.progress} | learned.report
        outdated = [name for name in vars(self) if name[-1] == "_" != name[0] and name not in fitted]
        vars(self).update(fitted)
        for name in outdated:
            del vars(self)[name]
        return self
