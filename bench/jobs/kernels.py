"""The public kernels on synthetic input, in seconds per non-zero or per step."""

from functools import partial

import numpy as np

import linear_core as lc
from bench import synthetic
from bench.jobs.matrix import sgd_model
from bench.measure import measure
from bench.peers import expressions

BUDGET = 0.4


def gradient(side, loss, classes, rows):
    X, y, w = _problem(classes, rows)
    kernel = getattr(lc.kernels if side == "ours" else expressions, f"{loss}_gradient")
    return measure(lambda: kernel(X, y, w), BUDGET, X.nnz)[1]


def sgd_epoch(side, loss, classes, rows):
    """One pass in shuffled order, from zero weights."""
    X, y, w = _problem(classes, rows)
    if side == "ours":
        order = np.random.default_rng(0).permutation(rows)
        return measure(
            lambda: lc.kernels.sgd_epoch(X, y, np.zeros_like(w), loss, 0.5, 1e-5, order), BUDGET, X.nnz
        )[1]
    make = partial(sgd_model, side, loss, rows, epochs=1)
    return measure(lambda: make().partial_fit(X, y, np.arange(classes)), BUDGET, X.nnz)[1]


def lattice(side, kernel, states, steps):
    tables = synthetic.lattice(steps, states)
    if side == "hmmlearn":
        call = getattr(expressions.HmmLattice(*tables), kernel)
    else:
        call = partial(getattr(lc.kernels if side == "ours" else expressions, kernel), *tables)
    return measure(call, BUDGET, steps)[1]


def _problem(classes, rows):
    X, y = synthetic.sparse_matrix(rows, classes)
    return X, y, synthetic.weights(X.shape[1], classes)
