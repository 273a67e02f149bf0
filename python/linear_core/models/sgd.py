"""Stochastic gradient descent: epochs over a matrix, or one pass over each batch of a stream.

The rate after t steps is 1 / (1/first + l2 · t / 2) (after Bottou 2012), cooled further as training ends.
`first` is inversely proportional to the rows' squared length, so raw counts train as well as tf-idf.
"""

import itertools
from collections.abc import Callable

import numpy as np

from linear_core._core import stochastic
from linear_core.arrays import Ids
from linear_core.estimator import State
from linear_core.labels import Doubles
from linear_core.matrices import CheckedRows
from linear_core.models.form import LinearForm
from linear_core.models.problem import Loss, Problem, Solution
from linear_core.models.relay import Advance, unwatched

# The first rate times a row's squared length. The flatter a loss, the longer a step that it can take.
_REACH = {Loss.HINGE: 4.0, Loss.SQUARED_HINGE: 2.0, Loss.LOGISTIC: 32.0, Loss.SOFTMAX: 32.0}
_STALLS = 3  # epochs in a row without progress, each of which halves the rate, before training stops
_MATTERS = 100  # Σ costᵢ · xᵢⱼ², beside the penalty's 1
_SETTLED = 0.3
_STREAM_WARMTH = 1000  # rows after which a stream's rate falls as 1/√t


def run_rows(
    stepper: stochastic.Stepper,
    rows: CheckedRows,
    order: Ids,
    stride: int,
    rate: Callable[[float], float],
    advance: Advance = unwatched,
    pieces: int = 1,
) -> float:
    """Step through `order` in slices, at `rate(share done)`, taken as linear within each of `pieces`."""
    count = len(order)
    pieces = max(pieces, len(rows.slices(stride)) * count // max(rows.n_rows, 1))
    edges, loss = np.linspace(0, count, min(pieces, count) + 1, dtype=int).tolist(), 0.0
    for start, stop in itertools.pairwise(edges):
        loss += stepper.run(order[start:stop], rate(start / count), rate(stop / count))
        advance(1)
    return loss


def solve_sgd(
    problem: Problem, max_epochs: int, tol: float | None, seed: int, advance: Advance
) -> tuple[Solution, bool]:
    """The solution, and whether some columns were too small beside others to be learned."""
    rows, costs = problem.rows, problem.targets.costs
    count, mean_cost = int(np.count_nonzero(costs)), float(costs[costs > 0].mean())
    form = LinearForm.zeros(rows.n_columns, problem.targets.n_outputs)
    l2 = (1 - problem.l1_ratio) / count
    stepper = stochastic.Stepper(problem, form, l2, _bias_rate(rows, count), True)
    first = min(_REACH[problem.loss] / (mean_cost * _mean_norm(rows, costs)), 1.0)
    cooling, stalls, best, travelled = 1.0, 0, np.inf, 0.0

    def rate(share: float) -> float:
        done = epoch + share
        ending = 1 - done / max_epochs if tol is None else min(max_epochs - done, 1)
        return cooling * ending / (1 / first + done / 2)

    for epoch in range(max_epochs):
        order = stochastic.permutation(rows.n_rows, (seed + (epoch << 32)) % 2**64)
        loss = run_rows(stepper, rows, order, len(form.bias), rate, advance, pieces=4)
        travelled += rate(0.5)
        if problem.l1_ratio:
            stepper.settle()
            _soft_threshold(form, problem.l1_ratio * rate(0.5))
        if tol is not None or epoch == max_epochs - 1:
            stepper.settle()
            objective = loss + penalty(form, problem.l1_ratio)
            stalled = tol is not None and objective >= best * (1 - tol)
            cooling, stalls = (cooling / 2, stalls + 1) if stalled else (cooling, 0)
            best = min(best, objective)
        if stalls == _STALLS:
            break
    starved = _has_starved_column(problem, travelled)
    return Solution(form, objective, stalls == _STALLS and not starved, epoch + 1), starved


def continue_sgd(problem: Problem, form: LinearForm, progress: State, seed: int, advance: Advance) -> State:
    """One pass over a batch, changing `form` in place. `progress` sums over all earlier batches."""
    rows, costs = problem.rows, problem.targets.costs
    before, count = progress.get("rows", 0.0), float(np.count_nonzero(costs))
    after = add_to_stream(problem, progress)
    if not count:
        return after
    # In a stream seen once, the optimum gives a row the step 1: cost times the loss's slope.
    first = min(_REACH[problem.loss] * after["rows"] / max(after["stiffness"], 1e-30), 1.0)

    def rate(share: float) -> float:
        return float(first / np.sqrt(1 + (before + share * count) / _STREAM_WARMTH))

    stepper = stochastic.Stepper(problem, form, 0, _bias_rate(rows, after["rows"]), True)
    order = stochastic.permutation(rows.n_rows, (seed + int(before)) % 2**64)
    run_rows(stepper, rows, order, len(form.bias), rate, advance)
    # The penalty is shared among all rows so far. It touches every weight, so it waits until it matters.
    after["owed"] += rate(0.5) * np.log(after["rows"] / before) if before else 0.0
    if after["owed"] > 0.01 * rate(0.5):
        _soft_threshold(
            form, problem.l1_ratio * after["owed"], np.exp((problem.l1_ratio - 1) * after["owed"])
        )
        after["owed"] = 0.0
    return after


def add_to_stream(problem: Problem, progress: State) -> State:
    """The sums that set the rate, with this problem's rows counted in."""
    costs = problem.targets.costs
    return {
        "rows": progress.get("rows", 0.0) + float(np.count_nonzero(costs)),
        "stiffness": progress.get("stiffness", 0.0) + float(costs @ problem.rows.squared_norms),
        "owed": progress.get("owed", 0.0),
    }


def penalty(form: LinearForm, l1_ratio: float) -> float:
    total = 0.0
    for part in form.parts():
        total += (1 - l1_ratio) / 2 * float(part @ part)
        total += l1_ratio * float(np.abs(part).sum()) if l1_ratio else 0
    return total


def _mean_norm(rows: CheckedRows, costs: Doubles) -> float:
    return max(float(np.average(rows.squared_norms, weights=costs)), 1e-30)


def _bias_rate(rows: CheckedRows, count: float) -> float:
    """The bias is in every row: beside many small values, full steps would make it the largest noise."""
    mean_square = float(rows.squared_norms.sum(dtype=np.float64)) / max(len(rows.values), 1)
    return min(max(mean_square, 100 / count), 1.0)


def _soft_threshold(form: LinearForm, threshold: float, factor: float = 1.0) -> None:
    for part in form.parts():
        if threshold:
            part -= part.clip(-threshold, threshold)
        part *= np.float32(factor)


def _has_starved_column(problem: Problem, travelled: float) -> bool:
    """Whether a column that matters has barely moved: a weight settles once Σ rate · curvature is about 1."""
    if travelled * _MATTERS > _SETTLED:
        return False
    rows, curvature = problem.rows, np.zeros(problem.rows.n_columns)
    for start, stop in rows.slices():
        block = rows.to_scipy(start, stop)
        curvature += (block * block).T @ problem.targets.costs[start:stop]
    return bool(((curvature > _MATTERS) & (travelled * curvature < _SETTLED)).any())
