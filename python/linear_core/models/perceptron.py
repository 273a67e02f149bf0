"""The perceptron (Rosenblatt 1958), plain or averaged (Freund & Schapire 1999; Collins 2002)."""

from dataclasses import replace

import numpy as np

from linear_core._core import sgd
from linear_core.base.options import flag, real_number, seed_of, whole_number
from linear_core.datasets.base import Dataset
from linear_core.estimator.base import State
from linear_core.models.base import Classifier
from linear_core.models.new_classes import NewClasses
from linear_core.runtime.threads import Advance
from linear_core.solvers.dense_weights import DenseWeights
from linear_core.solvers.problem import Loss, Problem
from linear_core.solvers.settings import Learned
from linear_core.solvers.sgd import run_rows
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

    def check_options(self) -> None:
        super().check_options()
        flag("average", self.average)
        flag("shuffle", self.shuffle)
        whole_number("max_epochs", self.max_epochs, 1)

    def train(self, data: Dataset, advance: Advance) -> Learned:
        return self._run(data, None, self.max_epochs, advance)

    def _train_further(self, data: Dataset, before: Learned | None, advance: Advance) -> Learned:
        return replace(self._run(data, before, 1, advance), report={})

    def _run(self, data: Dataset, before: Learned | None, epochs: int, advance: Advance) -> Learned:
        labels, class_weight = data.labels, data.class_weight(self.class_weight)
        loss = Loss.PERCEPTRON if labels.multilabel or labels.n_outputs == 1 else Loss.MULTICLASS_PERCEPTRON
        problems = data.blocks.mapped(
            lambda block: Problem(
                block.rows, block.labels.targets(block.weights, class_weight), loss, self.fit_intercept
            )
        )
        if before is None:
            steps, latest = 0.0, DenseWeights.zeros(data.n_features, labels.n_outputs)
        else:
            steps = before.state.get("steps", 0.0)
            latest = (_latest(before.state, labels.n_outputs) if before.state else before.weights).copied()
        lags = DenseWeights.zeros(data.n_features, labels.n_outputs) if self.average else None
        if before and lags and steps:
            for lag, now, mean in zip(lags.parts(), latest.parts(), before.weights.parts(), strict=True):
                lag[:] = (now - mean) * np.float32(steps)
        for epoch in range(epochs):
            mistakes = 0
            for problem in problems:
                averages = (lags.coef, lags.bias) if lags else None
                optimiser = sgd.SGD(problem.arrays, latest.coef, latest.bias, lags=averages)
                order = np.arange(problem.rows.n_rows, dtype=np.int32)
                if self.shuffle:
                    order = sgd.permutation(len(order), (seed_of(self.random_state) + int(steps)) % 2**64)
                optimiser.steps_taken = steps
                run_rows(optimiser, order, 1, 1, advance)
                steps, mistakes = optimiser.steps_taken, mistakes + optimiser.updates
            report = {"converged_": not mistakes, "n_iter_": epoch + 1}
            # The mean lags behind weights that have just become right, so it is given every epoch.
            if report["converged_"] and lags is None:
                break
        if lags is None:
            return Learned(latest, {}, report)
        for lag, now in zip(lags.parts(), latest.parts(), strict=True):
            lag[:] = now - lag / np.float32(max(steps, 1))
        return Learned(lags, _saved_state(latest, steps), report)

    def _with_classes(self, before: Learned, new: NewClasses) -> Learned:
        weights = new.weights(before.weights)
        if not before.state:
            return Learned(weights)
        latest = new.weights(_latest(before.state, before.weights.n_outputs))
        return Learned(weights, _saved_state(latest, before.state["steps"]))

    def _widened_state(self, n_features: int) -> State:
        latest = _latest(self._optimiser_state, self.weights_.n_outputs)
        return _saved_state(latest.copied(n_features), self._optimiser_state["steps"])

    def _checked_optimiser_state(self, state: State) -> State:
        shape = self.weights_.n_outputs, self.n_features_in_
        latest = DenseWeights.restored(state["latest_weights"], state["latest_bias"], *shape)
        return _saved_state(latest, real_number("steps", state["steps"], 0, 2**63))


def _saved_state(latest: DenseWeights, steps: float) -> State:
    return {"latest_weights": latest.coef, "latest_bias": latest.bias, "steps": steps}


def _latest(state: State, n_outputs: int) -> DenseWeights:
    return DenseWeights(state["latest_weights"], state["latest_bias"], n_outputs)
