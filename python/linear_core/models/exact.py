"""`solver="auto"`: dual descent, and Newton's method for whatever that cannot finish."""

import dataclasses

from linear_core.models.dual import solve_dual
from linear_core.models.form import LinearForm
from linear_core.models.newton import solve_newton
from linear_core.models.problem import Problem, Solution, Stopping
from linear_core.models.relay import Advance


def solve_exactly(problem: Problem, stopping: Stopping, n_jobs: int | None, advance: Advance) -> Solution:
    if problem.l1_ratio:
        form = LinearForm.zeros(problem.rows.n_columns, problem.targets.n_outputs)
        return solve_newton(problem, stopping, form, range(form.n_outputs), advance)
    # Half of a generous allowance is kept for Newton's method.
    share = max(min(stopping.max_passes, 20), stopping.max_passes // 2)
    # With few columns, Newton's method needs few passes however ill-conditioned the problem is.
    patience = min(stopping.patience, 50 + problem.rows.n_columns / 2)
    first_try = dataclasses.replace(stopping, max_passes=share, patience=patience)
    descended, outcomes = solve_dual(problem, first_try, None, n_jobs, advance)
    unfinished = [outcome for outcome in outcomes if not outcome.reached(stopping.tol)]
    if not unfinished or descended.passes >= stopping.max_passes:
        return descended
    outputs = [output for outcome in unfinished for output in range(outcome.first, outcome.stop)]
    stopping = dataclasses.replace(stopping, max_passes=stopping.max_passes - descended.passes)
    rest = solve_newton(problem, stopping, descended.form, outputs, advance)
    objective = rest.objective + sum(outcome.objective for outcome in outcomes if outcome not in unfinished)
    return Solution(rest.form, objective, rest.converged, descended.passes + rest.passes)
