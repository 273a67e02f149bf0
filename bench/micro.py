"""Microbenchmarks: each kernel beside NumPy, SciPy and the peers, without any corpus."""

from bench import tables
from bench.jobs import kernels
from bench.measure import measure
from bench.results import Job, selected

SIZE = 10_000  # rows of a matrix, or steps of a lattice


def _cases():
    """Yield (kernel, input, unit, the job's arguments, peer)."""
    for classes in (2, 20):
        case = f"{classes} classes"
        for loss in ("hinge", "log"):
            yield f"sgd_epoch, {loss}", case, "non-zero", ("sgd_epoch", loss, classes), "scikit-learn"
        for loss in ("hinge", "logistic"):
            yield f"{loss}_gradient", case, "non-zero", ("gradient", loss, classes), "SciPy"
    for kernel in ("viterbi", "forward_backward"):
        for states in (5, 17, 48):
            for peer in ("hmmlearn", "NumPy"):
                yield kernel, f"{states} states", "step", ("lattice", kernel, states), peer


def per_unit(side, name, *arguments):
    call, units = getattr(kernels, name)(side, *arguments, SIZE)
    call()  # the first call imports
    return measure(call, 0.8, units)[1]


def run(results, options):
    for kernel, case, unit, arguments, peer in _cases():
        if selected(kernel, options):
            ours, theirs = (results.run(Job(per_unit, side, arguments)) for side in ("ours", peer))
            if ours and theirs:
                line = tables.comparison(unit, kernel, case, ours, peer, theirs, must=1)
                results.record("micro", f"{kernel} {case} {peer}", line)
