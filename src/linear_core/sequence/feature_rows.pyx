"""Passes over the tokens' rows of features, and over the features' rows of weights."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from linear_core.sequence.emissions cimport add_run_scores
from linear_core.simd.vector cimport LANES, vec, vec_largest, vec_load, vec_max, vec_splat, vec_sub
from linear_core.support.csr cimport Csr, csr_of


def score_rows(
    const float[:, ::1] weights not None, const int64_t[::1] indptr not None,
    const int32_t[::1] indices not None, const float[::1] data,
):
    """Σ value · weights[feature] for each row."""
    cdef Csr rows = csr_of(indptr, indices, data)
    cdef Py_ssize_t width = weights.shape[1], count = len(indptr) - 1
    result = np.zeros((count, width), np.float32)
    cdef float[:, ::1] scores = result
    if weights.shape[0] and count:
        with nogil:
            add_run_scores(&rows, 0, count, count, &weights[0, 0], width, &scores[0, 0])
    return result


def count_features(const int32_t[::1] indices not None, int64_t[::1] counts not None):
    """Add each occurrence to `counts`."""
    cdef Py_ssize_t j
    with nogil:
        for j in range(indices.shape[0]):
            counts[indices[j]] += 1


def renumber(
    int64_t[::1] indptr not None, int32_t[::1] indices not None, float[::1] data,
    const int32_t[::1] numbers not None,
):
    """Give each feature its new number in place, and close the gaps where that is -1."""
    cdef Py_ssize_t row, j, begin = 0, kept = 0
    cdef int32_t number
    with nogil:
        for row in range(1, indptr.shape[0]):
            for j in range(begin, indptr[row]):
                indices[kept] = number = numbers[indices[j]]
                if data is not None:
                    data[kept] = data[j]
                kept += number >= 0
            begin, indptr[row] = indptr[row], kept


def largest_magnitudes(const float[:, ::1] weights not None):
    """max |w| of each row."""
    result = np.empty(weights.shape[0], np.float32)
    cdef float[::1] magnitudes = result
    cdef Py_ssize_t row, k
    cdef vec w, top
    with nogil:
        for row in range(weights.shape[0]):
            top = vec_splat(0)
            for k from 0 <= k < weights.shape[1] by LANES:
                w = vec_load(&weights[row, k])
                top = vec_max(top, vec_max(w, vec_sub(vec_splat(0), w)))
            magnitudes[row] = vec_largest(top)
    return result
