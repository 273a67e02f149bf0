"""Weighted sums of rows by class, as a float64 CSR matrix [class, feature] with ascending features."""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from linear_core.linear.rows cimport Matrix, Row, matrix_of, row_at, row_work
from linear_core.simd.vector cimport LANES, prefetch

import numpy as np


cdef inline void add_scaled_row(double* sums, Row x, double cost, Row upcoming) noexcept nogil:
    """sums += cost · x, which names no column twice. With a plain loop, a whole fit takes 10% longer."""
    cdef double batch[LANES]  # read before any is written, so that their cache misses overlap
    cdef Py_ssize_t j, k
    for j from 0 <= j <= x.count - LANES by LANES:
        prefetch(upcoming.data + j)
        prefetch(upcoming.indices + j)
        for k in range(LANES):
            batch[k] = sums[x.indices[j + k]] + cost * x.data[j + k]
        for k in range(LANES):
            sums[x.indices[j + k]] = batch[k]
    for j in range(x.count - x.count % LANES, x.count):
        sums[x.indices[j]] += cost * x.data[j]


@cython.final
cdef class ClassCounter:
    """Writes the `old` counts plus the rows into `new`, whose arrays have room for them and one entry more.

    Class k has the rows `members[bounds[k]:bounds[k + 1]]`. One class at a time is summed in a dense array.
    """

    cdef tuple arrays
    cdef Matrix matrix
    cdef const double[::1] costs, old_data
    cdef const int32_t[::1] members, old_indices
    cdef const int64_t[::1] bounds, old_indptr
    cdef double[::1] sums, data
    cdef int32_t[::1] indices
    cdef int64_t[::1] indptr
    cdef Py_ssize_t k, position  # the current class, and its next row in `members`

    def __init__(self, tuple arrays, costs, members, bounds, tuple old, tuple new):
        self.arrays, self.matrix = arrays, matrix_of(arrays)
        self.costs, self.members, self.bounds = costs, members, bounds
        self.old_indptr, self.old_indices, self.old_data = old
        self.indptr, self.indices, self.data = new
        self.sums = np.full(self.matrix.n_columns, 0.0)  # np.zeros' pages would fault twice: read, then write

    def advance(self, Py_ssize_t work):
        """Do about this much work, and return whether there is more."""
        cdef Py_ssize_t n_classes = self.bounds.shape[0] - 1
        with nogil:
            while work > 0 and self.k < n_classes:
                if self.bounds[self.k] == self.bounds[self.k + 1]:
                    work -= self.copy_class()
                elif self.position < self.bounds[self.k + 1]:
                    work -= self.add_row()
                else:
                    work -= self.write_class()
        return self.k < n_classes

    # Each of these returns its work.

    cdef Py_ssize_t copy_class(self) noexcept nogil:
        cdef int64_t source = self.old_indptr[self.k], target = self.indptr[self.k]
        cdef int64_t count = self.old_indptr[self.k + 1] - source
        if count:
            memcpy(&self.indices[target], &self.old_indices[source], count * sizeof(int32_t))
            memcpy(&self.data[target], &self.old_data[source], count * sizeof(double))
        self.k += 1
        self.indptr[self.k] = target + count
        return count

    cdef Py_ssize_t add_row(self) noexcept nogil:
        cdef Py_ssize_t j, i = self.members[self.position], last = self.members.shape[0] - 1
        cdef Row x = row_at(&self.matrix, i)
        cdef double* sums = &self.sums[0]
        cdef double cost = self.costs[i]
        if self.position == self.bounds[self.k]:
            for j in range(self.old_indptr[self.k], self.old_indptr[self.k + 1]):
                sums[self.old_indices[j]] = self.old_data[j]
        self.position += 1
        if cost != 0:
            add_scaled_row(sums, x, cost, row_at(&self.matrix, self.members[min(self.position, last)]))
        return row_work(x, 1)

    cdef Py_ssize_t write_class(self) noexcept nogil:
        cdef double* sums = &self.sums[0]
        cdef int32_t* indices = &self.indices[self.indptr[self.k]]
        cdef double* data = &self.data[self.indptr[self.k]]
        cdef Py_ssize_t j, count = 0
        for j in range(self.matrix.n_columns):
            indices[count] = <int32_t>j
            count += (<int64_t*>sums)[j] != 0  # as bits, which are quicker to compare
        for j in range(count):
            data[j] = sums[indices[j]]
            sums[indices[j]] = 0
        self.k += 1
        self.indptr[self.k] = self.indptr[self.k - 1] + count
        return self.matrix.n_columns
