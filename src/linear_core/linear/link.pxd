"""One row of scores to float64 probabilities: σ(scale · score + shift), or softmax(scale · scores)."""

from libc.float cimport FLT_EPSILON
from libc.math cimport exp, fabs

from linear_core.simd.vector cimport (
    LANES, lowest_bit, vec, vec_equal_bits, vec_exp, vec_if_less, vec_largest, vec_load, vec_max, vec_min,
    vec_splat, vec_store,
)


ctypedef struct Link:
    const double* scales
    const double* shifts
    Py_ssize_t n_outputs
    Py_ssize_t width  # `n_outputs`, or two for one
    bint shared  # one scale for several outputs, which means softmax


cdef inline Link link_of(
    const double[::1] scales, const double[::1] shifts, Py_ssize_t n_outputs, bint multilabel
) except *:
    """Borrow a calibration's arrays, which must outlive the result."""
    if not scales.shape[0] == shifts.shape[0] == (n_outputs if multilabel else 1):
        raise ValueError("the calibration does not fit the outputs")
    cdef Py_ssize_t width = 2 if n_outputs == 1 and not multilabel else n_outputs
    return Link(&scales[0], &shifts[0], n_outputs, width, scales.shape[0] < n_outputs)


cdef inline void sigmoid_pair(double logit, double* no, double* yes) noexcept nogil:
    cdef double tail = exp(-fabs(logit)), larger = 1 / (1 + tail), smaller = tail * larger
    no[0], yes[0] = (smaller, larger) if logit > 0 else (larger, smaller)


cdef inline void exponentiate(const float* scores, float top, double scale, double* out) noexcept nogil:
    """exp(scale · (score - top)) for LANES scores."""
    cdef float powers[LANES]
    cdef Py_ssize_t k
    cdef int underflows
    for k in range(LANES):
        powers[k] = <float>(scale * (<double>scores[k] - top))
    # Only the best score may get 1: a tie made by rounding could change which class is likeliest.
    cdef float below_one = 1 - FLT_EPSILON / 2
    cdef vec power = vec_min(vec_exp(vec_load(powers)), vec_splat(below_one))
    power = vec_if_less(vec_load(scores), vec_splat(top), power, vec_splat(1))
    vec_store(powers, power)
    for k in range(LANES):
        out[k] = powers[k]
    underflows = vec_equal_bits(power, vec_splat(0))  # too small for float32, so redone in float64
    while underflows:
        k = lowest_bit(underflows)
        underflows &= underflows - 1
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


cdef inline void write_probabilities(const Link* link, const float* scores, double* out) noexcept nogil:
    cdef Py_ssize_t k
    cdef double rest
    if link.shared:
        softmax(scores, link.n_outputs, link.scales[0], out)
    elif link.width > link.n_outputs:
        sigmoid_pair(link.scales[0] * scores[0] + link.shifts[0], out, out + 1)
    else:
        for k in range(link.n_outputs):
            sigmoid_pair(link.scales[k] * scores[k] + link.shifts[k], &rest, out + k)
