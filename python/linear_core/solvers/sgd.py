"""Stochastic gradient descent: epochs over a matrix, or one pass over each batch of a stream.

The rate after t steps is 1 / (1/first + l2 · t / 2) (after Bottou 2012), cooled further as training ends.
`first` is inversely proportional to the rows' squared length, so raw counts train as well as tf-idf.

A stream has no end to cool toward. Its rate falls as 1/√t, and is capped at the length of the weights over
that of all gradients so far (after Ivgi, Hinder & Carmon 2023), which is what calms it under noisy labels.
"""

import math
from dataclasses import dataclass

import numpy as np

from linear_core._core import sgd
from linear_core.runtime.arrays import Ids
from linear_core.runtime.threads import Advance, unwatched
from linear_core.solvers.problem import Loss, Problem, Solution
from linear_core.solvers.weights import Weights
from linear_core.validation.matrices import SLICE_WORK, CheckedRows

# The first rate times a row's squared length. The flatter a loss, the longer a step that it can take.
_REACH = {Loss.HINGE: 4.0, Loss.SQUARED_HINGE: 2.0, Loss.LOGISTIC: 32.0, Loss.SOFTMAX: 32.0}
_STALLS = 3  # epochs in a row without progress, each of which halves the rate, before training stops
_LEAST_PART = 200  # rows
_MATTERS = 100  # Σ costᵢ · xᵢⱼ², beside the penalty's 1
_SETTLED = 0.3
_STREAM_WARMTH = 1000  # rows after which a stream's rate falls as 1/√t


def run_rows(
    stepper: sgd.Stepper, order: Ids, first_rate: float, last_rate: float, advance: Advance = unwatched
) -> float:
    """Step through `order` in slices, at a rate that changes linearly. Return the sum of the losses."""
    done, loss, slope = 0, 0.0, (last_rate - first_rate) / max(len(order), 1)
    while done < len(order):
        count, part = stepper.run(order[done:], first_rate + slope * done, slope, SLICE_WORK)
        done, loss = done + count, loss + part
        advance(1)
    return loss


