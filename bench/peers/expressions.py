"""The kernels as NumPy and SciPy expressions, and hmmlearn's compiled lattice."""

import numpy as np
from hmmlearn import _hmmc
from scipy.special import expit


def logistic_gradient(X, y, w):
    scores = X @ w
    if w.ndim == 1:
        target = y.astype(np.float32)
        loss = np.logaddexp(0, scores * (1 - 2 * target)).sum()
        return loss, X.T @ (expit(scores) - target)
    rows = np.arange(len(y))
    scores -= scores.max(axis=1, keepdims=True)
    residual = np.exp(scores)
    total = residual.sum(axis=1, keepdims=True)
    loss = np.log(total).sum() - scores[rows, y].sum()
    residual /= total
    residual[rows, y] -= 1
    return loss, X.T @ residual


def hinge_gradient(X, y, w):
    positive = y == 1 if w.ndim == 1 else np.arange(w.shape[1]) == y[:, None]
    signs = np.where(positive, np.float32(1), np.float32(-1))
    slack = np.maximum(0, 1 - signs * (X @ w))
    return slack.sum(), X.T @ (-signs * (slack > 0))


def viterbi(emissions, transitions):
    pointers, best = np.empty(emissions.shape, np.intp), emissions[0]
    for step in range(1, len(emissions)):
        candidates = best[:, None] + transitions
        pointers[step], best = candidates.argmax(axis=0), candidates.max(axis=0) + emissions[step]
    path = [best.argmax()]
    for row in pointers[:0:-1]:
        path.append(row[path[-1]])
    return path[::-1], best.max()


def forward_backward(emissions, transitions):
    potentials, factors = np.exp(emissions), np.exp(transitions)
    forward, backward = potentials.copy(), np.ones_like(potentials)
    for step in range(1, len(emissions)):
        forward[step] *= forward[step - 1] @ factors / forward[step - 1].sum()
        later = potentials[-step] * backward[-step]
        backward[-step - 1] = factors @ later / later.sum()
    marginals = forward * backward
    return marginals / marginals.sum(axis=1, keepdims=True)


class HmmLattice:
    """hmmlearn's kernels, given the float64 tables that they take."""

    def __init__(self, emissions, transitions):
        start = np.ones(len(transitions))
        emissions = emissions.astype(np.float64)
        self.transitions = transitions.astype(np.float64)
        self.logarithmic = start, np.exp(self.transitions), emissions

    def viterbi(self):
        score, path = _hmmc.viterbi(*self.logarithmic)
        return path, score

    def forward_backward(self):
        """Return marginals by the scaled recursion, the faster of hmmlearn's two."""
        start, _, emissions = self.logarithmic
        tables = start, np.exp(self.transitions), np.exp(emissions)
        _, forward, scales = _hmmc.forward_scaling(*tables)
        marginals = forward * _hmmc.backward_scaling(*tables, scales)
        return marginals / marginals.sum(axis=1, keepdims=True)
