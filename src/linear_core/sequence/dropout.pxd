"""Hiding some of a sentence's features from one training step."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from linear_core.simd.lanes cimport first_lanes, keep_lanes, lanes_above
from linear_core.simd.vector cimport LANES
from linear_core.support.buffers cimport Buffer, reserve
from linear_core.support.csr cimport Csr
from linear_core.support.shuffle cimport mix


cdef inline int drop_features(
    const Csr* rows, Py_ssize_t first, Py_ssize_t length, const uint8_t* chances, uint64_t* noise,
    Buffer* storage, Csr* kept,
) except -1 nogil:
    """Copy `length` rows into `storage`, each feature left out `chances[feature]` times in 256."""
    cdef const int64_t* indptr = rows.indptr + first
    cdef Py_ssize_t t, j, stop, size = indptr[length] - indptr[0], room = size + LANES, count = 0
    cdef int64_t* kept_indptr = <int64_t*>reserve(storage, 8 * (length + 1) + 4 * 5 * room)
    cdef int32_t* indices = <int32_t*>(kept_indptr + length + 1)
    cdef float* data = <float*>(indices + room) if rows.data != NULL else <float*>NULL
    cdef int32_t* margins = indices + 2 * room  # a draw less its chance: below 0, the feature is dropped
    # Copies, since lanes are read past a token's end.
    cdef const int32_t* given = <int32_t*>memcpy(indices + 3 * room, rows.indices + indptr[0], 4 * size)
    cdef uint64_t state = noise[0]
    cdef int chosen
    if data != NULL:
        memcpy(indices + 4 * room, rows.data + indptr[0], 4 * size)
    for j from 0 <= j < size by 8:
        state += 0x9E3779B97F4A7C15ULL
        (<uint64_t*>indices)[j // 8] = mix(state)
    for j in range(size):
        margins[j] = (<uint8_t*>indices)[j] - chances[given[j]]
    for t in range(length):
        kept_indptr[t], stop = count, indptr[t + 1] - indptr[0]
        for j from indptr[t] - indptr[0] <= j < stop by LANES:
            chosen = lanes_above(margins + j, -1) & first_lanes(stop - j)
            if data != NULL:
                keep_lanes(data + count, given + room + j, chosen)
            count += keep_lanes(indices + count, given + j, chosen)
    kept_indptr[length] = count
    kept[0], noise[0] = Csr(kept_indptr, indices, data), state
    return 0
