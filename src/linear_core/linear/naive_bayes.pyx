"""Naive Bayes' weights from sparse counts c[class, feature], smoothed by α (McCallum & Nigam 1998).

Multinomial:  weight = log θ,            θ = (c + α) / (the class's total count + α · features)
Bernoulli:    weight = log θ / (1 - θ),  θ = (c + α) / (the class's rows + 2α)

Either is `unseen[class]`, the weight at c = 0, plus the logarithm of a gain that is 1 at c = 0. So only the
counts that are not 0 need a logarithm.
"""

cimport cython
from libc.math cimport exp, log
from libc.stdint cimport int32_t, int64_t

import numpy as np


cdef double TINY = 1e-30


@cython.final
cdef class LogOdds:
    """Writes the weights of successive runs of features, none longer than `width`.

    Counts are multiplied by their class's factor. `trials` has each class's rows for the Bernoulli model, and
    is None for the multinomial. `log_absent` is each class's Σ log(1 - θ) if all its counts were 0, and is
    corrected as they are read.
    """

    cdef const int64_t[::1] indptr
    cdef const int32_t[::1] indices
    cdef const double[::1] counts, factors, trials, unseen
    cdef double[::1] gains, means, has_rows, centred_unseen, log_absent
    cdef double[:, ::1] dense_gains
    cdef int64_t[::1] starts, stops  # of each class's entries in the current run
    cdef double alpha

    def __init__(self, tuple counts, factors, double alpha, trials, unseen, log_absent, Py_ssize_t width):
        self.indptr, self.indices, self.counts = counts
        self.factors, self.alpha, self.trials, self.unseen = factors, alpha, trials, unseen
        self.has_rows = has_rows = (factors > 0).astype(np.float64)
        self.centred_unseen = has_rows * (unseen - has_rows @ unseen / has_rows.sum())
        self.gains, self.means = np.empty(width * len(factors)), np.empty(width)
        self.dense_gains, self.log_absent = np.ones((2, width)), log_absent
        self.starts, self.stops = np.array(self.indptr), np.array(self.indptr)

    cdef Py_ssize_t find_gains(self, Py_ssize_t k, Py_ssize_t stop, double* gains) noexcept nogil:
        """The gains of class k's next counts, up to feature `stop`. Return how many there are."""
        cdef int64_t start = self.stops[k], entry = start, end = self.indptr[k + 1]
        cdef double alpha = self.alpha, factor = self.factors[k]
        cdef double trials = 0 if self.trials is None else self.trials[k]
        cdef double per_alpha = 1 / alpha, per_trial = 1 / (trials + alpha), product = 1, count, gain, absent
        while entry < end and self.indices[entry] < stop:
            count = factor * self.counts[entry]
            gain = 1 + count * per_alpha  # θ over its value at c = 0
            if trials:
                absent = (max(trials - count, 0) + alpha) * per_trial  # 1 - θ over its value at c = 0
                gain /= absent
                product *= absent
                if product < TINY:
                    self.log_absent[k] += log(product)
                    product = 1
            gains[entry - start] = gain
            entry += 1
        self.log_absent[k] += log(product)
        self.starts[k], self.stops[k] = start, entry
        return entry - start

    def write_ratios(self, Py_ssize_t first, float[::1] ratios):
        """For two classes, exp(weight[1] - weight[0]). NumPy then takes the logarithms, in vectors."""
        cdef double scale = exp(self.unseen[1] - self.unseen[0]), least = TINY, most = 1 / least, ratio
        cdef double* below = &self.dense_gains[0, 0]
        cdef double* above = &self.dense_gains[1, 0]
        cdef Py_ssize_t j, k
        with nogil:
            for k in range(2):
                for j in range(self.find_gains(k, first + ratios.shape[0], &self.gains[0])):
                    self.dense_gains[k, self.indices[self.starts[k] + j] - first] = self.gains[j]
            for j in range(ratios.shape[0]):
                ratio = scale * (above[j] / below[j])
                ratios[j] = <float>min(max(ratio, least), most)
                above[j] = below[j] = 1

    def write_centred(self, Py_ssize_t first, float[:, ::1] weights):
        """Each class's weight less the mean of all. A class whose factor is 0 is left out, and gets 0."""
        cdef double* gain = &self.gains[0]
        cdef double* means = &self.means[0]
        cdef const double* has_rows = &self.has_rows[0]
        cdef const double* unseen = &self.centred_unseen[0]
        cdef Py_ssize_t j, k, count = weights.shape[0], n_classes = self.has_rows.shape[0]
        cdef double per_class = 1 / np.sum(self.has_rows)
        cdef int64_t entry
        with nogil:
            self.means[:] = 0
            for k in range(n_classes):
                self.find_gains(k, first + count, gain)
                for entry in range(self.starts[k], self.stops[k]):
                    gain[0] = log(gain[0])
                    means[self.indices[entry] - first] += per_class * gain[0]
                    gain += 1
            # Every weight as if its count were 0, and then those whose count is not.
            for j in range(count):
                for k in range(n_classes):
                    weights[j, k] = <float>(unseen[k] - has_rows[k] * means[j])
            gain = &self.gains[0]
            for k in range(n_classes):
                for entry in range(self.starts[k], self.stops[k]):
                    j = self.indices[entry] - first
                    weights[j, k] = <float>(unseen[k] + has_rows[k] * (gain[0] - means[j]))
                    gain += 1
