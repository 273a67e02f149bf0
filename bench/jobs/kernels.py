"""The public kernels on synthetic input. Each function returns a call, and its non-zeros or steps."""

from functools import partial

import numpy as np

import linear_core as lc
from bench import synthetic
from bench.jobs.matrix import sgd_model
from bench.peers import expressions


def gradient(side, loss, classes, rows):
    X, y, w = _problem(classes, rows)
    return partial(getattr(lc.kernels if side == "ours" else expressions, f"{loss}_gradient"), X, y, w), X.nnz


def sgd_epoch(side, loss, classes, rows):
    """One pass in shuffled order, from zero weights."""
    X, y, w = _problem(classes, rows)
    if side == "ours":
        order = np.random.default_rng(0).permutation(rows)

        def epoch():
            w.fill(0)
            lc.kernels.sgd_epoch(X, y, w, loss, 0.5, 1e-5, order)

        return epoch, X.nnz
    return lambda: sgd_model(side, loss, rows).partial_fit(X, y, np.arange(classes)), X.nnz


def lattice(side, kernel, states, steps):
    tables = synthetic.lattice(steps, states)
    if side == "hmmlearn":
        return getattr(expressions.HmmLattice(*tables), kernel), steps
    return partial(getattr(lc.kernels if side == "ours" else expressions, kernel), *tables), steps


def _problem(classes, rows):
    X, y = synthetic.sparse_matrix(rows, classes)
    return X, y, synthetic.weights(X.shape[1], classes)
