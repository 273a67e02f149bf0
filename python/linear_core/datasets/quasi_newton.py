"""L-BFGS (Liu & Nocedal 1989), or under L1 OWL-QN (Andrew & Gao 2007), on gradients summed over blocks.

The sum does not depend on which block has which row, and blocks keep nothing between rounds. Weights are
[features + 1, outputs], the bias last. SciPy's L-BFGS-B would hold them in float64, 25 times over.
"""

from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from linear_core.datasets.blocks import Blocks
from linear_core.features.base import as_matrix
from linear_core.models.base import Learned
from linear_core.models.regularised import Regularised
from linear_core.runtime import memory
from linear_core.runtime.arrays import Floats
from linear_core.runtime.progress import progress_bar
from linear_core.solvers.problem import Problem, Stopping
from linear_core.solvers.sgd import Stream
from linear_core.solvers.smooth_losses import Expansion, SmoothedHinge, smooth_loss
from linear_core.solvers.weights import FEWER_FEATURES, Weights
from linear_core.validation.matrices import Rows

_ROUNDS = 1000  # unless `max_epochs` says otherwise
_HISTORY = 8  # pairs of a step and the change of gradient along it
_REVIEW = 10  # steps that must together gain `tol` of the objective
_HINGE_SHARPNESS = 10.0  # the hinge's corner is rounded over a tenth of the margin
_DIAGONAL_SHARE = 1e-3  # of the Hessian's diagonal in the preconditioner; the rest is the identity


def solve_quasi_newton(problems: Blocks[Problem], model: Regularised) -> Learned:
    curvature, count, stiffness = problems.total(_survey)
    memory.require((2 * _HISTORY + 10) * curvature.nbytes, "the history of L-BFGS", FEWER_FEATURES)
    with progress_bar(model.progress, "training", None, "rounds") as advance:
        search = _Search(problems, model._l1_ratio(), 1 / (1 + _DIAGONAL_SHARE * curvature), advance)
        converged = search.run(model.tol or Stopping.tol, model.max_epochs or _ROUNDS)
    shortfall = (
        f"{type(model).__name__} did not converge in {search.rounds} rounds: "
        "raise max_epochs or tol, lower C, or scale the columns alike"
    )
    return Learned(
        Weights.of(search.weights[:-1], search.weights[-1]),
        vars(Stream(count, stiffness)),
        {"converged_": converged, "n_iter_": search.rounds, "objective_": search.objective},
        None if converged else shortfall,
    )


