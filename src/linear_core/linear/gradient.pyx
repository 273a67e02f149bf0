"""The loss and its gradient over a run of rows, which are checked on the way.

A vector of weights takes one pass. A table takes two, since it and its gradient would not share the cache.

The caller's weights are read where they lie, without padding. A row's last vector runs over into the next
feature's, which is harmless except at the end of the table.
"""

from libc.stdint cimport int32_t

from linear_core.linear.losses cimport HINGE, SOFTMAX, log_softmax, margin_loss
from linear_core.linear.rows cimport (
    Matrix, Row, all_finite, columns_needed, matrix_of, next_row, prefetch_entries, prefetch_weights,
    row_after, row_at, row_in_bounds, score_row, update_row,
)
from linear_core.linear.weights cimport ROWS_AHEAD, add_scores, add_to_wide_rows
from linear_core.simd.vector cimport (
    LANES, vec, vec_add, vec_if_less, vec_load, vec_max, vec_mul, vec_splat, vec_store, vec_sub, vec_sum,
)

import numpy as np


cdef inline void score_near_end(
    const float* weights, Py_ssize_t width, Py_ssize_t n_features, Row row, float* scores
) noexcept nogil:
    """Whole vectors for the runs of features that have room after them, and single floats for the rest."""
    cdef Py_ssize_t j, k, start = 0
    for j in range(row.count):
        if (n_features - 1 - row.features[j]) * width < LANES:
            add_scores(weights, width, row.features + start, row.values + start, j - start, scores)
            for k in range(width):
                scores[k] += row.values[j] * weights[row.features[j] * width + k]
            start = j + 1
    add_scores(weights, width, row.features + start, row.values + start, row.count - start, scores)


cdef inline float hinge_slopes(
    int loss, const float* signs, Py_ssize_t stride, const float* scores, float* slopes
) noexcept nogil:
    """`margin_loss` for either hinge, a vector at a time. Padding has the sign 0."""
    cdef vec zero = vec_splat(0), total = zero, sign, slack
    cdef Py_ssize_t k
    for k from 0 <= k < stride by LANES:
        sign = vec_load(signs + k)
        slack = vec_max(vec_sub(vec_mul(sign, sign), vec_mul(sign, vec_load(scores + k))), zero)
        if loss == HINGE:
            vec_store(slopes + k, vec_if_less(zero, slack, vec_sub(zero, sign), zero))
            total = vec_add(total, slack)
        else:
            vec_store(slopes + k, vec_mul(vec_mul(vec_splat(-2), sign), slack))
            total = vec_add(total, vec_mul(slack, slack))
    return vec_sum(total)


def accumulate_vector(
    rows, const int32_t[::1] classes, Py_ssize_t start, Py_ssize_t stop, int loss, const float[::1] weights,
    float[::1] gradient,
):
    """gradient += Σ ∇loss. Return Σ loss, or None if a row is out of bounds or a score is not finite."""
    cdef Matrix matrix = matrix_of(rows)
    cdef Row row, waiting = Row(NULL, NULL, 0, False)
    cdef float score, sign, descent, slope = 0
    cdef double total = 0
    cdef bint sound = True
    cdef Py_ssize_t i
    with nogil:
        for i in range(start, stop):
            if not row_in_bounds(&matrix, i):
                sound = False
                break
            row, score, sign = row_at(&matrix, i), 0, 2 * classes[i] - 1
            score_row(&weights[0], 1, row, row, row_after(&matrix, row), &score)
            sound &= all_finite(&score, 1)
            total += margin_loss(loss, sign * score, &descent)
            # Each row's update waits for the next row, so that it never waits for its own slope.
            if slope != 0:
                update_row(&gradient[0], 1, waiting, &slope)
            waiting, slope = row, -sign * descent
        update_row(&gradient[0], 1, waiting, &slope)
    return total if sound else None


def find_slopes(
    rows, const int32_t[::1] classes, Py_ssize_t start, Py_ssize_t stop, int loss,
    const float[:, ::1] weights, float[:, ::1] slopes,
):
    """Fill each row's slopes by its scores, padded to whole vectors. Return as `accumulate_vector` does."""
    cdef Matrix matrix = matrix_of(rows)
    cdef Py_ssize_t i, k, needed, width = weights.shape[1], stride = slopes.shape[1]
    cdef float[:, ::1] scratch = np.zeros((2, stride), np.float32)
    cdef float* scores = &scratch[0, 0]
    cdef float* signs = &scratch[1, 0]
    cdef double total = 0
    cdef bint sound = True
    cdef Row row
    with nogil:
        for k in range(width):
            signs[k] = -1
        for i in range(start, stop):
            needed = columns_needed(&matrix, i)
            if needed > matrix.n_columns:
                sound = False
                break
            row = row_at(&matrix, i)
            for k in range(stride):
                scores[k] = 0
            if (matrix.n_columns - needed) * width < stride - width:
                score_near_end(&weights[0, 0], width, matrix.n_columns, row, scores)
            else:
                score_row(&weights[0, 0], width, row, next_row(&matrix, i), row_after(&matrix, row), scores)
            sound &= all_finite(scores, width)
            for k in range(width, stride):
                scores[k] = 0
            if loss == SOFTMAX:
                log_softmax(scores, width, stride, &slopes[i, 0])
                slopes[i, classes[i]] -= 1
                total -= scores[classes[i]]
            else:
                signs[classes[i]] = 1
                total += hinge_slopes(loss, signs, stride, scores, &slopes[i, 0])
                signs[classes[i]] = -1
    return total if sound else None


def add_slopes(
    rows, Py_ssize_t start, Py_ssize_t stop, const float[:, ::1] slopes, Py_ssize_t width, float[::1] gradient
):
    """gradient[feature, width] += Xᵀ · slopes, for rows that `find_slopes` passed. LANES floats are spare."""
    cdef Matrix matrix = matrix_of(rows)
    cdef Py_ssize_t i
    cdef Row row
    with nogil:
        for i in range(start, stop):
            row = row_at(&matrix, i)
            prefetch_entries(row_after(&matrix, row), 0, row.count)
            add_to_wide_rows(
                &gradient[0], width, row.features, row.values, row.count, &slopes[i, 0], ROWS_AHEAD
            )
            prefetch_weights(&gradient[0], width, next_row(&matrix, i))


def is_finite(const float[::1] values not None):
    cdef bint finite = True
    if len(values):
        with nogil:
            finite = all_finite(&values[0], values.shape[0])
    return finite
