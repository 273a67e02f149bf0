"""Sums of rows by class, as a CSR matrix [class, feature] with ascending features, and their log odds."""

from libc.math cimport exp, log
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from linear_core.linear.rows cimport Matrix, Row, matrix_of, row_at, row_work
from linear_core.simd.vector cimport LANES, prefetch

import numpy as np


cdef enum:
    RUN = 16  # features

cdef double LEAST_RATIO = 1e-30


cdef inline void add_to_total(double* total, Row row, Row upcoming, double cost) noexcept nogil:
    # Reading a batch before writing it lets the cache misses overlap. No column comes twice in a row.
    cdef double sums[LANES]
    cdef Py_ssize_t j, k
    for j from 0 <= j <= row.count - LANES by LANES:
        prefetch(upcoming.data + j)
        prefetch(upcoming.indices + j)
        for k in range(LANES):
            sums[k] = total[row.indices[j + k]] + cost * row.data[j + k]
        for k in range(LANES):
            total[row.indices[j + k]] = sums[k]
    for j in range(row.count - row.count % LANES, row.count):
        total[row.indices[j]] += cost * row.data[j]


cdef class Counter:
    """Writes `earlier` plus the rows into `counts`, whose arrays have room for them and one entry more.

    Class k has the rows `members[bounds[k]:bounds[k + 1]]`. One class at a time is summed in dense form.
    """

    cdef object owner
    cdef Matrix matrix
    cdef const double[::1] costs, earlier_values
    cdef const int32_t[::1] members, earlier_features
    cdef const int64_t[::1] bounds, earlier_starts
    cdef double[::1] sums, values
    cdef int32_t[::1] features
    cdef int64_t[::1] starts
    cdef Py_ssize_t k, position

    def __init__(self, rows, costs, members, bounds, earlier, counts):
        self.owner, self.matrix = rows, matrix_of(rows.arrays)
        self.costs, self.members, self.bounds = costs, members, bounds
        self.earlier_starts, self.earlier_features = earlier.starts, earlier.features
        self.earlier_values = earlier.values
        self.starts, self.features, self.values = counts.starts, counts.features, counts.values
        self.sums = np.full(rows.n_columns, 0.0)  # a fresh page that is read before written faults twice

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
                    work -= self.close_class()
        return self.k < n_classes

    cdef Py_ssize_t copy_class(self) noexcept nogil:
        cdef int64_t source = self.earlier_starts[self.k], target = self.starts[self.k]
        cdef int64_t count = self.earlier_starts[self.k + 1] - source
        if count:
            memcpy(&self.features[target], &self.earlier_features[source], count * sizeof(int32_t))
            memcpy(&self.values[target], &self.earlier_values[source], count * sizeof(double))
        self.k += 1
        self.starts[self.k] = target + count
        return count

    cdef Py_ssize_t add_row(self) noexcept nogil:
        cdef Py_ssize_t i = self.members[self.position]
        cdef Py_ssize_t upcoming = self.members[min(self.position + 1, self.members.shape[0] - 1)]
        cdef double* sums = &self.sums[0]
        cdef int64_t entry
        if self.position == self.bounds[self.k]:
            for entry in range(self.earlier_starts[self.k], self.earlier_starts[self.k + 1]):
                sums[self.earlier_features[entry]] = self.earlier_values[entry]
        if self.costs[i] != 0:
            add_to_total(sums, row_at(&self.matrix, i), row_at(&self.matrix, upcoming), self.costs[i])
        self.position += 1
        return row_work(row_at(&self.matrix, i), 1)

    cdef Py_ssize_t close_class(self) noexcept nogil:
        cdef int64_t* bits = <int64_t*>&self.sums[0]
        cdef int32_t* features = &self.features[self.starts[self.k]]
        cdef double* values = &self.values[self.starts[self.k]]
        cdef Py_ssize_t first, stop, j, count = 0, n_features = self.matrix.n_columns
        cdef int64_t found
        for first from 0 <= first < n_features by RUN:
            stop, found = min(first + RUN, n_features), 0
            for j in range(first, stop):
                found |= bits[j]
            for j in range(first, stop if found else first):  # with many classes, most runs are empty
                features[count] = <int32_t>j
                count += bits[j] != 0
        for j in range(count):
            values[j] = self.sums[features[j]]
            self.sums[features[j]] = 0
        self.starts[self.k + 1] = self.starts[self.k] + count
        self.k += 1
        return n_features


