"""Passes over feature rows and over the weights of a chain model, laid out as in `taggers.form.ChainForm`."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from linear_core.sequence.feature_rows cimport Rows, add_run_scores, row_rate, rows_of
from linear_core.sequence.tag_rows cimport largest
from linear_core.simd.vector cimport (
    LANES, vec, vec_fma, vec_load, vec_max, vec_min, vec_mul, vec_splat, vec_store, vec_sub,
)


cpdef enum Limit:
    MOST_REPLICAS = 4


def score_rows(const float[:, ::1] weights not None, feature_rows):
    """Σ value · weights[feature] for each row."""
    cdef Rows rows = rows_of(feature_rows)
    cdef Py_ssize_t width = weights.shape[1], count = len(feature_rows.starts) - 1
    result = np.zeros((count, width), np.float32)
    cdef float[:, ::1] scores = result
    if weights.shape[0] and count:
        with nogil:
            add_run_scores(&rows, 0, count, count, &weights[0, 0], width, &scores[0, 0])
    return result


def count_features(const int32_t[::1] features not None, int64_t[::1] counts not None):
    """Add each occurrence to `counts`."""
    cdef Py_ssize_t j
    with nogil:
        for j in range(features.shape[0]):
            counts[features[j]] += 1


def renumber(
    int64_t[::1] starts not None, int32_t[::1] features not None, float[::1] values,
    const int32_t[::1] numbers not None,
):
    """Give each feature its new number in place, and close the gaps where that is -1."""
    cdef Py_ssize_t row, j, begin = 0, kept = 0
    cdef int32_t number
    with nogil:
        for row in range(1, starts.shape[0]):
            for j in range(begin, starts[row]):
                features[kept] = number = numbers[features[j]]
                if values is not None:
                    values[kept] = values[j]
                kept += number >= 0
            begin, starts[row] = starts[row], kept


def largest_magnitudes(const float[:, ::1] weights not None):
    """max |w| of each row."""
    result = np.empty(weights.shape[0], np.float32)
    cdef float[::1] magnitudes = result
    cdef Py_ssize_t row, k
    cdef float lanes[LANES]
    cdef vec w, top
    with nogil:
        for row in range(weights.shape[0]):
            top = vec_splat(0)
            for k from 0 <= k < weights.shape[1] by LANES:
                w = vec_load(&weights[row, k])
                top = vec_max(top, vec_max(w, vec_sub(vec_splat(0), w)))
            vec_store(lanes, top)
            magnitudes[row] = largest(lanes, LANES)
    return result


cdef inline vec shrunk(vec w, vec threshold, vec decay) noexcept nogil:
    return vec_mul(vec_sub(w, vec_max(vec_min(w, threshold), vec_sub(vec_splat(0), threshold))), decay)


def merge_replicas(list replicas not None, list curvatures not None, float[::1] before not None):
    """Make the replicas' rows equal: their mean, weighted by the gradient that each has seen since the
    curvature was `before`. So a row that one replica alone has changed keeps that change."""
    cdef float* weights[MOST_REPLICAS]
    cdef float* curvature[MOST_REPLICAS]
    cdef float shares[MOST_REPLICAS]
    cdef float[:, ::1] table
    cdef float[::1] column
    cdef Py_ssize_t row, i, k, count = len(replicas), stride = replicas[0].shape[1]
    cdef float seen
    cdef vec w
    for i in range(count):
        table, column = replicas[i], curvatures[i]
        weights[i], curvature[i] = &table[0, 0], &column[0]
    with nogil:
        for row in range(before.shape[0]):
            seen = 0
            for i in range(count):
                shares[i] = curvature[i][row] - before[row]
                seen += shares[i]
            if seen == 0:
                shares[0] = 1
            before[row] += seen
            for i in range(count):
                shares[i] /= seen or 1
                curvature[i][row] = before[row]
            for k from row * stride <= k < (row + 1) * stride by LANES:
                w = vec_splat(0)
                for i in range(count):
                    w = vec_fma(vec_load(weights[i] + k), vec_splat(shares[i]), w)
                for i in range(count):
                    vec_store(weights[i] + k, w)


def penalise(
    float[:, ::1] weights not None, const float[::1] curvature not None, const float[::1] shares not None,
    float l2, float l1,
):
    """A proximal step on share · (½·l2·w² + l1·|w|), each row at its own rate (Duchi et al. 2011)."""
    cdef Py_ssize_t row, k
    cdef float rate
    cdef vec threshold, decay
    with nogil:
        for row in range(weights.shape[0]):
            if shares[row] != 0 and curvature[row] != 0:
                rate = shares[row] * row_rate(curvature[row])
                threshold, decay = vec_splat(rate * l1), vec_splat(1 / (1 + rate * l2))
                for k from 0 <= k < weights.shape[1] by LANES:
                    vec_store(&weights[row, k], shrunk(vec_load(&weights[row, k]), threshold, decay))
