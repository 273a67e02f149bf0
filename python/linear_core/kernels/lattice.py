"""Best paths and marginals of a first-order chain, from log scores.

A path y scores start[y_0] + Σ emissions[t, y_t] + Σ transitions[y_t-1, y_t] + end[y_last].
"""

import contextlib
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linear_core._core import decoding
from linear_core.limits import MAX_TAGS
from linear_core.runtime.arrays import LANES, Floats, Ids, plain, stride_for
from linear_core.runtime.threads import cut, map_in_order
from linear_core.validation.lattice_sizes import checked_n_best, steps_in_a_slice

_Reals = NDArray[Any]  # contiguous float32 or float64


def viterbi(
    emissions: ArrayLike, transitions: ArrayLike, start: ArrayLike | None = None, end: ArrayLike | None = None
) -> tuple[Ids, float]:
    """The best path and its score.

    `emissions` is [steps, states]. `transitions` is [previous, next], or [steps - 1, previous, next] for a
    table a step. `-inf` forbids. Of equal paths, the one with the lowest states from the end back wins.
    """
    return decoding.one_sequence(emissions, transitions, start, end, MAX_TAGS, _converted).best_path()


def forward_backward(
    emissions: ArrayLike, transitions: ArrayLike, start: ArrayLike | None = None, end: ArrayLike | None = None
) -> tuple[Floats, float]:
    """P(state at t) as [steps, states], and the log of the sum of exp(score) over all paths."""
    return decoding.one_sequence(emissions, transitions, start, end, MAX_TAGS, _converted).marginals()


def viterbi_nbest(
    emissions: ArrayLike,
    transitions: ArrayLike,
    n: int,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> tuple[Ids, NDArray[np.float64]]:
    """The `n` best paths as [paths, steps], best first, and their scores. Fewer if fewer are allowed."""
    emissions = _numbers("emissions", emissions)
    sequence = decoding.one_sequence(emissions, transitions, start, end, MAX_TAGS, _converted)
    n = checked_n_best(n, len(emissions))
    paths, scores = zip(*sequence.n_best(0, n), strict=True)
    return np.array(paths), np.array(scores)


def viterbi_batch(
    emissions: Iterable[ArrayLike] | ArrayLike,
    transitions: ArrayLike,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
    *,
    lengths: ArrayLike | None = None,
    n_jobs: int | None = 1,
) -> tuple[list[Ids], NDArray[np.float64]]:
    """`viterbi` on many sequences that share one table of transitions.

    `emissions` holds an array for each sequence or, with `lengths`, is all of their rows in one array.
    """
    table = _numbers("transitions", transitions)
    shared = _transitions(table, start, end)
    if lengths is None:
        emissions, lengths = _joined(emissions, len(table))
    rows = _emissions(emissions, len(table))
    sizes = np.asarray(lengths)
    if sizes.ndim != 1 or (sizes.size and (sizes.dtype.kind not in "iu" or sizes.min() < 0)):
        raise ValueError("lengths must be a list of whole numbers, none below 0")
    if sum(sizes.tolist()) != len(rows):
        raise ValueError(f"lengths must add up to the {len(rows):,} rows of emissions")
    offsets = np.zeros(len(sizes) + 1, np.int64)
    offsets[1:] = sizes.cumsum()

    def decode(run: tuple[int, int]) -> tuple[list[Ids], NDArray[np.float64]]:
        edges = offsets[run[0] : run[1] + 1]
        own = edges - edges[0]
        sequences = decoding.Sequences(shared, rows[edges[0] : edges[-1]], own, first_number=run[0])
        try:
            paths, scores = sequences.best_paths()
        except decoding.LatticeError as error:
            raise ValueError(f"sequence {error.sequence}: {error}") from None
        cuts = own.tolist()
        return list(map(paths.__getitem__, map(slice, cuts, cuts[1:]))), scores

    parts = list(map_in_order(decode, cut(offsets, steps_in_a_slice(len(table))), n_jobs))
    totals = np.concatenate([np.empty(0), *(scores for _, scores in parts)])
    return list(itertools.chain.from_iterable(paths for paths, _ in parts)), totals


def _numbers(name: str, value: object) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} must have rows of equal length") from None
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def _reals(array: NDArray[Any]) -> _Reals:
    return plain(array, np.float32) if array.dtype == np.float32 else plain(array, np.float64)


def _transitions(table: NDArray[Any], start: object, end: object) -> "decoding.Transitions":
    if table.ndim != 2 or table.shape[0] != table.shape[1] or not 0 < len(table) <= MAX_TAGS:
        raise ValueError(f"transitions must be a square table of 1 to {MAX_TAGS:,} states, not {table.shape}")
    return decoding.Transitions(_reals(table), _row("start", start, len(table)), _row("end", end, len(table)))


def _row(name: str, value: object, n_states: int) -> _Reals | None:
    if value is None:
        return None
    row = _numbers(name, value)
    if row.shape != (n_states,):
        raise ValueError(f"{name} must have a score for each of {n_states} states, not shape {row.shape}")
    return _reals(row)


def _table_of_rows(name: str, value: object, n_states: int) -> NDArray[Any]:
    rows = _numbers(name, value)
    if rows.shape == (0,):
        return rows.reshape(0, n_states)
    if rows.ndim != 2 or rows.shape[1] != n_states:
        raise ValueError(f"{name} must have shape [steps, {n_states}] to match transitions, not {rows.shape}")
    return rows


def _emissions(value: object, n_states: int) -> _Reals:
    return _reals(_table_of_rows("emissions", value, n_states))


def _joined(sequences: Any, n_states: int) -> tuple[NDArray[Any], list[int]]:
    parts = list(sequences)
    with contextlib.suppress(TypeError, ValueError):  # arrays that are all alike need only one check
        rows = _table_of_rows("emissions", np.concatenate(parts, casting="no"), n_states)
        return rows, list(map(len, parts))
    parts = [_table_of_rows(f"emissions[{i}]", rows, n_states) for i, rows in enumerate(parts)]
    return np.concatenate([np.empty((0, n_states), np.float32), *parts]), list(map(len, parts))


def _converted(emissions: object, transitions: object, start: object, end: object) -> "decoding.Sequences":
    tables = _numbers("transitions", transitions)
    stepwise = tables.ndim == 3
    shared = _transitions(np.zeros(tables.shape[1:], np.float32) if stepwise else tables, start, end)
    rows = _emissions(emissions, tables.shape[-1])
    steps = _padded_steps(tables, len(rows)) if stepwise else None
    return decoding.Sequences(shared, rows, np.array([0, len(rows)], np.int64), steps)


def _padded_steps(tables: NDArray[Any], length: int) -> Floats:
    if len(tables) != max(length - 1, 0):
        raise ValueError(
            f"transitions must hold one table fewer than the {length:,} steps, not {len(tables):,}"
        )
    if not tables.max(initial=0) <= 1e30:
        raise ValueError(
            "transitions holds NaN or a score above 1e30: give log scores, or -inf to forbid a step"
        )
    n = tables.shape[-1]
    steps = np.zeros((length, n + 1, max(stride_for(n), LANES)), np.float32)
    with np.errstate(over="ignore"):
        steps[1:, :n, :n] = tables
    return steps
