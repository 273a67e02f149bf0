"""Dual coordinate descent on ½‖W‖² + Σᵢ costᵢ · loss (Hsieh et al. 2008; Yu, Huang & Lin 2011).

The loss is the hinge, squared hinge, logistic or softmax. The outputs are cut into panels, each trained by
one thread with weights of its own. The result does not depend on how they are cut.
"""

import functools
import itertools
import math

import numpy as np

from linear_core._core import dual_cd as loops
from linear_core.base.records import record
from linear_core.runtime import memory
from linear_core.runtime.arrays import LANES, Floats, stride_for
from linear_core.runtime.threads import Advance, even_parts, map_in_order, thread_count, unwatched
from linear_core.solvers.dense_weights import FEWER_FEATURES, DenseWeights
from linear_core.solvers.problem import Loss, Problem, Solution, Stopping
from linear_core.validation.labels import Doubles
from linear_core.validation.matrices import SLICE_WORK

_CACHED = 4 << 20  # bytes of weights that stay in the cache while a panel is trained
_COPIED_ROWS = 1 << 16  # of weights, between two checks for Ctrl-C
_LEAST_VECTORS = 4  # narrower panels cost more in reading the matrix again than they save


@record
class Outcome:
    """How a group of outputs ended."""

    first: int
    stop: int
    objective: float
    gap: float
    passes: int

    def reached(self, tol: float) -> bool:
        # A gap below 0 can only be rounding error, which then is at least that large.
        return abs(self.gap) <= tol * (self.objective - self.gap)


def solve_dual(
    problem: Problem,
    stopping: Stopping,
    duals: Floats | None = None,
    n_jobs: int | None = 1,
    advance: Advance = unwatched,
) -> tuple[Solution, list[Outcome]]:
    """Descend from zero, or from the `duals` of a related problem, which are not changed.

    Without `stopping.exact_gap`, only the duals and held-out scores are of use: the weights may be empty.
    """
    rows, n_outputs = problem.rows, problem.targets.n_outputs
    stride, threads = stride_for(n_outputs), thread_count(n_jobs)
    panels = _panels(problem, threads)
    widths = sorted(lanes.stop - lanes.start for lanes in panels)
    panel_room = sum(widths[-threads:]) if len(panels) > 1 else 0
    what = f"training {rows.n_columns:,} features and {n_outputs:,} outputs on {rows.n_rows:,} rows"
    memory.require(4 * (rows.n_columns + 2 * rows.n_rows) * (stride + panel_room), what, FEWER_FEATURES)
    keeps_panels = panel_room and stopping.exact_gap
    weights = DenseWeights.zeros(rows.n_columns if keeps_panels or not panel_room else 0, n_outputs)
    alphas = np.zeros((rows.n_rows, stride), np.float32) if duals is None else _feasible(problem, duals)
    scores = None if problem.targets.costs.all() else np.zeros((rows.n_rows, n_outputs), np.float32)

    # The gap is summed over the same runs with any number of threads, so it rounds alike.
    runs = rows.slices(stride)
    ended: list[slice] = []
    options = stopping.tol, stopping.max_passes, stopping.patience, stopping.exact_gap, stopping.seed

    def train(lanes: slice) -> list[Outcome]:
        panel = DenseWeights.zeros(rows.n_columns, lanes.stop - lanes.start) if panel_room else weights
        own = np.ascontiguousarray(alphas[:, lanes])
        solver = loops.DualCD(problem.arrays, lanes.start, panel.coef, panel.bias, own, scores, *options)

        def measure(run: tuple[int, int]) -> Doubles:
            advance(1)
            return solver.measure(*run)

        unfinished = True
        while unfinished:
            while solver.advance(SLICE_WORK):
                advance(1)
            # Threads that have no panel left help to measure.
            parts = list(map_in_order(measure, runs, max(threads // (len(panels) - len(ended)), 1)))
            with np.errstate(invalid="ignore"):  # an overflow is the caller's to report
                unfinished = solver.end_round(functools.reduce(np.add, parts))
        if keeps_panels:
            for first in range(0, rows.n_columns, _COPIED_ROWS):
                weights.coef[first : first + _COPIED_ROWS, lanes] = panel.coef[first : first + _COPIED_ROWS]
                advance(0)
            weights.bias[lanes] = panel.bias
        if panel_room:
            alphas[:, lanes] = own
        ended.append(lanes)
        return [Outcome(*outcome) for outcome in solver.outcomes()]

    outcomes = list(itertools.chain(*map_in_order(train, panels, threads)))
    objective = sum(outcome.objective for outcome in outcomes)
    converged = all(outcome.reached(stopping.tol) for outcome in outcomes)
    return Solution(weights, objective, converged, max(o.passes for o in outcomes), alphas, scores), outcomes


def _panels(problem: Problem, threads: int) -> list[slice]:
    """Runs of whole vectors of outputs, equally many for each thread. Shrinking skips more in narrow ones."""
    stride = stride_for(problem.targets.n_outputs)
    if stride <= LANES or problem.loss == Loss.SOFTMAX:
        return [slice(0, stride)]
    vectors = stride // LANES
    widest = max(_CACHED // (4 * LANES * problem.rows.n_columns), _LEAST_VECTORS)
    parts = even_parts(vectors, threads * math.ceil(vectors / (threads * widest)))
    return [slice(LANES * part.start, LANES * part.stop) for part in parts]


def _feasible(problem: Problem, duals: Floats) -> Floats:
    """A copy in which each row is scaled down, if it must be, to what its cost allows."""
    targets = problem.targets
    if duals.shape != (problem.rows.n_rows, stride_for(targets.n_outputs)):
        raise ValueError(f"duals of shape {duals.shape} belong to other rows or classes")
    allowed = (targets.costs > 0).astype(np.float64)
    if problem.loss != Loss.SQUARED_HINGE:
        largest = np.abs(duals).max(axis=1)
        bound = targets.costs * min(targets.boosts.min(), 1)
        np.divide(bound, largest, out=allowed, where=largest > bound)
    return np.multiply(duals, allowed[:, None], dtype=np.float32, order="C")