cdef class Folder:
    """Writes Naive Bayes' weights, a run of features at a time. Class k's log odds at a count of 0 are given.

    A count c, times its class's factor, multiplies the odds by (c + alpha) / alpha. With `trials`, they are
    also divided by the complement's share, (trials[k] - c + alpha) / (trials[k] + alpha).
    """

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] features
    cdef const double[::1] values, factors, trials, unseen
    cdef double[::1] gains, means, known, centred, complements
    cdef double[:, ::1] pair
    cdef int64_t[::1] cursors, earlier
    cdef double alpha

    def __init__(self, counts, factors, double alpha, trials, unseen, complements, Py_ssize_t width):
        """The logarithms of each class's shares are added to `complements`. No run is above `width`."""
        self.starts, self.features, self.values = counts.starts, counts.features, counts.values
        self.factors, self.alpha, self.trials, self.unseen = factors, alpha, trials, unseen
        known = (factors > 0).astype(np.float64)
        self.known, self.centred = known, known * (unseen - known @ unseen / known.sum())
        self.gains, self.means, self.pair = np.empty(width * len(known)), np.empty(width), np.ones((2, width))
        self.cursors, self.earlier, self.complements = counts.starts.copy(), counts.starts.copy(), complements

    def write_ratios(self, Py_ssize_t first, float[::1] ratios):
        """For two classes, the second's odds over the first's. NumPy's logarithm of these is quickest."""
        cdef double scale = exp(self.unseen[1] - self.unseen[0]), least = LEAST_RATIO, most = 1 / least, ratio
        cdef double* below = &self.pair[0, 0]
        cdef double* above = &self.pair[1, 0]
        cdef Py_ssize_t j, k
        with nogil:
            for k in range(2):
                for j in range(self.find_gains(k, first + ratios.shape[0], &self.gains[0])):
                    self.pair[k, self.features[self.earlier[k] + j] - first] = self.gains[j]
            for j in range(ratios.shape[0]):
                ratio = scale * (above[j] / below[j])
                ratios[j] = <float>min(max(ratio, least), most)
                above[j] = below[j] = 1

    def write_centred(self, Py_ssize_t first, float[:, ::1] weights):
        """Each class's log odds less the mean, over those whose factor is above 0. The others get 0."""
        cdef double* gain = &self.gains[0]
        cdef double* means = &self.means[0]
        cdef const double* known = &self.known[0]
        cdef const double* centred = &self.centred[0]
        cdef Py_ssize_t j, k, count = weights.shape[0], n_classes = self.known.shape[0]
        cdef double share = 1 / np.sum(self.known)
        cdef int64_t entry
        with nogil:
            self.means[:] = 0
            for k in range(n_classes):
                self.find_gains(k, first + count, gain)
                for entry in range(self.earlier[k], self.cursors[k]):
                    gain[0] = log(gain[0])
                    means[self.features[entry] - first] += share * gain[0]
                    gain += 1
            for j in range(count):
                for k in range(n_classes):
                    weights[j, k] = <float>(centred[k] - known[k] * means[j])
            gain = &self.gains[0]
            for k in range(n_classes):
                for entry in range(self.earlier[k], self.cursors[k]):
                    j = self.features[entry] - first
                    weights[j, k] = <float>(centred[k] + known[k] * (gain[0] - means[j]))
                    gain += 1

    cdef Py_ssize_t find_gains(self, Py_ssize_t k, Py_ssize_t stop, double* gains) noexcept nogil:
        """What class k's next counts, up to feature `stop`, multiply its odds by. Return how many."""
        cdef int64_t start = self.cursors[k], entry = start, end = self.starts[k + 1]
        cdef double alpha = self.alpha, factor = self.factors[k]
        cdef double trials = 0 if self.trials is None else self.trials[k]
        cdef double per_alpha = 1 / alpha, per_trial = 1 / (trials + alpha), product = 1, count, gain, share
        while entry < end and self.features[entry] < stop:
            count = factor * self.values[entry]
            gain = 1 + count * per_alpha
            if trials:
                share = (max(trials - count, 0) + alpha) * per_trial
                gain /= share
                product *= share
                if product < LEAST_RATIO:
                    self.complements[k] += log(product)
                    product = 1
            gains[entry - start] = gain
            entry += 1
        self.complements[k] += log(product)
        self.earlier[k], self.cursors[k] = start, entry
        return entry - start