def solve_sgd(
    problem: Problem, max_epochs: int, tol: float | None, seed: int, advance: Advance
) -> tuple[Solution, bool]:
    """The solution, and whether some columns were too small beside others to be learned."""
    rows, costs = problem.rows, problem.targets.costs
    count = int(np.count_nonzero(costs))
    form = Weights.zeros(rows.n_columns, problem.targets.n_outputs)
    l2 = (1 - problem.l1_ratio) / count
    stepper = sgd.Stepper(problem, form, l2, bias_rate_for(rows, count), True)
    first = Stream.after(problem).first_rate(problem.loss)
    cooling, stalls, best, travelled = 1.0, 0, np.inf, 0.0

    # An L1 penalty is applied between the parts of an epoch, as often as that costs less than the steps do.
    n_parts = min(max(len(rows.data) // max(rows.n_columns, 1), 4), 32) if problem.l1_ratio else 4

    def rate(done: float) -> float:
        ending = 1 - done / max_epochs if tol is None else min(max_epochs - done, 1)
        return cooling * ending / (1 / first + done / 2)

    for epoch in range(max_epochs):
        order, loss = sgd.permutation(rows.n_rows, (seed + (epoch << 32)) % 2**64), 0.0
        for number, part in enumerate(np.array_split(order, n_parts)):
            rates = rate(epoch + number / n_parts), rate(epoch + (number + 1) / n_parts)
            loss += run_rows(stepper, part, *rates, advance)
            distance = sum(rates) / 2 * len(part) / len(order)
            travelled += distance
            if problem.l1_ratio:
                stepper.settle()
                shrink(form, problem.l1_ratio * distance)
        if tol is not None or epoch == max_epochs - 1:
            stepper.settle()
            objective = loss + penalty(form, problem.l1_ratio)
            stalled = tol is not None and objective >= best * (1 - tol)
            cooling, stalls = (cooling / 2, stalls + 1) if stalled else (cooling, 0)
            best = min(best, objective)
        if stalls == _STALLS:
            break
    starved = has_starved_column(problem, travelled)
    return Solution(form, objective, stalls == _STALLS and not starved, epoch + 1), starved


@dataclass
class Stream:
    """What sets the rate of `partial_fit`: sums over all rows so far."""

    rows: float = 0.0
    stiffness: float = 0.0  # Σ cost · ‖x‖²
    energy: float = 0.0  # Σ ‖gradient‖²
    length: float = 0.0  # ‖W‖, when the penalty was last applied
    owed: float = 0.0  # how long the penalty has waited since then

    @classmethod
    def after(cls, problem: Problem) -> "Stream":
        costs = problem.targets.costs
        return cls(float(np.count_nonzero(costs)), float(costs @ problem.rows.squared_norms))

    def first_rate(self, loss: Loss) -> float:
        """At most 1, the step that the optimum gives a row: its cost times the loss's slope."""
        return min(_REACH[loss] * self.rows / max(self.stiffness, 1e-30), 1.0)

    def learn(self, problem: Problem, form: Weights, seed: int, advance: Advance) -> None:
        """One pass over a batch, which changes `form` and these sums in place."""
        batch = Stream.after(problem)
        if not batch.rows:
            return
        self.stiffness += batch.stiffness
        total = self.rows + batch.rows
        first = Stream(total, self.stiffness).first_rate(problem.loss)
        stepper = sgd.Stepper(problem, form, 0, bias_rate_for(problem.rows, total), True)
        order = sgd.permutation(problem.rows.n_rows, (seed + int(self.rows)) % 2**64)
        order = order[problem.targets.costs[order] > 0]
        while len(order):
            part, order = np.split(order, [int(min(max(self.rows / 8, _LEAST_PART), len(order)))])
            rate = first / math.sqrt(1 + self.rows / _STREAM_WARMTH)
            if self.length and self.energy:
                rate = min(rate, self.length / math.sqrt(self.energy))
            stepper.energy = self.energy
            run_rows(stepper, part, rate, rate, advance)
            self.rows, self.energy = self.rows + len(part), stepper.energy
            # The penalty is shared among all rows so far. It touches every weight, so it waits a while.
            self.owed += rate * len(part) / max(total, _LEAST_PART)
            if self.owed > rate / 20 and self.rows >= _LEAST_PART:
                shrink(form, problem.l1_ratio * self.owed, math.exp((problem.l1_ratio - 1) * self.owed))
                self.length, self.owed = math.sqrt(2 * penalty(form, 0)), 0.0


def penalty(form: Weights, l1_ratio: float) -> float:
    total = 0.0
    for part in form.parts():
        total += (1 - l1_ratio) / 2 * float(part @ part)
        total += l1_ratio * float(np.abs(part).sum()) if l1_ratio else 0
    return total


def bias_rate_for(rows: CheckedRows, count: float) -> float:
    """The bias is in every row: beside many small values, full steps would make it the largest noise."""
    mean_square = float(rows.squared_norms.sum(dtype=np.float64)) / max(len(rows.data), 1)
    return min(max(mean_square, 100 / count), 1.0)


def shrink(form: Weights, threshold: float, factor: float = 1.0) -> None:
    for part in form.parts():
        if threshold:
            part -= part.clip(-threshold, threshold)
        part *= np.float32(factor)


def has_starved_column(problem: Problem, travelled: float) -> bool:
    """Whether a column that matters has barely moved: a weight settles once Σ rate · curvature is about 1."""
    if travelled * _MATTERS > _SETTLED:
        return False
    curvature = problem.rows.column_squares(problem.targets.costs)
    return bool(((curvature > _MATTERS) & (travelled * curvature < _SETTLED)).any())
