"""The perceptron (Rosenblatt 1958), plain or averaged (Freund & Schapire 1999; Collins 2002)."""

import numpy as np

from linear_core._core import sgd
from linear_core.base.options import flag, real_number, seed_of, whole_number
from linear_core.estimator.base import State
from linear_core.models.base import Batch, Classifier, Learned, copied
from linear_core.models.new_classes import NewClasses
from linear_core.solvers.problem import Loss, Problem
from linear_core.solvers.sgd import run_rows
from linear_core.solvers.weights import Weights
from linear_core.validation.labels import ClassWeight


class Perceptron(Classifier):
    """On a mistake, adds x to the right class's weights and takes it from the best rival's.

    With `average`, the model is the mean of the weights after every row. Training ends after `max_epochs`,
    or after an epoch without a mistake, which `converged_` tells. `shuffle=False` keeps the rows' order.
    """

    handicap = 0.001  # it has no margin, and the mean of its weights is slow to lose a larger one
    average: bool
    max_epochs: int
    shuffle: bool

    converged_: bool
    n_iter_: int

    def __init__(
        self,
        average: bool = True,
        *,
        max_epochs: int = 10,
        shuffle: bool = True,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
        calibrate: bool = False,
        n_jobs: int | None = 1,
        random_state: int | None = 0,
        progress: bool = False,
    ) -> None:
        self._keep(locals())

    def _check_options(self) -> None:
        super()._check_options()
        flag("average", self.average)
        flag("shuffle", self.shuffle)
        whole_number("max_epochs", self.max_epochs, 1)

    def _train(self, batch: Batch) -> Learned:
        return self._run(batch, None, self.max_epochs)

    def _train_further(self, batch: Batch, before: Learned | None) -> Learned:
        learned = self._run(batch, before, 1)
        return Learned(learned.form, learned.progress)

    def _run(self, batch: Batch, before: Learned | None, epochs: int) -> Learned:
        rows, labels = batch.rows, batch.labels
        loss = Loss.PERCEPTRON if labels.multilabel or labels.n_outputs == 1 else Loss.RIVAL
        problem = Problem(rows, labels.targets(batch.weights, self.class_weight), loss, self.fit_intercept)
        shared, before = (
            before is not None,
            before or Learned(Weights.zeros(rows.n_columns, labels.n_outputs)),
        )
        steps = before.progress.get("steps", 0.0)
        latest = _latest(before.progress, labels.n_outputs) if before.progress else before.form
        latest = copied(latest) if shared else latest
        lags = Weights.zeros(rows.n_columns, labels.n_outputs) if self.average else None
        if lags is not None and steps:
            for lag, now, mean in zip(lags.parts(), latest.parts(), before.form.parts(), strict=True):
                lag[:] = (now - mean) * np.float32(steps)
        stepper = sgd.Stepper(problem, latest, lags=lags)
        stepper.steps_taken = steps
        for epoch in range(epochs):
            order = np.arange(rows.n_rows, dtype=np.int32)
            if self.shuffle:
                order = sgd.permutation(
                    rows.n_rows, (seed_of(self.random_state) + int(stepper.steps_taken)) % 2**64
                )
            updates = stepper.updates
            run_rows(stepper, order, 1, 1, batch.advance)
            report = {"converged_": stepper.updates == updates, "n_iter_": epoch + 1}
            # The mean lags behind weights that have just become right, so it is given every epoch.
            if report["converged_"] and lags is None:
                break
        if lags is None:
            return Learned(latest, {}, report)
        for lag, now in zip(lags.parts(), latest.parts(), strict=True):
            lag[:] = now - lag / np.float32(max(stepper.steps_taken, 1))
        return Learned(lags, _progress(latest, stepper.steps_taken), report)

    def _with_classes(self, before: Learned, new: NewClasses) -> Learned:
        form = new.weights(before.form)
        if not before.progress:
            return Learned(form)
        latest = new.weights(_latest(before.progress, before.form.n_outputs))
        return Learned(form, _progress(latest, before.progress["steps"]))

    def _widened_progress(self, n_features: int) -> State:
        latest = _latest(self._progress_state, self.weights_.n_outputs)
        return _progress(latest.widened(n_features), self._progress_state["steps"])

    def _checked_progress(self, progress: State) -> State:
        latest = self.weights_.restored_twin(progress["latest_weights"], progress["latest_bias"])
        return _progress(latest, real_number("steps", progress["steps"], 0, 2**63))


def _progress(latest: Weights, steps: float) -> State:
    return {"latest_weights": latest.coef, "latest_bias": latest.bias, "steps": steps}


def _latest(progress: State, n_outputs: int) -> Weights:
    return Weights(progress["latest_weights"], progress["latest_bias"], n_outputs)
