"""Σᵢ loss(xᵢ · W) and its gradient Xᵀ · R over a run of rows, which are checked on the way.

Row i of R, its residuals, is the gradient of its loss by its scores. A vector of weights takes one pass over
X. A table takes two, since it and its gradient would not both fit in the cache.

The caller's weights are read where they lie, without padding. A feature's last vector runs over into the
next feature's weights, which is harmless except at the end of the table.
"""

from libc.stdint cimport int32_t

from linear_core.linear.losses cimport HINGE, SOFTMAX, SQUARED_HINGE, margin_loss, softmax_loss
from linear_core.linear.rows cimport (
    Matrix, Row, columns_needed, matrix_of, next_row, prefetch_entries, prefetch_weights, row_after, row_at,
    row_in_bounds, score_row, update_row,
)
from linear_core.linear.weights cimport ROWS_AHEAD, add_scores, add_to_wide_rows
from linear_core.simd.vector cimport LANES, all_finite, dense_dot

import numpy as np


cdef inline void score_near_end(
    const float* weights, Py_ssize_t width, Py_ssize_t n_features, Row row, float* scores
) noexcept nogil:
    """Score a row with some of the last features, whose weights must be read one float at a time."""
    cdef Py_ssize_t j, k, start = 0
    for j in range(row.count):
        if (n_features - 1 - row.indices[j]) * width < LANES:
            add_scores(weights, width, row.indices + start, row.data + start, j - start, scores)
            for k in range(width):
                scores[k] += row.data[j] * weights[row.indices[j] * width + k]
            start = j + 1
    add_scores(weights, width, row.indices + start, row.data + start, row.count - start, scores)


cdef inline float one_vs_rest_loss(
    int loss, const float* signs, Py_ssize_t stride, float* scores, float* residuals
) noexcept nogil:
    """Padding has the sign 0, which cancels its loss and its residual. The scores are overwritten."""
    cdef float derivative
    cdef Py_ssize_t k
    for k in range(stride):
        scores[k] = signs[k] * margin_loss(loss, signs[k] * scores[k], &derivative)
        residuals[k] = signs[k] * derivative
    return dense_dot(signs, scores, stride)


def add_vector_gradient(
    tuple arrays, const int32_t[::1] classes, Py_ssize_t start, Py_ssize_t stop, int loss,
    const float[::1] weights, float[::1] gradient,
):
    """gradient += Σ ∇loss. Return Σ loss, or None if a row is out of bounds or a score is not finite."""
    cdef Matrix matrix = matrix_of(arrays)
    cdef Row row, previous = Row(NULL, NULL, 0, False)
    cdef float score, sign, derivative, residual = 0
    cdef double total = 0
    cdef bint valid = True
    cdef Py_ssize_t i
    with nogil:
        for i in range(start, stop):
            if not row_in_bounds(&matrix, i):
                valid = False
                break
            row, score, sign = row_at(&matrix, i), 0, 2 * classes[i] - 1
            score_row(&weights[0], 1, row, row, row_after(&matrix, row), &score)
            valid &= all_finite(&score, 1)
            total += margin_loss(loss, sign * score, &derivative)
            # The previous row is added now, so that the processor has work while this row's loss is computed.
            if residual != 0:
                update_row(&gradient[0], 1, previous, &residual)
            previous, residual = row, sign * derivative
        update_row(&gradient[0], 1, previous, &residual)
    return total if valid else None


def find_residuals(
    tuple arrays, const int32_t[::1] classes, Py_ssize_t start, Py_ssize_t stop, int loss,
    const float[:, ::1] weights, float[:, ::1] residuals,
):
    """Fill these rows of R, which is padded to whole vectors. Return as `add_vector_gradient` does."""
    cdef Matrix matrix = matrix_of(arrays)
    cdef Py_ssize_t i, k, needed, width = weights.shape[1], stride = residuals.shape[1]
    cdef float[:, ::1] scratch = np.zeros((2, stride), np.float32)
    cdef float* scores = &scratch[0, 0]
    cdef float* signs = &scratch[1, 0]
    cdef double total = 0
    cdef bint valid = True
    cdef Row row
    with nogil:
        for k in range(width):
            signs[k] = -1
        for i in range(start, stop):
            needed = columns_needed(&matrix, i)
            if needed > matrix.n_columns:
                valid = False
                break
            row = row_at(&matrix, i)
            for k in range(stride):
                scores[k] = 0
            if (matrix.n_columns - needed) * width < stride - width:
                score_near_end(&weights[0, 0], width, matrix.n_columns, row, scores)
            else:
                score_row(&weights[0, 0], width, row, next_row(&matrix, i), row_after(&matrix, row), scores)
            valid &= all_finite(scores, width)
            for k in range(width, stride):
                scores[k] = 0
            signs[classes[i]] = 1
            if loss == SOFTMAX:
                total += softmax_loss(scores, width, stride, classes[i], &residuals[i, 0])
            elif loss == HINGE:  # as a constant, so that the compiler can vectorise the loop
                total += one_vs_rest_loss(HINGE, signs, stride, scores, &residuals[i, 0])
            else:
                total += one_vs_rest_loss(SQUARED_HINGE, signs, stride, scores, &residuals[i, 0])
            signs[classes[i]] = -1
    return total if valid else None


def add_table_gradient(
    tuple arrays, Py_ssize_t start, Py_ssize_t stop, const float[:, ::1] residuals, Py_ssize_t width,
    float[::1] gradient,
):
    """gradient[feature, width] += Xᵀ · R, for rows that `find_residuals` passed. LANES floats are spare."""
    cdef Matrix matrix = matrix_of(arrays)
    cdef Py_ssize_t i
    cdef Row row
    with nogil:
        for i in range(start, stop):
            row = row_at(&matrix, i)
            prefetch_entries(row_after(&matrix, row), 0, row.count)
            add_to_wide_rows(
                &gradient[0], width, row.indices, row.data, row.count, &residuals[i, 0], ROWS_AHEAD
            )
            prefetch_weights(&gradient[0], width, next_row(&matrix, i))


def is_finite(const float[::1] values not None):
    cdef bint finite = True
    if len(values):
        with nogil:
            finite = all_finite(&values[0], values.shape[0])
    return finite
