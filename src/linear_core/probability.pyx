"""Scores to float64 probabilities: σ(scale · score + shift), or softmax(scale · scores)."""

from libc.math cimport exp, fabs

from linear_core.vector cimport (
    LANES, lowest_bit, vec, vec_equal_bits, vec_exp, vec_if_less, vec_largest, vec_load, vec_max, vec_min,
    vec_splat, vec_store,
)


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


def fill(const float[:, ::1] scores, const double[::1] scale, const double[::1] shift, double[:, ::1] out):
    """`out` has a column for each output, or two for one. One `scale` for several outputs means softmax."""
    cdef Py_ssize_t i, k, n_outputs = scores.shape[1]
    cdef double rest
    with nogil:
        for i in range(scores.shape[0]):
            if scale.shape[0] < n_outputs:
                softmax(&scores[i, 0], n_outputs, scale[0], &out[i, 0])
            elif out.shape[1] > n_outputs:
                sigmoid_pair(scale[0] * scores[i, 0] + shift[0], &out[i, 0], &out[i, 1])
            else:
                for k in range(n_outputs):
                    sigmoid_pair(scale[k] * scores[i, k] + shift[k], &rest, &out[i, k])
