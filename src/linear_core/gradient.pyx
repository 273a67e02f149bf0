"""The loss and its gradient over a run of rows, in one pass that also checks them."""

from libc.math cimport isfinite
from libc.stdint cimport int32_t

from linear_core.losses cimport SOFTMAX, log_softmax, margin_loss
from linear_core.rows cimport Matrix, Row, matrix_of, row_after, row_at, row_in_bounds, score_row, update_row

import numpy as np


def accumulate(
    rows, const int32_t[::1] classes, Py_ssize_t start, Py_ssize_t stop, int loss, Py_ssize_t n_outputs,
    const float[:, ::1] weights, float[:, ::1] gradient,
):
    """gradient += Σ ∇loss. Return Σ loss, or None if a row is out of bounds or a score is not finite."""
    cdef Matrix matrix = matrix_of(rows)
    cdef Py_ssize_t i, k, stride = gradient.shape[1]
    cdef float[:, ::1] scratch = np.zeros((2, stride), np.float32)
    cdef float* scores = &scratch[0, 0]
    cdef float* slopes = &scratch[1, 0]
    cdef float sign, descent
    cdef double total = 0
    cdef bint sound = True, changed
    cdef Row row
    with nogil:
        for i in range(start, stop):
            if not row_in_bounds(&matrix, i):
                sound = False
                break
            row = row_at(&matrix, i)
            for k in range(stride):
                scores[k] = 0
            score_row(&weights[0, 0], stride, row, row_after(&matrix, row), scores)
            for k in range(n_outputs):
                sound &= isfinite(scores[k]) != 0
            changed = loss == SOFTMAX
            if loss == SOFTMAX:
                log_softmax(scores, n_outputs, stride, slopes)
                slopes[classes[i]] -= 1
                total -= scores[classes[i]]
            else:
                for k in range(n_outputs):
                    sign = 1 if classes[i] == k + (n_outputs == 1) else -1
                    total += margin_loss(loss, sign * scores[k], &descent)
                    slopes[k] = -sign * descent
                    changed |= descent != 0
            if changed:
                update_row(&gradient[0, 0], stride, row, slopes)
    return total if sound else None
