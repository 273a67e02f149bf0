"""`solver="auto"`: dual descent, and Newton's method for whatever that cannot finish."""

import dataclasses

import numpy as np

from linear_core.runtime.arrays import Floats
from linear_core.runtime.threads import Advance
from linear_core.solvers.dual_cd import solve_dual
from linear_core.solvers.newton import solve_newton
from linear_core.solvers.problem import Problem, Solution, Stopping
from linear_core.solvers.weights import Weights

_STIFF = 10  # mean cost · ‖x‖², below which dual descent is quick on any columns
_FEW_COLUMNS = 32
_DWARFED = 20


def solve_exactly(problem: Problem, stopping: Stopping, n_jobs: int | None, advance: Advance) -> Solution:
    outputs = list(range(problem.targets.n_outputs))
    if problem.l1_ratio:
        form = Weights.zeros(problem.rows.n_columns, len(outputs))
        return solve_newton(problem, stopping, form, outputs, advance)
    # Half of a generous allowance is kept for Newton's method.
    share = max(min(stopping.max_passes, 20), stopping.max_passes // 2)
    # With few columns, Newton's method needs few passes however ill-conditioned the problem is.
    patience = min(stopping.patience, 50 + problem.rows.n_columns / 2)
    first_try = dataclasses.replace(stopping, max_passes=share, patience=patience)
    factors = _taming_factors(problem)
    if factors is None:
        descended, outcomes = solve_dual(problem, first_try, None, n_jobs, advance)
        exhausted = descended.passes >= stopping.max_passes
        if np.isfinite(descended.objective) and (descended.converged or exhausted):
            return descended
        done = [outcome for outcome in outcomes if outcome.reached(stopping.tol)]
    else:
        # Scaling a column down only strengthens its penalty, so the tamed problem's optimum is close by.
        tamed = dataclasses.replace(problem, rows=problem.rows.scaled(factors))
        descended, done = solve_dual(tamed, first_try, None, n_jobs, advance)[0], []
        descended.form.coef[factors < 1] *= factors[factors < 1, None]
    if not np.isfinite(descended.objective):  # float32 overflowed
        descended.form.coef[:], descended.form.bias[:], done = 0, 0, []
    outputs = sorted(set(outputs).difference(*(range(outcome.first, outcome.stop) for outcome in done)))
    stopping = dataclasses.replace(stopping, max_passes=stopping.max_passes - descended.passes)
    rest = solve_newton(problem, stopping, descended.form, outputs, advance)
    objective = rest.objective + sum(outcome.objective for outcome in done)
    return Solution(rest.form, objective, rest.converged, descended.passes + rest.passes)


def _taming_factors(problem: Problem) -> Floats | None:
    """Factors for a few columns that dwarf all the others together, like a word count beside tf-idf."""
    rows = problem.rows
    few = min(_FEW_COLUMNS, rows.n_columns // 10)
    if not few or problem.targets.costs @ rows.squared_norms < _STIFF * rows.n_rows:
        return None
    squares = rows.column_squares(np.ones(rows.n_rows))
    rest = np.partition(squares, -few)[:-few].sum()
    if not 0 < _DWARFED * rest < squares.sum():
        return None
    factors: Floats = np.sqrt(rest / np.maximum(squares * _DWARFED, rest)).astype(np.float32)
    return factors
