"""The public kernels, from one item to many."""

import linear_core as lc
from bench import synthetic
from bench.grid.cells import Contest, timed
from bench.jobs import kernels
from bench.peers.expressions import HmmLattice

_ROWS = {"1 row": 1, "100 rows": 100, "all rows": 20_000}
_STEPS = {"15 steps": 15, "100 steps": 100, "all steps": 20_000}
_VITERBI_NEEDS = {3: 1.6, 17: 3, 500: 5}


def contests():
    for classes in (2, 20):
        case, many = f"{classes} classes", classes > 2
        for loss in ("logistic", "hinge"):
            needs = {"all rows": 2 if many else 1.1}
            yield Contest("kernel", f"{loss} gradient", case, gradient, (loss, classes), "SciPy", needs)
        needs = {"all rows": 2.7 if many else 1.1}
        yield Contest("kernel", "SGD epoch", case, sgd_epoch, (classes,), "scikit-learn", needs)
    for states, need in _VITERBI_NEEDS.items():
        case, needs = f"{states} states", {"all steps": need}
        yield Contest("kernel", "Viterbi", case, lattice, ("viterbi", states), "hmmlearn", needs)
        yield Contest("kernel", "forward-backward", case, lattice, ("forward_backward", states), "hmmlearn")
        yield Contest("kernel", "Viterbi, batch", case, batch, (states,), "hmmlearn")


def gradient(side, loss, classes):
    return {size: timed(kernels.gradient(side, loss, classes, rows)[0]) for size, rows in _ROWS.items()}


def sgd_epoch(side, classes):
    return {size: timed(kernels.sgd_epoch(side, "hinge", classes, rows)[0]) for size, rows in _ROWS.items()}


def lattice(side, kernel, states):
    sizes = {size: min(steps, 500_000 // states) for size, steps in _STEPS.items()}
    return {size: timed(kernels.lattice(side, kernel, states, steps)[0]) for size, steps in sizes.items()}


def batch(side, states):
    emissions, transitions = synthetic.lattice(1500, states)
    sentences = list(emissions.reshape(100, 15, states))
    if side == "ours":
        return {"100 sentences": timed(lambda: lc.kernels.viterbi_batch(sentences, transitions))}
    lattices = [HmmLattice(sentence, transitions) for sentence in sentences]
    return {"100 sentences": timed(lambda: [each.viterbi() for each in lattices])}
