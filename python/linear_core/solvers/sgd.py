"""Stochastic gradient descent: epochs over the blocks of a matrix, or one pass over each batch of a stream.

The rate after t steps is 1 / (1/first + l2 · t / 2) (after Bottou 2012), cooled further as training ends.
`first` is inversely proportional to the rows' squared length, so raw counts train as well as tf-idf.

A stream has no end to cool toward. Its rate falls as 1/√t, and is capped at the length of the weights over
that of all gradients so far (after Ivgi, Hinder & Carmon 2023), which is what calms it under noisy labels.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from linear_core._core import sgd
from linear_core.base.options import real_number
from linear_core.runtime.arrays import Ids
from linear_core.runtime.threads import Advance, unwatched
from linear_core.solvers.dense_weights import DenseWeights
from linear_core.solvers.problem import Loss, Problem
from linear_core.solvers.settings import ADVICE, Learned, SolverSettings, report_of
from linear_core.validation.matrices import SLICE_WORK, CheckedRows

# The first rate times a row's squared length. The flatter a loss, the longer a step that it can take.
_REACH = {Loss.HINGE: 4.0, Loss.SQUARED_HINGE: 2.0, Loss.LOGISTIC: 32.0, Loss.SOFTMAX: 32.0}
_STALLS = 3  # epochs in a row without progress, each of which halves the rate, before training stops
_LEAST_PART = 200  # rows
_MATTERS = 100  # the Σ costᵢ · xᵢⱼ² from which a column's loss far outweighs its penalty
_SETTLED = 0.3  # the Σ rate · Hessian below which a weight has barely moved
_SAVED_KEYS = ("rows", "stiffness", "energy", "length", "owed")  # of `SGDState`'s fields, in model files
_STREAM_WARMTH = 1000  # rows after which a stream's rate falls as 1/√t


def run_rows(
    optimiser: sgd.SGD, order: Ids, first_rate: float, last_rate: float, advance: Advance = unwatched
) -> float:
    """Step through `order` in slices, at a rate that changes linearly. Return the sum of the losses."""
    done, loss, change = 0, 0.0, (last_rate - first_rate) / max(len(order), 1)
    while done < len(order):
        count, part = optimiser.run(order[done:], first_rate + change * done, change, SLICE_WORK)
        done, loss = done + count, loss + part
        advance(1)
    return loss


class Problems(Protocol):
    """The blocks of one problem, which may be read from disk at each use."""

    def __len__(self) -> int: ...
    def __getitem__(self, number: int, /) -> Problem: ...
    def __iter__(self) -> Iterator[Problem]: ...


def solve_sgd(problems: Problems, epochs: int, settings: SolverSettings, where: str, remedy: str) -> Learned:
    """Without `tol` the rate falls to 0 at the end of the last epoch. `where` and `remedy` word a warning."""
    state, problem, tol = sum(map(SGDState.after, problems), SGDState()), problems[0], settings.tol
    count, l1_ratio, first = max(state.n_rows, 1), problem.l1_ratio, state.first_rate(problem.loss)
    weights = DenseWeights.zeros(problem.rows.n_columns, problem.targets.n_outputs)
    bias_rate = bias_rate_for(problem.rows, count)
    scale, cooling, stalls, best, summed_rates = 1.0, 1.0, 0, np.inf, 0.0

    def rate(done: float) -> float:
        ending = 1 - done / epochs if tol is None else min(epochs - done, 1)
        return cooling * ending / (1 / first + done / 2)

    for epoch in range(epochs):
        loss = 0.0
        for problem, order, start, stop in _shuffled_parts(problems, settings.seed + (epoch << 32)):
            optimiser = sgd.SGD(
                problem.arrays, weights.coef, weights.bias, (1 - l1_ratio) / count, bias_rate, True
            )
            optimiser.scale, rates = scale, (rate(epoch + start), rate(epoch + stop))
            loss += run_rows(optimiser, order, *rates, settings.advance)
            mean_rate = sum(rates) / 2 * (stop - start)
            if l1_ratio:
                optimiser.apply_scale()
                shrink(weights, l1_ratio * mean_rate)
            scale, summed_rates = optimiser.scale, summed_rates + mean_rate
        if tol is not None or epoch == epochs - 1:
            optimiser.apply_scale()
            scale, objective = 1.0, loss + penalty(weights, l1_ratio)
            stalled = tol is not None and objective >= best * (1 - tol)
            cooling, stalls = (cooling / 2, stalls + 1) if stalled else (cooling, 0)
            best = min(best, objective)
        if stalls == _STALLS:
            break
    shortfall = None if stalls == _STALLS or tol is None else f"did not converge in {epochs} epochs: {ADVICE}"
    if _has_undertrained_column(problems, summed_rates):
        shortfall = (
            f"did not converge: some columns are too small beside others {where}. "
            f"Scale the columns alike, or {remedy}"
        )
    report = report_of(stalls == _STALLS and not shortfall, epoch + 1, objective)
    return Learned(weights, state.state(), report, shortfall)


def _shuffled_parts(problems: Problems, seed: int) -> Iterator[tuple[Problem, Ids, float, float]]:
    """An epoch's runs of rows, each with the shares of the epoch that are done before and after it."""
    for visit, number in enumerate(sgd.permutation(len(problems), seed % 2**64).tolist()):
        problem = problems[number]
        rows = problem.rows
        # An L1 penalty is applied between the parts, as often as that costs less than the steps do.
        wanted = min(max(len(rows.data) // max(rows.n_columns, 1), 4), 32) if problem.l1_ratio else 4
        parts = np.array_split(
            sgd.permutation(rows.n_rows, (seed + number) % 2**64), -(-wanted // len(problems))
        )
        edges = ((visit + np.arange(len(parts) + 1) / len(parts)) / len(problems)).tolist()
        yield from zip(itertools.repeat(problem), parts, edges, edges[1:])


@dataclass
class SGDState:
    """What sets the rate of `partial_fit`."""

    n_rows: float = 0.0
    squared_lengths: float = 0.0  # Σ cost · ‖x‖²
    squared_gradients: float = 0.0  # Σ ‖gradient‖²
    weight_norm: float = 0.0  # ‖W‖, when the penalty was last applied
    pending_penalty: float = 0.0  # the step along the penalty that has been put off since then

    @classmethod
    def after(cls, problem: Problem) -> "SGDState":
        costs = problem.targets.costs
        return cls(float(np.count_nonzero(costs)), float(costs @ problem.rows.squared_norms))

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> "SGDState":
        """From nothing, the state before any row."""
        return cls(*(real_number(key, saved[key], 0, 1e200) for key in _SAVED_KEYS if saved))

    def state(self) -> dict[str, float]:
        sums = self.n_rows, self.squared_lengths, self.squared_gradients
        return dict(zip(_SAVED_KEYS, (*sums, self.weight_norm, self.pending_penalty), strict=True))

    def __add__(self, other: "SGDState") -> "SGDState":
        """Of two blocks that have not been trained on."""
        return SGDState(self.n_rows + other.n_rows, self.squared_lengths + other.squared_lengths)

    def first_rate(self, loss: Loss) -> float:
        """At most 1, the step that the optimum gives a row: its cost times the loss's derivative."""
        return min(_REACH[loss] * self.n_rows / max(self.squared_lengths, 1e-30), 1.0)

    def learn(self, problem: Problem, weights: DenseWeights, seed: int, advance: Advance) -> None:
        """One pass over a batch, which changes `weights` and this state in place."""
        total = self + SGDState.after(problem)
        if total.n_rows == self.n_rows:
            return
        self.squared_lengths, first = total.squared_lengths, total.first_rate(problem.loss)
        optimiser = sgd.SGD(
            problem.arrays, weights.coef, weights.bias, 0, bias_rate_for(problem.rows, total.n_rows), True
        )
        order = sgd.permutation(problem.rows.n_rows, (seed + int(self.n_rows)) % 2**64)
        order = order[problem.targets.costs[order] > 0]
        while len(order):
            part, order = np.split(order, [int(min(max(self.n_rows / 8, _LEAST_PART), len(order)))])
            rate = first / math.sqrt(1 + self.n_rows / _STREAM_WARMTH)
            if self.weight_norm and self.squared_gradients:
                rate = min(rate, self.weight_norm / math.sqrt(self.squared_gradients))
            optimiser.squared_gradients = self.squared_gradients
            run_rows(optimiser, part, rate, rate, advance)
            self.n_rows, self.squared_gradients = self.n_rows + len(part), optimiser.squared_gradients
            # The penalty is shared among all rows so far. It touches every weight, so it waits a while.
            step = self.pending_penalty + rate * len(part) / max(total.n_rows, _LEAST_PART)
            self.pending_penalty = step
            if step > rate / 20 and self.n_rows >= _LEAST_PART:
                shrink(weights, problem.l1_ratio * step, math.exp((problem.l1_ratio - 1) * step))
                self.weight_norm, self.pending_penalty = math.sqrt(2 * penalty(weights, 0)), 0.0


def penalty(weights: DenseWeights, l1_ratio: float) -> float:
    total = 0.0
    for part in weights.parts():
        total += (1 - l1_ratio) / 2 * float(part @ part)
        total += l1_ratio * float(np.abs(part).sum()) if l1_ratio else 0
    return total


def bias_rate_for(rows: CheckedRows, count: float) -> float:
    """The bias is in every row: beside many small values, full steps would make it the largest noise."""
    mean_square = float(rows.squared_norms.sum(dtype=np.float64)) / max(len(rows.data), 1)
    return min(max(mean_square, 100 / count), 1.0)


def shrink(weights: DenseWeights, threshold: float, factor: float = 1.0) -> None:
    for part in weights.parts():
        if threshold:
            part -= part.clip(-threshold, threshold)
        part *= np.float32(factor)


def _has_undertrained_column(problems: Problems, summed_rates: float) -> bool:
    """Whether a column that matters has barely moved: a weight settles once Σ rate · Hessian is about 1."""
    if summed_rates * _MATTERS > _SETTLED:
        return False
    diagonal: Any = sum(problem.rows.column_squares(problem.targets.costs) for problem in problems)
    return bool(((diagonal > _MATTERS) & (summed_rates * diagonal < _SETTLED)).any())
