"""Scores to float64 probabilities: σ(scale · score + shift), or softmax(scale · scores)."""

import numpy as np

from libc.math cimport exp, fabs

from linear_core.borrowed cimport Reals, data_of, is_plain
from linear_core.interrupts cimport check_signals
from linear_core.vector cimport (
    LANES, lowest_bit, vec, vec_equal_bits, vec_exp, vec_if_less, vec_largest, vec_load, vec_max, vec_min,
    vec_splat, vec_store,
)


cdef enum:
    UNCHECKED = 1 << 21  # probabilities between two looks at Ctrl-C

cdef object empty = np.empty
cdef float BELOW_ONE = 0.99999994


cdef inline void sigmoid_pair(double logit, double* no, double* yes) noexcept nogil:
    cdef double tail = exp(-fabs(logit)), larger = 1 / (1 + tail), smaller = tail * larger
    no[0], yes[0] = (smaller, larger) if logit > 0 else (larger, smaller)


cdef inline void exponentiate(const float* scores, float top, double scale, double* out) noexcept nogil:
    """exp(scale · (score - top)) for LANES scores."""
    cdef float powers[LANES]
    cdef Py_ssize_t k
    cdef int vanished
    for k in range(LANES):
        powers[k] = <float>(scale * (<double>scores[k] - top))
    # Rounding must not make a tie with the best.
    cdef vec power = vec_min(vec_exp(vec_load(powers)), vec_splat(BELOW_ONE))
    power = vec_if_less(vec_load(scores), vec_splat(top), power, vec_splat(1))
    vec_store(powers, power)
    for k in range(LANES):
        out[k] = powers[k]
    vanished = vec_equal_bits(power, vec_splat(0))  # beyond float32
    while vanished:
        k = lowest_bit(vanished)
        vanished &= vanished - 1
        out[k] = exp(scale * (<double>scores[k] - top))


cdef inline void softmax(const float* scores, Py_ssize_t count, double scale, double* out) noexcept nogil:
    cdef float last[LANES]
    cdef double last_out[LANES]
    cdef double sums[LANES]
    cdef Py_ssize_t first, k, whole = count - count % LANES
    cdef double total = 0
    for k in range(LANES):
        last[k], sums[k] = scores[min(whole + k, count - 1)], 0
    cdef vec tops = vec_load(last)
    for first from 0 <= first < whole by LANES:
        tops = vec_max(tops, vec_load(scores + first))
    cdef float top = vec_largest(tops)
    for first from 0 <= first < whole by LANES:
        exponentiate(scores + first, top, scale, out + first)
        for k in range(LANES):
            sums[k] += out[first + k]
    exponentiate(last, top, scale, last_out)
    for k in range(count - whole):
        out[whole + k] = last_out[k]
        total += last_out[k]
    for k in range(LANES):
        total += sums[k]
    total = 1 / total
    for k in range(count):
        out[k] *= total


def of_scores(scores, scale, shift, Py_ssize_t n_outputs, Py_ssize_t width):
    """[rows, width], for contiguous float32 scores [rows, n_outputs]; None for anything else.

    `width` is `n_outputs`, or two for one. One `scale` for several outputs means softmax.
    """
    cdef Reals given = Reals(NULL, False, -1, 0)
    if not is_plain(scores, &given) or given.wide or given.rows < 0 or given.columns != n_outputs:
        return None
    result = empty((given.rows, width))
    cdef double* out = <double*>data_of(result, 8)
    cdef const double* scales = <double*>data_of(scale, 8)
    cdef const double* shifts = <double*>data_of(shift, 8)
    cdef const float* row = <const float*>given.data
    cdef bint shared = len(scale) < n_outputs
    cdef Py_ssize_t i, k
    cdef double rest
    with nogil:
        for i in range(given.rows):
            if (i + 1) * width % UNCHECKED < width:
                check_signals()
            if shared:
                softmax(row, n_outputs, scales[0], out)
            elif width > n_outputs:
                sigmoid_pair(scales[0] * row[0] + shifts[0], out, out + 1)
            else:
                for k in range(n_outputs):
                    sigmoid_pair(scales[k] * row[k] + shifts[k], &rest, out + k)
            row += n_outputs
            out += width
    return result
