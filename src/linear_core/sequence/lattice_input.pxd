"""Scores as callers give them, checked and laid out as a `Lattice` holds them."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from linear_core.sequence.forward_backward cimport WIDEST_RANGE
from linear_core.sequence.lattice cimport Lattice, Table, transpose
from linear_core.sequence.tag_rows cimport exp_row, largest, subtract_largest
from linear_core.sequence.viterbi_pruning cimport row_bounds
from linear_core.simd.vector cimport LANES, vec, vec_if_less, vec_largest, vec_load, vec_splat, vec_store
from linear_core.support.borrowed cimport Reals, real_at
from linear_core.support.buffers cimport Buffer, reserve


ctypedef struct SharedScores:
    Lattice lattice  # without emissions
    const float* start
    const float* end
    const float* padding  # 0 for a tag, -inf past the last
    bint narrow_range


cdef inline int pad_scores(
    const Reals* scores, Py_ssize_t first, Py_ssize_t n, Py_ssize_t stride, float* row, str name
) except -1:
    """Copy `n` scores, or zeros if there are none. Below 1e30, sums of a few stay within float32."""
    cdef Py_ssize_t j
    for j from 0 <= j < stride by LANES:
        vec_store(row + j, vec_splat(-INFINITY))
    for j in range(n):
        row[j] = real_at(scores, first + j) if scores.data != NULL else <float>0
        if not row[j] <= <float>1e30:
            raise ValueError(f"{name} holds {row[j]}: give log scores below 1e30, or -inf to forbid a step")
    return 0


cdef inline int set_up_transitions(
    SharedScores* shared, Buffer* storage, const Reals* table, const Reals* start, const Reals* end
) except -1:
    cdef Py_ssize_t i, j, n = table.rows, stride = (n + LANES - 1) // LANES * LANES, size = n * stride
    cdef float* scores = <float*>reserve(storage, (4 * size + 5 * stride) * sizeof(float))
    cdef float* factors = scores + 2 * size
    cdef float* ends = scores + 4 * size
    cdef Reals zeros = Reals(NULL, False, -1, n)
    for i in range(n):
        pad_scores(table, i * n, n, stride, scores + i * stride, "transitions")
    pad_scores(start, 0, n, stride, ends, "start")
    pad_scores(end, 0, n, stride, ends + stride, "end")
    pad_scores(&zeros, 0, n, stride, ends + 2 * stride, "padding")
    shared.start, shared.end, shared.padding = ends, ends + stride, ends + 2 * stride
    transpose(scores, n, stride, scores + size)
    cdef float shift = max(largest(scores, size), <float>-1e30)
    exp_row(scores, shift, 2 * size, factors)
    cdef bint narrow_range = True
    for i in range(n):
        for j in range(n):
            narrow_range &= scores[i * stride + j] >= shift - WIDEST_RANGE
    for i in range(2 * n):
        for j in range(n, stride):
            factors[i * stride + j] = 1
    shared.narrow_range = narrow_range
    shared.lattice = Lattice(
        n, stride, 0, NULL, Table(scores, factors, shift), Table(scores + size, factors + size, shift), 0,
        row_bounds(scores, n, stride, ends + 3 * stride),
    )
    return 0


cdef inline double narrow_row(const double* scores, Py_ssize_t n, float* row) noexcept nogil:
    """Round to float32 after taking off the largest, which is returned: an offset then costs no precision."""
    cdef double top = -INFINITY
    cdef Py_ssize_t k
    for k in range(n):
        top = max(top, scores[k])
    if not top > -INFINITY:
        top = 0
    for k in range(n):
        row[k] = <float>(scores[k] - top)
    return top


cdef inline bint pad_emissions(
    const Lattice* lattice, Py_ssize_t stride, const float* padding, const float* source, Py_ssize_t width,
    double* shift,
) noexcept nogil:
    """Copy rows of `width` floats, each shifted to a largest score of 0. False if one holds NaN or +inf.

    `source` may be the lattice's own emissions.
    """
    cdef Py_ssize_t t, k, length = lattice.length, last_whole = length - (stride + width - 1) // width
    cdef const float* read
    cdef float* row = lattice.emissions
    cdef vec scores, bad = vec_splat(0)
    cdef double total = 0
    for t in range(length):
        read = source
        if t > last_whole:  # whole vectors would read past the array
            memcpy(row, source, width * sizeof(float))
            read = row
        for k from 0 <= k < stride by LANES:
            scores = vec_load(read + k)
            scores = vec_if_less(vec_load(padding + k), vec_splat(0), vec_splat(-INFINITY), scores)
            bad = vec_if_less(scores, vec_splat(INFINITY), bad, vec_splat(1))
            vec_store(row + k, scores)
        total += subtract_largest(row, stride)
        source += width
        row += stride
    shift[0] += total
    return vec_largest(bad) == 0


cdef inline void unpad_rows(const Lattice* lattice, float* out) noexcept nogil:
    """Copy the emissions' rows back to back."""
    cdef Py_ssize_t t, k, n_tags = lattice.n_tags, stride = lattice.stride
    cdef Py_ssize_t whole = max(lattice.length - (stride - 1) // n_tags, 0)
    cdef const float* rows = lattice.emissions
    for t in range(whole):  # the next row overwrites the padding
        for k from 0 <= k < stride by LANES:
            vec_store(out + t * n_tags + k, vec_load(rows + t * stride + k))
    for t in range(whole, lattice.length):
        memcpy(out + t * n_tags, rows + t * stride, n_tags * sizeof(float))


cdef inline double given_score(
    const SharedScores* shared, const Reals* emissions, const float* steps, Py_ssize_t first,
    Py_ssize_t length, const int32_t* path,
) noexcept nogil:
    """The score of a path from row `first` on, summed in double precision from the caller's own scores."""
    cdef Py_ssize_t t, n_tags = shared.lattice.n_tags, stride = shared.lattice.stride
    cdef const float* table = shared.lattice.outgoing.scores
    cdef double emitted = 0, moved = <double>shared.start[path[0]] + shared.end[path[length - 1]]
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
