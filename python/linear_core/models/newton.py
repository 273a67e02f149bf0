"""Truncated Newton in float64: for L1 penalties, and for problems too ill-conditioned for dual descent.

Conjugate gradients with a diagonal preconditioner find the direction (Lin, Weng & Keerthi 2008), within the
current orthant under an L1 penalty (Andrew & Gao 2007). The hinge is smoothed around its duals, which are
then moved: the augmented Lagrangian method (Rockafellar 1976).
"""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linear_core import memory
from linear_core.labels import Doubles, Targets
from linear_core.matrices import is_sparse
from linear_core.models.form import FEWER_FEATURES, LinearForm
from linear_core.models.problem import Loss, Problem, Solution, Stopping
from linear_core.models.smooth_losses import Expansion, SmoothedHinge, smooth_loss
from linear_core.threads import Advance

_MOST_CG_STEPS = 200
_FEW_CELLS = 1 << 16  # multiplying so many takes about as long as the checks of one call to SciPy


@dataclass(frozen=True)
class _Design:
    """The matrix in blocks of rows, with the intercept's column last. Ctrl-C gets a turn between blocks."""

    blocks: list[tuple[slice, Any]]
    width: int

    @classmethod
    def of(cls, problem: Problem, n_outputs: int) -> "_Design":
        from scipy import sparse

        rows = problem.rows
        blocks: list[tuple[slice, Any]] = []
        for start, stop in rows.slices(8 * (n_outputs - 1)):
            block, ones = rows.to_scipy(start, stop), np.full((stop - start, 1), float(problem.fit_intercept))
            if rows.starts is None:
                blocks.append((slice(start, stop), np.hstack([block, ones])))
            else:
                blocks.append((slice(start, stop), sparse.hstack([block, sparse.csr_array(ones)], "csr")))
        return cls(blocks, rows.n_columns + 1)

    def columns(self, chosen: Any) -> "_Design":
        if len(chosen) == self.width:
            return self
        return _Design([(rows, _quickest(block[:, chosen])) for rows, block in self.blocks], len(chosen))

    def rows(self, wanted: NDArray[np.bool_]) -> "_Design":
        edges = np.cumsum([0, *(wanted[rows].sum() for rows, _ in self.blocks)])
        blocks = [block[np.flatnonzero(wanted[rows])] for rows, block in self.blocks]
        return _Design(list(zip(map(slice, edges, edges[1:]), blocks, strict=True)), self.width)

    def times(self, weights: Doubles) -> Doubles:
        return np.concatenate([block @ weights for _, block in self.blocks])

    def transposed_times(self, slopes: Doubles, power: int = 1) -> Doubles:
        total = np.zeros((self.width, slopes.shape[1]))
        for rows, block in self._transposed:
            total += (block if power == 1 else block**power) @ slopes[rows]
        return total

    @functools.cached_property
    def _transposed(self) -> list[tuple[slice, Any]]:
        """Views, which SciPy is slow to make."""
        return [(rows, block.T) for rows, block in self.blocks]


def _quickest(block: Any) -> Any:
    return block.toarray() if is_sparse(block) and block.shape[0] * block.shape[1] <= _FEW_CELLS else block


@dataclass
class _Search:
    """One group of outputs on its way to the optimum."""

    design: _Design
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
                design, columns, direction, slope[columns], loss, scores, objective
            )
            damping *= 0.3 if length == 1 else 3

    def _gap(self, slope: Doubles) -> float:
        """A bound on the distance to the optimum: by strong convexity, or by convexity within the L1 ball."""
        bounds = [float(np.vdot(slope, slope)) / (2 * (1 - self.l1))] if self.l1 < 1 else []
        if self.l1 and (self.weights.any() or not slope.any()):
            bounds.append(np.abs(slope).max() * np.abs(self.weights).sum() + np.vdot(slope, self.weights))
        return min(bounds, default=np.inf)

    def _direction(
        self,
        design: _Design,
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
        design: _Design,
        columns: Any,
        direction: Doubles,
        slope: Doubles,
        loss: Callable[[Doubles], Expansion],
        scores: Doubles,
        objective: float,
    ) -> tuple[Doubles, float]:
        """Halve the step until Armijo's condition holds, and take it. No weight crosses 0 under L1."""
        start, length = self.weights[columns], 1.0
        orthant = np.where(start == 0, -slope, start)
        shift = None if self.l1 else design.times(direction)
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
    form: LinearForm,
    outputs: Iterable[int],
    advance: Advance,
) -> Solution:
    """Improve these outputs of `form` in place. Softmax couples all outputs, so it takes them together."""
    rows, together = problem.rows, problem.loss == Loss.SOFTMAX
    width = form.n_outputs if together else 1
    needed = 24 * len(rows.values) + 8 * width * (14 * rows.n_columns + 8 * rows.n_rows)
    memory.require(needed, "Newton's method on this matrix", f"use solver='sgd', or {FEWER_FEATURES}")
    used = np.flatnonzero(rows.column_squares(problem.targets.costs))  # the other weights are 0
    design = _Design.of(problem, width).columns(np.append(used, rows.n_columns))
    objective, converged, steps = 0.0, True, 0
    for first in [0] if together else outputs:
        lanes = slice(first, first + width)
        targets: Targets = problem.targets if together else problem.targets.column(first)
        weights = np.vstack([form.weights[used, lanes], form.bias[lanes]], dtype=np.float64)
        search = _Search(design, problem.l1_ratio, weights, stopping.max_passes, advance)
        loss = smooth_loss(problem.loss, targets)
        if search.objective(loss) > loss(np.zeros((rows.n_rows, width))).value:
            weights[:] = 0
        if isinstance(loss, SmoothedHinge):
            value, solved = search.minimise_hinge(loss, stopping.tol)
        else:
            solved = search.minimise(loss, stopping.tol)[1]
            value = search.objective(loss)
        form.weights[used, lanes], form.bias[lanes] = weights[:-1], weights[-1]
        objective, converged = objective + value, converged and solved
        steps = max(steps, stopping.max_passes - search.steps_left)
    return Solution(form, objective, converged, steps)
