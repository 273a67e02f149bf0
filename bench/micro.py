"""Microbenchmarks: each kernel beside NumPy, SciPy and the peers, without any corpus."""

from bench import tables
from bench.jobs import kernels
from bench.results import Job, selected

ROWS, STEPS = 10_000, 10_000


def _cases():
    """Yield (kernel, input, unit, job, its arguments, peer)."""
    for classes in (2, 20):
        case = f"{classes} classes"
        for loss in ("hinge", "log"):
            yield (
                f"sgd_epoch, {loss}",
                case,
                "non-zero",
                kernels.sgd_epoch,
                (loss, classes, ROWS),
                "scikit-learn",
            )
        for loss in ("hinge", "logistic"):
            yield f"{loss}_gradient", case, "non-zero", kernels.gradient, (loss, classes, ROWS), "SciPy"
    for kernel in ("viterbi", "forward_backward"):
        for states in (5, 17, 48):
            for peer in ("hmmlearn", "NumPy"):
                yield kernel, f"{states} states", "step", kernels.lattice, (kernel, states, STEPS), peer


def run(results, options):
    for kernel, case, unit, job, arguments, peer in _cases():
        if selected(kernel, options):
            ours, theirs = (results.run(Job(job, side, arguments)) for side in ("ours", peer))
            if ours and theirs:
                line = tables.comparison(unit, f"`{kernel}`", case, ours, peer, theirs, must=1)
                results.record("micro", f"{kernel} {case} {peer}", line)
