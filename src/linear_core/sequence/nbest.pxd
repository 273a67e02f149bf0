"""The n best paths. Each but the best leaves a better one at some token, by a detour, and takes the best way
back from there (Eppstein 1998)."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from linear_core.sequence.lattice cimport Lattice, scores_into


ctypedef struct Detour:
    double loss
    Py_ssize_t token
    Py_ssize_t tag


cdef inline double path_score(const Lattice* lattice, const int32_t* path) noexcept nogil:
    cdef double score = lattice.emissions[path[0]]
    cdef Py_ssize_t t
    for t in range(1, lattice.length):
        score += <double>lattice.emissions[t * lattice.stride + path[t]]
        score += <double>scores_into(lattice, t, path[t])[path[t - 1]]
    return score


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
