"""Truncated Newton in float64: for L1 penalties, and for problems too ill-conditioned for dual descent.

Conjugate gradients with a diagonal preconditioner find the direction (Lin, Weng & Keerthi 2008). Under an L1
penalty coordinate descent finds the first ones (Yuan, Ho & Lin 2012); if those are not enough, conjugate
gradients go on within the current orthant (Andrew & Gao 2007). The hinge is smoothed around its duals, which
are then moved: the augmented Lagrangian method (Rockafellar 1976).
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from linear_core._core import l1_cd
from linear_core.runtime import memory
from linear_core.runtime.threads import Advance
from linear_core.solvers.design import Columns, Design
from linear_core.solvers.problem import Loss, Problem, Solution, Stopping
from linear_core.solvers.smooth_losses import Expansion, SmoothedHinge, smooth_loss
from linear_core.solvers.weights import FEWER_FEATURES, Weights
from linear_core.validation.labels import Doubles, Targets
from linear_core.validation.matrices import SLICE_WORK

_MOST_CG_STEPS = 200
_MOST_SWEEPS = 30
_FEW_PASSES = 10
_SWEEP_ACCURACY = 0.005  # a pass that gains less than this share of all so far is the last


@dataclass
class _Search:
    """One group of outputs on its way to the optimum."""

    design: Design
    by_column: Columns | None  # under an L1 penalty
    l1: float
    weights: Doubles
    steps_left: int
    advance: Advance

    def penalty(self, weights: Doubles) -> float:
        return float(self.l1 * np.abs(weights).sum() + (1 - self.l1) / 2 * np.vdot(weights, weights))

    def objective(self, loss: Callable[[Doubles], Expansion]) -> float:
        return loss(self.design.times(self.weights)).value + self.penalty(self.weights)

    def minimise(self, loss: Callable[[Doubles], Expansion], tol: float) -> tuple[Doubles, bool]:
        """The final scores, and whether the objective is within `tol` of its least."""
        scores, calm, damping = self.design.times(self.weights), 0, 0.1 * (self.l1 > 0)
        sweeps = _MOST_SWEEPS
        while True:
            local = loss(scores)
            objective = local.value + self.penalty(self.weights)
            gradient = self.design.transposed_times(local.slopes) + (1 - self.l1) * self.weights
            slope = gradient + self.l1 * np.sign(self.weights)
            slope = np.where(self.weights == 0, gradient - gradient.clip(-self.l1, self.l1), slope)
            # Beside huge values the gap cannot be shown in float64, so there it is enough that exact
            # Newton steps promise nothing, several times in a row.
            if self._gap(slope) <= tol * objective or calm == 3:
                return scores, True
            if not self.steps_left:
                return scores, False
            self.steps_left -= 1
            free = (self.weights != 0) | (slope != 0) | (self.l1 == 0)
            if self.by_column is not None and sweeps:
                direction, passes = self._swept(self.by_column, local, gradient, free, damping / 10)
                # Once the weights that are 0 are known, conjugate gradients cope better with alike columns.
                # Not under softmax, where they would work on every class of each column.
                settled = -np.vdot(direction, slope) < 3 * tol * objective and passes > _FEW_PASSES
                sweeps = 0 if settled and local.coupling is None else sweeps - 1
                scores, length = self._line_search(
                    self.design, slice(None), direction, slope, loss, scores, objective, False
                )
                damping *= 0.3 if length == 1 else 3
                continue
            columns = np.flatnonzero(free.any(axis=1))
            design = self.design.columns(columns)
            accuracy = 1e-8 if calm else 0.1 if self.l1 else 0.03
            enough = (1 - self.l1) * tol * objective / 2  # a residual this small closes the gap
            direction = self._direction(
                design, local, slope[columns], free[columns], damping, accuracy, enough
            )
            promise = -float(np.vdot(direction, slope[columns]))
            calm = calm + 1 if promise <= max(1e-3 * tol, 1e-14) * objective else 0
            scores, length = self._line_search(
                design, columns, direction, slope[columns], loss, scores, objective, self.l1 > 0
            )
            damping *= 0.3 if length == 1 else 3

    def _gap(self, slope: Doubles) -> float:
        """A bound on the distance to the optimum: by strong convexity, or by convexity within the L1 ball."""
        bounds = [float(np.vdot(slope, slope)) / (2 * (1 - self.l1))] if self.l1 < 1 else []
        if self.l1 and (self.weights.any() or not slope.any()):
            bounds.append(np.abs(slope).max() * np.abs(self.weights).sum() + np.vdot(slope, self.weights))
        return min(bounds, default=np.inf)

    def _swept(
        self, columns: Columns, local: Expansion, gradient: Doubles, free: Any, damping: float
    ) -> tuple[Doubles, int]:
        bends, coupling, trial = local.curvatures, None, self.weights.copy()
        if local.coupling is not None:
            costs, p = local.coupling
            bends, coupling = costs * p, np.ascontiguousarray((np.sqrt(costs) * p).T)
        arrays = (
            gradient.ravel(),
            self.weights.ravel(),
            trial.ravel(),
            np.ascontiguousarray(bends.T),
            coupling,
        )
        sweeper = l1_cd.Sweeper(columns, np.flatnonzero(free), *arrays, self.l1, damping, _SWEEP_ACCURACY)
        while sweeper.advance(SLICE_WORK):
            self.advance(1)
        return trial - self.weights, sweeper.passes

    def _direction(
        self,
        design: Design,
        local: Expansion,
        slope: Doubles,
        free: Any,
        damping: float,
        accuracy: float,
        enough: float,
    ) -> Doubles:
        curved = local.curvatures.max(axis=1) > 0
        if local.coupling is None and not curved.all():
            design, local = design.rows(curved), Expansion(0, local.slopes[curved], local.curvatures[curved])
        diagonal = design.transposed_times(local.curvatures, power=2)
        # Where L1 is all the penalty and the loss is flat, the Hessian alone would be singular.
        ridge = (1 - self.l1) + (damping + 1e-12 * self.l1) * (diagonal + self.l1)
        # The whole diagonal is a worse guide than a hundredth of it beside the penalty's own.
        inverse = free / (0.01 * diagonal + ridge)
        direction, residual = np.zeros_like(slope), -slope
        search = inverse * residual
        size = first_size = float(np.vdot(residual, search))
        for _ in range(_MOST_CG_STEPS):
            if size <= accuracy**2 * first_size or np.vdot(residual, residual) <= enough:
                break
            bent = design.transposed_times(local.bend(design.times(search))) + ridge * search
            curvature = float(np.vdot(search, bent))
            if curvature <= 0:
                break
            direction += size / curvature * search
            residual -= size / curvature * bent
            before, size = size, float(np.vdot(residual, inverse * residual))
            search = inverse * residual + size / before * search
            self.advance(1)
        return direction

    def _line_search(
        self,
        design: Design,
        columns: Any,
        direction: Doubles,
        slope: Doubles,
        loss: Callable[[Doubles], Expansion],
        scores: Doubles,
        objective: float,
        project: bool,
    ) -> tuple[Doubles, float]:
        """Halve the step until Armijo's condition holds, and take it. With `project`, no weight crosses 0."""
        start, length = self.weights[columns], 1.0
        orthant = np.where(start == 0, -slope, start)
        shift = None if project else design.times(direction)
        while length > 1e-20:
            trial = start + length * direction
            if shift is None:
                trial[trial * orthant <= 0] = 0
            moved = design.times(trial) if shift is None else scores + length * shift
            if loss(moved).value + self.penalty(trial) <= objective + 0.01 * min(
                np.vdot(slope, trial - start), 0
            ):
                self.weights[columns] = trial
                return moved, length
            length /= 2
        return scores, 0.0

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
    problem: Problem,
    stopping: Stopping,
    form: Weights,
    outputs: Iterable[int],
    advance: Advance,
) -> Solution:
    """Improve these outputs of `form` in place. Softmax couples all outputs, so it takes them together."""
    rows, together = problem.rows, problem.loss == Loss.SOFTMAX
    width = form.n_outputs if together else 1
    needed = 32 * len(rows.data) + 8 * width * (14 * rows.n_columns + 8 * rows.n_rows)
    memory.require(needed, "Newton's method on this matrix", f"use solver='sgd', or {FEWER_FEATURES}")
    used = np.flatnonzero(rows.column_squares(problem.targets.costs))  # the other weights are 0
    chosen = np.append(used, rows.n_columns)
    design = Design.of(problem, width).columns(chosen)
    by_column = Columns.of(problem, chosen) if problem.l1_ratio else None
    objective, converged, steps = 0.0, True, 0
    for first in [0] if together else outputs:
        lanes = slice(first, first + width)
        targets: Targets = problem.targets if together else problem.targets.column(first)
        weights = np.vstack([form.coef[used, lanes], form.bias[lanes]], dtype=np.float64)
        search = _Search(design, by_column, problem.l1_ratio, weights, stopping.max_passes, advance)
        loss = smooth_loss(problem.loss, targets)
        if search.objective(loss) > loss(np.zeros((rows.n_rows, width))).value:
            weights[:] = 0
        if isinstance(loss, SmoothedHinge):
            value, solved = search.minimise_hinge(loss, stopping.tol)
        else:
            solved = search.minimise(loss, stopping.tol)[1]
            value = search.objective(loss)
        form.coef[used, lanes], form.bias[lanes] = weights[:-1], weights[-1]
        objective, converged = objective + value, converged and solved
        steps = max(steps, stopping.max_passes - search.steps_left)
    return Solution(form, objective, converged, steps)
