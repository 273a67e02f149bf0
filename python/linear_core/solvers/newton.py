"""Truncated Newton in float64 on l1 · ‖W‖₁ + (1 - l1) · ½‖W‖² + Σᵢ costᵢ · loss (Lin, Weng & Keerthi 2008).

It serves L1 penalties, and problems too ill-conditioned for dual coordinate descent. Conjugate gradients find
each direction. Under L1, coordinate descent finds the first ones (Yuan, Ho & Lin 2012); if those are not
enough, conjugate gradients go on within the current orthant (Andrew & Gao 2007). The hinge is smoothed around
its duals, which are then updated: the augmented Lagrangian method (Rockafellar 1976).
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from linear_core.runtime import memory
from linear_core.runtime.threads import Advance
from linear_core.solvers.block_matrix import BlockMatrix, CscMatrix
from linear_core.solvers.dense_weights import FEWER_FEATURES, DenseWeights
from linear_core.solvers.line_search import backtrack, least_subgradient
from linear_core.solvers.newton_direction import by_conjugate_gradients, by_coordinate_descent
from linear_core.solvers.problem import Loss, Problem, Solution, Stopping
from linear_core.solvers.smooth_losses import SmoothedHinge, SmoothLoss, smooth_loss
from linear_core.validation.labels import Doubles, Targets

_MOST_CD_DIRECTIONS = 30
_FEW_CD_PASSES = 10
_LENGTHS = [0.5**halvings for halvings in range(67)]  # down to 1e-20


@dataclass
class _Newton:
    """Minimises over the weights of one output, or under softmax of all."""

    X: BlockMatrix
    csc: CscMatrix | None  # the same matrix, under an L1 penalty
    l1: float
    weights: Doubles
    steps_left: int
    advance: Advance

    def penalty(self, weights: Doubles) -> float:
        return float(self.l1 * np.abs(weights).sum() + (1 - self.l1) / 2 * np.vdot(weights, weights))

    def objective(self, loss: SmoothLoss) -> float:
        return loss(self.X.times(self.weights)).value + self.penalty(self.weights)

    def minimise(self, loss: SmoothLoss, tol: float) -> tuple[Doubles, bool]:
        """The final scores, and whether the objective is within `tol` of its least."""
        l1, scores = self.l1, self.X.times(self.weights)
        damping, cd_directions, futile_steps = 0.1 * (l1 > 0), _MOST_CD_DIRECTIONS, 0
        while True:
            local = loss(scores)
            objective = local.value + self.penalty(self.weights)
            gradient = self.X.transposed_times(local.gradient) + (1 - l1) * self.weights
            subgradient = least_subgradient(gradient, self.weights, l1)
            # With huge values in X, rounding keeps the bound large. There it is enough that several
            # exact Newton steps in a row predict no decrease.
            if self._gap_bound(subgradient) <= tol * objective or futile_steps == 3:
                return scores, True
            if not self.steps_left:
                return scores, False
            self.steps_left -= 1
            active = (self.weights != 0) | (subgradient != 0) | (l1 == 0)
            if self.csc is not None and cd_directions:
                X, columns, orthant_wise = self.X, np.arange(self.X.width), False
                direction, passes = by_coordinate_descent(
                    self.csc, local, gradient, self.weights, active, l1, damping / 10, self.advance
                )
                # Near the optimum the zeros are known, and conjugate gradients cope better with correlated
                # columns. Not under softmax, where they would work on every class of each active column.
                near = -np.vdot(direction, subgradient) < 3 * tol * objective and passes > _FEW_CD_PASSES
                cd_directions = 0 if near and local.softmax is None else cd_directions - 1
            else:
                columns = np.flatnonzero(active.any(axis=1))
                X, subgradient, orthant_wise = self.X.columns(columns), subgradient[columns], l1 > 0
                # A residual below the second tolerance closes the gap.
                tolerances = 1e-8 if futile_steps else 0.1 if l1 else 0.03, (1 - l1) * tol * objective / 2
                direction = by_conjugate_gradients(
                    X, local, subgradient, active[columns], l1, damping, tolerances, self.advance
                )
                futile = -np.vdot(direction, subgradient) <= max(1e-3 * tol, 1e-14) * objective
                futile_steps = futile_steps + 1 if futile else 0
            evaluate = self._along(X, loss, scores, None if orthant_wise else direction)
            start = self.weights[columns]
            step = backtrack(evaluate, start, objective, subgradient, direction, _LENGTHS, orthant_wise)
            if step is not None:
                self.weights[columns], scores = step.weights, step.extra
            damping *= 0.3 if step is not None and step.length == 1 else 3

    def _gap_bound(self, subgradient: Doubles) -> float:
        """How far the objective can be above its least: by strong convexity, or convexity in the L1 ball."""
        bounds = [float(np.vdot(subgradient, subgradient)) / (2 * (1 - self.l1))] if self.l1 < 1 else []
        if self.l1 and (self.weights.any() or not subgradient.any()):
            radius = np.abs(self.weights).sum()
            bounds.append(np.abs(subgradient).max() * radius + np.vdot(subgradient, self.weights))
        return min(bounds, default=np.inf)

    def _along(
        self, X: BlockMatrix, loss: SmoothLoss, scores: Doubles, direction: Doubles | None
    ) -> Callable[[Doubles, float], tuple[float, Doubles]]:
        """The function from a trial step to its objective and scores. A projected step has no `direction`."""
        change = None if direction is None else X.times(direction)

        def evaluate(trial: Doubles, length: float) -> tuple[float, Doubles]:
            moved = X.times(trial) if change is None else scores + length * change
            return loss(moved).value + self.penalty(trial), moved

        return evaluate

    def minimise_hinge(self, hinge: SmoothedHinge, tol: float) -> tuple[float, bool]:
        """The objective, and whether it is within `tol` of its least."""
        while True:
            left = self.steps_left
            scores, solved = self.minimise(hinge, tol / 4)
            self.steps_left = max(min(self.steps_left, left - 1), 0)
            loss, slackness = hinge.exact(scores)
            objective = loss + self.penalty(self.weights)
            if (done := slackness <= tol / 2 * objective) or not self.steps_left:
                return objective, done and solved
            hinge = hinge.recentred(scores)


def solve_newton(
    problem: Problem, stopping: Stopping, model: DenseWeights, outputs: Iterable[int], advance: Advance
) -> Solution:
    """Improve these outputs of `model` in place. Softmax couples all outputs, so it takes them together."""
    rows, together = problem.rows, problem.loss == Loss.SOFTMAX
    width = model.n_outputs if together else 1
    needed = 32 * len(rows.data) + 8 * width * (14 * rows.n_columns + 8 * rows.n_rows)
    memory.require(needed, "Newton's method on this matrix", f"use solver='sgd', or {FEWER_FEATURES}")
    used = np.flatnonzero(rows.column_squares(problem.targets.costs))  # the other weights are 0
    chosen = np.append(used, rows.n_columns)
    X = BlockMatrix.of(problem, width).columns(chosen)
    csc = CscMatrix.of(problem, chosen) if problem.l1_ratio else None
    objective, converged, steps = 0.0, True, 0
    for first in [0] if together else outputs:
        lanes = slice(first, first + width)
        targets: Targets = problem.targets if together else problem.targets.column(first)
        weights = np.vstack([model.coef[used, lanes], model.bias[lanes]], dtype=np.float64)
        newton = _Newton(X, csc, problem.l1_ratio, weights, stopping.max_passes, advance)
        loss = smooth_loss(problem.loss, targets)
        if newton.objective(loss) > loss(np.zeros((rows.n_rows, width))).value:
            weights[:] = 0
        if isinstance(loss, SmoothedHinge):
            value, solved = newton.minimise_hinge(loss, stopping.tol)
        else:
            solved = newton.minimise(loss, stopping.tol)[1]
            value = newton.objective(loss)
        model.coef[used, lanes], model.bias[lanes] = weights[:-1], weights[-1]
        objective, converged = objective + value, converged and solved
        steps = max(steps, stopping.max_passes - newton.steps_left)
    return Solution(model, objective, converged, steps)
