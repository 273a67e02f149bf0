"""L-BFGS (Liu & Nocedal 1989), or under L1 OWL-QN (Andrew & Gao 2007), on gradients summed over blocks.

The sum does not depend on which block has which row, and blocks keep nothing between rounds. DenseWeights are
[features + 1, outputs], the bias last. SciPy's L-BFGS-B would hold them in float64, 25 times over.
"""

from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from linear_core._core import gradient as loops
from linear_core.runtime import memory
from linear_core.runtime.arrays import LANES, Floats, aligned_zeros
from linear_core.runtime.threads import Advance
from linear_core.solvers.dense_weights import FEWER_FEATURES, DenseWeights
from linear_core.solvers.line_search import backtrack, least_subgradient
from linear_core.solvers.problem import Problem, Stopping
from linear_core.solvers.settings import ADVICE, Learned, SolverSettings, report_of
from linear_core.solvers.sgd import SGDState
from linear_core.solvers.smooth_losses import SmoothedHinge, smooth_loss

# Adds up a function's results over groups of the blocks.
Total = Callable[[Callable[[Iterable[Problem]], tuple[Any, ...]]], tuple[Any, ...]]

_ROUNDS = 1000  # unless `max_epochs` says otherwise
_HISTORY = 8  # pairs of a step and the change of gradient along it
_REVIEW = 10  # steps that must together gain `tol` of the objective
_HINGE_SHARPNESS = 10.0  # the hinge's corner is rounded over a tenth of the margin
_DIAGONAL_SHARE = 1e-3  # of the Hessian's diagonal in the preconditioner; the rest is the identity


def solve_lbfgs(total: Total, settings: SolverSettings) -> Learned:
    diagonal, state, [(l1, n_outputs), *_] = total(_survey)
    shape = len(diagonal), n_outputs
    memory.require((2 * _HISTORY + 10) * 4 * shape[0] * shape[1], "the history of L-BFGS", FEWER_FEATURES)
    preconditioner = np.broadcast_to(
        (1 / (1 + _DIAGONAL_SHARE * diagonal[:, None])).astype(np.float32), shape
    )
    search = _Search(total, l1, preconditioner, settings.advance)
    converged = search.run(settings.tol or Stopping.tol, settings.max_epochs or _ROUNDS)
    return Learned(
        DenseWeights.of(search.weights[:-1], search.weights[-1]),
        state.state(),
        report_of(converged, search.rounds, search.objective),
        None if converged else f"did not converge in {search.rounds} rounds: {ADVICE}",
    )


class _Search:
    def __init__(self, total: Total, l1: float, preconditioner: Floats, advance: Advance) -> None:
        self._total, self._l1, self._preconditioner, self._advance = total, l1, preconditioner, advance
        self._history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_HISTORY)
        self.weights, self.rounds = np.zeros(preconditioner.shape, np.float32), 0
        self.objective, self._gradient = self._evaluate(self.weights)

    def run(self, tol: float, max_rounds: int) -> bool:
        """Whether the objective came within `tol` of its least, or stopped falling by as much."""
        recent = deque([self.objective], maxlen=_REVIEW + 1)
        while True:
            subgradient = least_subgradient(self._gradient, self.weights, self._l1)
            # Strong convexity bounds the distance to the optimum.
            if _dot(subgradient, subgradient) <= 2 * (1 - self._l1) * tol * self.objective:
                return True
            if len(recent) > _REVIEW and recent[0] - recent[-1] <= tol * self.objective:
                return True
            if self.rounds >= max_rounds:
                return False
            self._step(subgradient, self._direction(subgradient), max_rounds)
            recent.append(self.objective)

    def _evaluate(self, weights: Floats) -> tuple[float, Floats]:
        """One round: the objective, and the gradient of all of it but the L1 penalty."""
        loss, gradient = self._total(partial(_loss_and_gradient, weights))
        self.rounds += 1
        self._advance(1)
        penalty = (1 - self._l1) / 2 * _dot(weights, weights)
        penalty += self._l1 * float(np.abs(weights).sum(dtype=np.float64)) if self._l1 else 0
        return loss + penalty, gradient + np.float32(1 - self._l1) * weights

    def _direction(self, subgradient: Floats) -> Floats:
        """The two-loop recursion. With no history, a step that would bring a linear objective to 0."""
        direction, amounts = -subgradient, []
        for step, change, product in reversed(self._history):
            amounts.append(_dot(step, direction) / product)
            direction -= np.float32(amounts[-1]) * change
        if self._history:
            _, change, product = self._history[-1]
        else:
            change, product = subgradient, self.objective
        direction *= self._preconditioner
        direction *= np.float32(product / _dot(change, self._preconditioner * change))
        for (step, change, product), amount in zip(self._history, reversed(amounts), strict=True):
            direction += np.float32(amount - _dot(change, direction) / product) * step
        if self._l1:
            direction[(self.weights == 0) & (direction * subgradient >= 0)] = 0
        return direction

    def _step(self, subgradient: Floats, direction: Floats, max_rounds: int) -> None:
        lengths = [0.25**tries for tries in range(min(10, max_rounds - self.rounds))]
        start = self.weights, self.objective, subgradient
        found = backtrack(
            lambda trial, _: self._evaluate(trial), *start, direction, lengths, self._l1 > 0, 1e-4
        )
        if found is None:
            self._history.clear()
            return
        step, change = found.weights - self.weights, found.extra - self._gradient
        if (product := _dot(step, change)) > 0:
            self._history.append((step, change, product))
        self.weights, self.objective, self._gradient = found.weights, found.objective, found.extra


def _dot(left: Floats, right: Floats) -> float:
    return float(np.vdot(left, right))


def _survey(problems: Iterable[Problem]) -> tuple[Any, SGDState, list[tuple[float, int]]]:
    """The scale of the Hessian's diagonal, the state for a later `partial_fit`, and what the blocks share."""
    diagonal: Any = 0
    state = SGDState()
    for problem in problems:
        costs = problem.targets.costs
        diagonal += np.append(problem.rows.column_squares(costs), costs.sum() * problem.fit_intercept)
        state += SGDState.after(problem)
    return diagonal, state, [(problem.l1_ratio, problem.targets.n_outputs)]


def _loss_and_gradient(table: Floats, problems: Iterable[Problem]) -> tuple[float, Floats]:
    """gradient = Xᵀ · R, where R has the derivatives of each row's loss by its scores."""
    weights, total, width = DenseWeights.of(table[:-1], table[-1]), 0.0, table.shape[1]
    padded = aligned_zeros((table.size + LANES,), np.float32)
    gradient = padded[: table.size].reshape(table.shape)
    for problem in problems:
        rows, loss = problem.rows, smooth_loss(problem.loss, problem.targets)
        if isinstance(loss, SmoothedHinge):
            loss = SmoothedHinge(loss.signs, loss.costs, loss.centres, _HINGE_SHARPNESS)
        expansion = loss(weights.scores(rows).astype(np.float64))
        residuals = np.pad(expansion.gradient.astype(np.float32), ((0, 0), (0, -width % LANES)))
        for run in rows.slices(width):
            loops.add_table_gradient(rows.arrays, *run, residuals, width, padded)
        gradient[-1] += expansion.gradient.sum(axis=0) * problem.fit_intercept
        total += expansion.value
    return total, gradient
