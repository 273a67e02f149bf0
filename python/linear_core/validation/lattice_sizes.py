"""How much work on a lattice makes one slice, and how much is too much."""

from linear_core.base.options import whole_number
from linear_core.limits import MAX_NBEST
from linear_core.runtime import memory

_CELLS_IN_A_SLICE = 1e8


def steps_in_a_slice(n_states: int, other_work: int = 256) -> float:
    """How many steps take some tens of milliseconds. `other_work` is a step's own, in cells of the table."""
    return _CELLS_IN_A_SLICE / (n_states * n_states + other_work)


def checked_n_best(n: int, steps: int) -> int:
    n = whole_number("n", n, 1, MAX_NBEST)
    memory.require(16 * n * steps, f"a list of {n:,} paths over {steps:,} steps", "lower n")
    return n