class _Search:
    def __init__(
        self, problems: Blocks[Problem], l1: float, preconditioner: Floats, advance: Callable[[int], object]
    ) -> None:
        self._problems, self._l1, self._preconditioner, self._advance = problems, l1, preconditioner, advance
        self._history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_HISTORY)
        self.weights, self.rounds = np.zeros_like(preconditioner), 0
        self.objective, self._gradient = self._evaluate(self.weights)

    def run(self, tol: float, max_rounds: int) -> bool:
        """Whether the objective came within `tol` of its least, or stopped falling by as much."""
        recent = deque([self.objective], maxlen=_REVIEW + 1)
        while True:
            slope = self._slope()
            # Strong convexity bounds the distance to the optimum.
            if _dot(slope, slope) <= 2 * (1 - self._l1) * tol * self.objective:
                return True
            if len(recent) > _REVIEW and recent[0] - recent[-1] <= tol * self.objective:
                return True
            if self.rounds >= max_rounds:
                return False
            self._step(slope, self._direction(slope), max_rounds)
            recent.append(self.objective)

    def _evaluate(self, weights: Floats) -> tuple[float, Floats]:
        """One round: the objective, and the gradient of all of it but the L1 penalty."""
        loss, gradient = self._problems.total(partial(_loss_and_gradient, weights))
        self.rounds += 1
        self._advance(1)
        penalty = (1 - self._l1) / 2 * _dot(weights, weights)
        penalty += self._l1 * float(np.abs(weights).sum(dtype=np.float64)) if self._l1 else 0
        return loss + penalty, gradient + np.float32(1 - self._l1) * weights

    def _slope(self) -> Floats:
        """The least subgradient."""
        gradient, l1 = self._gradient, np.float32(self._l1)
        if not l1:
            return gradient
        at_zero = gradient - gradient.clip(-l1, l1)
        return np.where(self.weights == 0, at_zero, gradient + l1 * np.sign(self.weights))

    def _direction(self, slope: Floats) -> Floats:
        """The two-loop recursion. With no history, a step that would bring a linear objective to 0."""
        direction, amounts = -slope, []
        for step, change, product in reversed(self._history):
            amounts.append(_dot(step, direction) / product)
            direction -= np.float32(amounts[-1]) * change
        if self._history:
            _, change, product = self._history[-1]
        else:
            change, product = slope, self.objective
        direction *= self._preconditioner
        direction *= np.float32(product / _dot(change, self._preconditioner * change))
        for (step, change, product), amount in zip(self._history, reversed(amounts), strict=True):
            direction += np.float32(amount - _dot(change, direction) / product) * step
        if self._l1:
            direction[(self.weights == 0) & (direction * slope >= 0)] = 0
        return direction

    def _step(self, slope: Floats, direction: Floats, max_rounds: int) -> None:
        """Shorten the step until Armijo's condition holds, and take it. No weight crosses 0 under L1."""
        for length in 0.25 ** np.arange(10, dtype=np.float32):
            trial = self.weights + length * direction
            if self._l1:
                trial[trial * self.weights < 0] = 0
            objective, gradient = self._evaluate(trial)
            step = trial - self.weights
            if objective <= self.objective + 1e-4 * min(_dot(slope, step), 0):
                change = gradient - self._gradient
                if (product := _dot(step, change)) > 0:
                    self._history.append((step, change, product))
                self.weights, self.objective, self._gradient = trial, objective, gradient
                return
            if self.rounds >= max_rounds:
                break
        self._history.clear()


def _dot(left: Floats, right: Floats) -> float:
    return float(np.vdot(left, right))


def _expansion(problem: Problem, scores: Floats) -> Expansion:
    loss = smooth_loss(problem.loss, problem.targets)
    if isinstance(loss, SmoothedHinge):
        loss = SmoothedHinge(loss.signs, loss.costs, loss.centres, _HINGE_SHARPNESS)
    return loss(scores.astype(np.float64))


def _transposed_times(problem: Problem, values: Floats, by_row: Any) -> Floats:
    """[features + 1, outputs], for the problem's rows with these values and the intercept's column."""
    rows: Rows = problem.rows
    matrix: Any = (
        values.reshape(rows.n_rows, rows.n_columns)
        if rows.indptr is None
        else as_matrix(values, rows.indices, rows.indptr, rows.n_columns)
    )
    bias = by_row.sum(axis=0) * problem.fit_intercept
    return np.vstack([matrix.T @ by_row.astype(np.float32), bias], dtype=np.float32)


def _survey(problems: Iterable[Problem]) -> tuple[Any, float, float]:
    """The scale of the Hessian's diagonal, and the sums that a later `partial_fit` sets its rate by."""
    curvature: Any = 0
    streams = []
    for problem in problems:
        costs = problem.targets.costs[:, None] * np.ones(problem.targets.n_outputs)
        curvature += _transposed_times(problem, problem.rows.data**2, costs)
        streams.append(Stream.after(problem))
    return curvature, sum(part.rows for part in streams), sum(part.stiffness for part in streams)


def _loss_and_gradient(weights: Floats, problems: Iterable[Problem]) -> tuple[float, Any]:
    form, loss = Weights.of(weights[:-1], weights[-1]), 0.0
    gradient: Any = 0
    for problem in problems:
        local = _expansion(problem, form.scores(problem.rows))
        loss += local.value
        gradient += _transposed_times(problem, problem.rows.data, local.slopes)
    return loss, gradient
