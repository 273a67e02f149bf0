"""One path through a solved lattice: its score, its next best detour, and a span's probability."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from linear_core.sequence.lattice_input cimport Chain
from linear_core.sequence.tag_rows cimport softmax_of_sum
from linear_core.sequence.trellis cimport Lattice, scores_into
from linear_core.support.borrowed cimport Reals


ctypedef struct Detour:
    double loss
    Py_ssize_t token
    Py_ssize_t tag


cdef inline double given_score(
    const Chain* chain, const Reals* emissions, const float* steps, Py_ssize_t first, Py_ssize_t length,
    const int32_t* path,
) noexcept nogil:
    """The score of a path from row `first` on, summed in double precision from the caller's own scores."""
    cdef Py_ssize_t t, n_tags = chain.lattice.n_tags, stride = chain.lattice.stride
    cdef const float* table = chain.lattice.outgoing.scores
    cdef double emitted = 0, moved = <double>chain.start[path[0]] + chain.end[path[length - 1]]
    for t in range(length):
        if emissions.wide:
            emitted += (<const double*>emissions.data)[(first + t) * n_tags + path[t]]
        else:
            emitted += (<const float*>emissions.data)[(first + t) * n_tags + path[t]]
        if t > 0:
            moved += table[path[t - 1] * stride + path[t]]
            if steps != NULL:
                moved += steps[((first + t) * (n_tags + 1) + path[t - 1]) * stride + path[t]]
    return emitted + moved


cdef inline Detour next_detour(
    const Lattice* lattice, const float* best, const int32_t* path, Py_ssize_t before, Detour last
) noexcept nogil:
    """The first detour after `last`, in the order of (loss, token, tag), at a token earlier than `before`."""
    cdef Detour found = Detour(INFINITY, 0, 0)
    cdef Py_ssize_t t, tag
    cdef const float* row
    cdef const float* onward = NULL
    cdef float kept
    cdef double loss
    for t in range(before):
        row = best + t * lattice.stride
        onward = scores_into(lattice, t + 1, path[t + 1]) if t + 1 < lattice.length else NULL
        kept = row[path[t]] + (onward[path[t]] if onward != NULL else <float>0)
        for tag in range(lattice.n_tags):
            loss = <double>kept - (row[tag] + (onward[tag] if onward != NULL else <float>0))
            if loss >= found.loss or not loss >= last.loss or tag == path[t]:
                continue
            if loss > last.loss or t > last.token or (t == last.token and tag > last.tag):
                found = Detour(loss, t, tag)
    return found


cdef inline double span_probability(
    const Lattice* lattice, const float* alpha, const int32_t* labels, const uint8_t* continues,
    int32_t label, Py_ssize_t start, Py_ssize_t end, float* scratch,
) noexcept nogil:
    """P(tokens start to end are exactly one span of this label), once the emissions hold the marginals.

    Mass flows backwards by P(y_t-1 | y_t) = softmax(alpha[t - 1] + scores into y_t), along the steps that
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
