"""What the rows of the grid share."""

from dataclasses import dataclass, field

from bench.measure import measure, measure_each

BUDGET = 0.12  # seconds for a cell, or the least number of runs
PARITY = 1


@dataclass
class Contest:
    """`job(side, *arguments)` returns a measurement for each step, and each step is a cell.

    A cell must be `need` times as fast as the peer's, unless `needs` names its step.
    """

    group: str
    work: str
    case: str
    job: object
    arguments: tuple
    peer: str
    needs: dict = field(default_factory=dict)
    need: float = 2
    ours: str = "ours"


def timed(call):
    return measure(call, BUDGET)[1]


def trained(make, items, labels=None):
    """Return a fitted model and the measurement of its fit."""
    make()  # an import is not part of the time
    return measure(lambda: make().fit(items, labels), 4 * BUDGET)


def by_size(name, call, items, call_one=None):
    """Time a batch call on one item, on 100 and on all. `call_one` is a method for a single item."""
    count = items.shape[0] if hasattr(items, "shape") else len(items)
    rows = range(0, count, count // 10 + 1)
    singles = [items[row] if call_one else items[row : row + 1] for row in rows]
    hundred = items[:100]
    steps = {f"{name} 1": measure_each(call_one or call, singles, BUDGET)[1]}
    if count > 100:
        steps[f"{name} 100"] = timed(lambda: call(hundred))
    return steps | {f"{name} all": timed(lambda: call(items))}
