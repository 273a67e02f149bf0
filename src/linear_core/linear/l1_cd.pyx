"""Coordinate descent on a quadratic model with an L1 penalty (Friedman, Hastie & Tibshirani 2010)."""

from libc.math cimport copysign, fabs
from libc.stdint cimport int32_t, int64_t, uint64_t

from linear_core.linear.rows cimport ROW_OVERHEAD, Matrix, Row, matrix_of, row_at
from linear_core.support.shuffle cimport mix

import numpy as np


cdef enum:
    MOST_PASSES = 200


def count_columns(rows, Py_ssize_t start, Py_ssize_t stop, int64_t[::1] counts):
    cdef Matrix matrix = matrix_of(rows)
    cdef Py_ssize_t i, j
    cdef Row row
    with nogil:
        for i in range(start, stop):
            row = row_at(&matrix, i)
            for j in range(row.count):
                counts[row.features[j]] += 1


def fill_columns(
    rows, Py_ssize_t start, Py_ssize_t stop, int64_t[::1] ends, int32_t[::1] members, float[::1] values
):
    """Write each entry at its column's end, which then moves on."""
    cdef Matrix matrix = matrix_of(rows)
    cdef Py_ssize_t i, j
    cdef int64_t place
    cdef Row row
    with nogil:
        for i in range(start, stop):
            row = row_at(&matrix, i)
            for j in range(row.count):
                place = ends[row.features[j]]
                ends[row.features[j]] = place + 1
                members[place], values[place] = <int32_t>i, row.values[j]


ctypedef struct Coordinate:
    int64_t cell  # column · outputs + output
    int64_t first
    int64_t stop
    double curvature  # below 0 until it is known


cdef class Sweeper:
    """Moves the `free` cells of `trial` from `weights` to near the least of

        gradient · d + ½ dᵀ(XᵀHX + 1 - l1)d + l1 · ‖weights + d‖₁,  where d = trial - weights.

    Row i's H is diag(`bends[:, i]`), less u·uᵀ for its column u of `coupling`, if that is given.
    """

    cdef object owners
    cdef const int32_t[::1] members
    cdef const float[::1] values
    cdef const double[::1] gradient, weights
    cdef const double[:, ::1] bends, coupling
    cdef double[::1] trial, shared
    cdef double[:, ::1] bent  # bends · Xd
    cdef Coordinate* waiting
    cdef Py_ssize_t count, position
    cdef readonly Py_ssize_t passes
    cdef double l1, damping, accuracy, gain, total_gain
    cdef uint64_t noise

    def __init__(
        self, columns, const Py_ssize_t[::1] free, gradient, weights, trial, bends, coupling, double l1,
        double damping, double accuracy,
    ):
        cdef const int64_t[::1] firsts = columns.firsts, stops = columns.stops
        cdef int64_t[::1] storage = np.empty(4 * len(free) + 1, np.int64)
        cdef Py_ssize_t i, column
        self.owners, self.waiting, self.count = storage, <Coordinate*>&storage[0], len(free)
        self.members, self.values = columns.members, columns.values
        self.gradient, self.weights, self.trial = gradient, weights, trial
        self.bends, self.coupling = bends, coupling
        self.bent, self.shared = np.zeros(bends.shape), np.zeros(bends.shape[1])
        self.l1, self.damping, self.accuracy = l1, damping, accuracy
        for i in range(self.count):
            column = free[i] // self.bends.shape[0]
            self.waiting[i] = Coordinate(free[i], firsts[column], stops[column], -1)

    def advance(self, Py_ssize_t work):
        """Do about this much work, and return whether there is more."""
        cdef Py_ssize_t other
        cdef Coordinate* current
        with nogil:
            while work > 0 and self.count:
                # A new order for each pass: a fixed one is much slower on correlated columns.
                self.noise += 1
                other = self.position + mix(self.noise) % <uint64_t>(self.count - self.position)
                current = self.waiting + self.position
                current[0], self.waiting[other] = self.waiting[other], current[0]
                work -= current.stop - current.first + ROW_OVERHEAD
                if self.improve(current):
                    self.position += 1
                else:
                    self.count -= 1
                    current[0] = self.waiting[self.count]
                if self.position == self.count:
                    self.end_pass()
        return self.count > 0

    cdef void end_pass(self) noexcept nogil:
        self.total_gain += self.gain
        self.passes += 1
        if self.passes == MOST_PASSES or not self.gain > self.accuracy * self.total_gain:
            self.count = 0
        self.position, self.gain = 0, 0

    cdef bint improve(self, Coordinate* at) noexcept nogil:
        """Return whether the cell is worth another visit."""
        cdef Py_ssize_t k = at.cell % self.bends.shape[0]
        cdef const int32_t* rows = &self.members[0] + at.first
        cdef const float* x = &self.values[0] + at.first
        cdef const double* bends = &self.bends[k, 0]
        cdef const double* u = &self.coupling[k, 0] if self.coupling is not None else <const double*>NULL
        cdef double* bent = &self.bent[k, 0]
        cdef double* shared = &self.shared[0]
        cdef Py_ssize_t j, size = at.stop - at.first
        cdef double before = self.trial[at.cell], slope = self.gradient[at.cell], other = 0, total = 0
        if at.curvature < 0:
            for j in range(size):
                total += (bends[rows[j]] - (u[rows[j]] * u[rows[j]] if u != NULL else 0)) * x[j] * x[j]
            at.curvature = max(total, 0)
        if u != NULL:
            for j in range(size):
                slope += x[j] * (bent[rows[j]] - u[rows[j]] * shared[rows[j]])
        else:
            for j from 0 <= j < size - 1 by 2:
                slope += x[j] * bent[rows[j]]
                other += x[j + 1] * bent[rows[j + 1]]
            slope += other + (x[size - 1] * bent[rows[size - 1]] if size % 2 else 0)
        # Where L1 is all the penalty and the loss is flat, the step would have no end without damping.
        cdef double ridge = 1 - self.l1 + self.damping * (at.curvature + self.l1)
        cdef double curvature = at.curvature + ridge
        slope += ridge * (before - self.weights[at.cell])
        cdef double pull = curvature * before - slope
        cdef double after = copysign(max(fabs(pull) - self.l1, 0), pull) / curvature, step = after - before
        if step == 0:
            return before != 0 or fabs(slope) > 0.9 * self.l1
        self.trial[at.cell] = after
        self.gain += curvature * step * step
        for j in range(size):
            bent[rows[j]] += step * x[j] * bends[rows[j]]
        if u != NULL:
            for j in range(size):
                shared[rows[j]] += step * x[j] * u[rows[j]]
        return True
