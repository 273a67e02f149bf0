"""The Newton direction under an L1 penalty, by coordinate descent (Friedman, Hastie & Tibshirani 2010).

It minimises  gradient · d + ½ dᵀ(XᵀHX + 1 - l1)d + l1 · ‖weights + d‖₁  over the active set of weights.
H has a block for each row i, the Hessian of its loss by its scores: diag(`diagonal[:, i]`), less u·uᵀ under
softmax, where u is `rank_one[:, i]`.
"""

cimport cython
from libc.math cimport copysign, fabs
from libc.stdint cimport int32_t, int64_t, uint64_t

from linear_core.linear.rows cimport ROW_OVERHEAD
from linear_core.support.shuffle cimport mix

import numpy as np


cdef enum:
    MOST_PASSES = 200

cdef double LEAST_GAIN = 0.005  # a pass that gains less than this share of all gains so far is the last


ctypedef struct Coordinate:
    int64_t index  # in the flat weights: column · outputs + output
    int64_t start  # of its column's entries
    int64_t stop
    double hessian  # its entry on the diagonal of XᵀHX, or -1 until that is computed


@cython.final
cdef class L1CD:
    """`trial` starts as a copy of `weights`, and ends as weights + d. `columns` is a `CscMatrix`."""

    cdef object owner
    cdef const int32_t[::1] indices
    cdef const float[::1] data
    cdef const double[::1] gradient, weights
    cdef const double[:, ::1] diagonal, rank_one
    cdef double[::1] trial
    cdef double[:, ::1] diagonal_xd  # diagonal ∘ Xd
    cdef double[::1] u_xd  # u · Xd, for each row
    cdef Coordinate* active
    cdef Py_ssize_t n_active, position
    cdef readonly Py_ssize_t passes
    cdef double l1, damping, gain, total_gain
    cdef uint64_t n_draws

    def __init__(
        self, columns, const Py_ssize_t[::1] active, const double[::1] gradient, const double[::1] weights,
        double[::1] trial, const double[:, ::1] diagonal, const double[:, ::1] rank_one, double l1,
        double damping,
    ):
        cdef const int64_t[::1] starts, stops
        cdef int64_t[::1] storage = np.empty(4 * len(active) + 1, np.int64)
        cdef Py_ssize_t i, column, n_outputs = diagonal.shape[0], n_rows = diagonal.shape[1]
        starts, stops, self.indices, self.data = columns
        self.owner, self.active, self.n_active = storage, <Coordinate*>&storage[0], len(active)
        self.gradient, self.weights, self.trial = gradient, weights, trial
        self.diagonal, self.rank_one, self.l1, self.damping = diagonal, rank_one, l1, damping
        self.diagonal_xd, self.u_xd = np.zeros((n_outputs, n_rows)), np.zeros(n_rows)
        for i in range(self.n_active):
            column = active[i] // n_outputs
            self.active[i] = Coordinate(active[i], starts[column], stops[column], -1)

    def advance(self, Py_ssize_t work):
        """Do about this much work, and return whether there is more."""
        cdef Py_ssize_t drawn
        cdef Coordinate* current
        with nogil:
            while work > 0 and self.n_active:
                # A new order for each pass: a fixed one is much slower on correlated columns.
                self.n_draws += 1
                drawn = self.position + mix(self.n_draws) % <uint64_t>(self.n_active - self.position)
                current = self.active + self.position
                current[0], self.active[drawn] = self.active[drawn], current[0]
                work -= current.stop - current.start + ROW_OVERHEAD
                if self.step(current):
                    self.position += 1
                else:
                    self.n_active -= 1
                    current[0] = self.active[self.n_active]
                if self.position == self.n_active:
                    self.end_pass()
        return self.n_active > 0

    cdef void end_pass(self) noexcept nogil:
        self.total_gain += self.gain
        self.passes += 1
        if self.passes == MOST_PASSES or not self.gain > LEAST_GAIN * self.total_gain:
            self.n_active = 0
        self.position, self.gain = 0, 0

    cdef bint step(self, Coordinate* at) noexcept nogil:
        """Minimise over one weight by soft thresholding. Return whether it stays in the active set."""
        cdef Py_ssize_t j, k = at.index % self.diagonal.shape[0], size = at.stop - at.start
        cdef const int32_t* rows = &self.indices[0] + at.start
        cdef const float* x = &self.data[0] + at.start
        cdef const double* diagonal = &self.diagonal[k, 0]
        cdef const double* u = &self.rank_one[k, 0] if self.rank_one is not None else <const double*>NULL
        cdef double* diagonal_xd = &self.diagonal_xd[k, 0]
        cdef double* u_xd = &self.u_xd[0]
        cdef double old = self.trial[at.index], gradient = self.gradient[at.index], odd = 0, total = 0
        if at.hessian < 0:
            for j in range(size):
                total += (diagonal[rows[j]] - (u[rows[j]] * u[rows[j]] if u != NULL else 0)) * x[j] * x[j]
            at.hessian = max(total, 0)
        if u != NULL:
            for j in range(size):
                gradient += x[j] * (diagonal_xd[rows[j]] - u[rows[j]] * u_xd[rows[j]])
        else:
            for j from 0 <= j < size - 1 by 2:  # two sums hide the latency of addition
                gradient += x[j] * diagonal_xd[rows[j]]
                odd += x[j + 1] * diagonal_xd[rows[j + 1]]
            gradient += odd + (x[size - 1] * diagonal_xd[rows[size - 1]] if size % 2 else 0)
        # Without damping, a pure L1 penalty on a flat loss would give an infinite step.
        cdef double ridge = 1 - self.l1 + self.damping * (at.hessian + self.l1)
        cdef double hessian = at.hessian + ridge
        gradient += ridge * (old - self.weights[at.index])
        cdef double z = hessian * old - gradient
        cdef double updated = copysign(max(fabs(z) - self.l1, 0), z) / hessian, change = updated - old
        if change == 0:
            return old != 0 or fabs(gradient) > 0.9 * self.l1
        self.trial[at.index] = updated
        self.gain += hessian * change * change
        for j in range(size):
            diagonal_xd[rows[j]] += change * x[j] * diagonal[rows[j]]
        if u != NULL:
            for j in range(size):
                u_xd[rows[j]] += change * x[j] * u[rows[j]]
        return True
