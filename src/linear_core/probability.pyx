"""Scores to float64 probabilities: σ(scale · score + shift), or softmax(scale · scores)."""

from libc.math cimport exp, fabs

from linear_core.vector cimport LANES, vec_exp, vec_load, vec_store


cdef float BELOW_ONE = 0.99999994


cdef inline void sigmoid_pair(double logit, double* no, double* yes) noexcept nogil:
    cdef double tail = exp(-fabs(logit)), larger = 1 / (1 + tail), smaller = tail * larger
    no[0], yes[0] = (smaller, larger) if logit > 0 else (larger, smaller)


cdef inline void softmax(const float* scores, Py_ssize_t count, double scale, double* out) noexcept nogil:
    cdef float powers[LANES]
    cdef float top = scores[0]
    cdef double total = 0
    cdef Py_ssize_t first, k, width
    for k in range(count):
        top = max(top, scores[k])
    for k in range(count):
        out[k] = scale * (<double>scores[k] - top)
    for first from 0 <= first < count by LANES:
        width = min(count - first, <Py_ssize_t>LANES)
        for k in range(LANES):
            powers[k] = <float>max(out[first + k], -100.0) if k < width else 0
        vec_store(powers, vec_exp(vec_load(powers)))
        for k in range(width):
            if powers[k] == 0:  # beyond float32
                out[first + k] = exp(out[first + k])
            else:  # and rounding must not make a tie with the best
                out[first + k] = 1 if scores[first + k] == top else min(powers[k], BELOW_ONE)
            total += out[first + k]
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
