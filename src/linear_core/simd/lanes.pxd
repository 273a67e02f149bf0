"""The primitives of lanes.h. Each reads LANES items, so an array must have room for that past its end."""

from libc.stdint cimport int32_t

from linear_core.simd.vector cimport LANES


cdef extern from "simd/lanes.h" nogil:
    int lanes_equal(const int32_t* lanes, int32_t value) noexcept
    int lanes_above(const int32_t* lanes, int32_t value) noexcept
    int keep_lanes(void* out, const void* lanes, int chosen) noexcept


cdef inline int first_lanes(Py_ssize_t count) noexcept nogil:
    return (1 << min(count, <Py_ssize_t>LANES)) - 1


cdef inline Py_ssize_t places_of(
    const int32_t* items, Py_ssize_t count, int32_t value, int32_t* places
) noexcept nogil:
    """List where `value` is among the items, and return how often."""
    cdef int32_t numbers[LANES]
    cdef Py_ssize_t j, k, found = 0
    for j from 0 <= j < count by LANES:
        for k in range(LANES):
            numbers[k] = <int32_t>j + <int32_t>k
        found += keep_lanes(places + found, numbers, lanes_equal(items + j, value) & first_lanes(count - j))
    return found
