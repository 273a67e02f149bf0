"""The total probability of all paths that have a span."""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from linear_core.sequence.lattice cimport Lattice, scores_into
from linear_core.sequence.tag_rows cimport softmax_of_sum


cdef inline double span_probability(
    const Lattice* lattice, const float* alpha, const int32_t* labels, const uint8_t* continues,
    int32_t label, Py_ssize_t start, Py_ssize_t end, float* scratch,
) noexcept nogil:
    """P(tokens start to end are exactly one span of this label), once the emissions hold the marginals.

    It is passed back by P(y_t-1 | y_t) = softmax(alpha[t - 1] + scores into y_t), along the steps that
    continue a span inside it and along those that do not at its two ends.
    """
    cdef Py_ssize_t i, j, n_tags = lattice.n_tags, stride = lattice.stride, t = min(end, lattice.length - 1)
    cdef float* mass = scratch
    cdef float* earlier = scratch + stride
    cdef float* given = scratch + 2 * stride
    cdef double total = 0
    memcpy(mass, lattice.emissions + t * stride, stride * sizeof(float))
    while t >= start:
        if t == end - 1:
            for j in range(n_tags):
                mass[j] *= labels[j] == label
        if t == 0:
            break
        memset(earlier, 0, stride * sizeof(float))
        for j in range(n_tags):
            if mass[j] > 1e-12:
                softmax_of_sum(alpha + (t - 1) * stride, scores_into(lattice, t, j), stride, given)
                for i in range(n_tags):
                    earlier[i] += mass[j] * given[i] * (continues[i * n_tags + j] == (start < t < end))
        mass, earlier = earlier, mass
        t -= 1
    for j in range(n_tags):
        total += mass[j]
    return min(total, 1)
