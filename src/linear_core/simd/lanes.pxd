"""Eight 32-bit items at a time, with bit i of a mask for lane i. Arrays need LANES items of padding."""

from libc.stdint cimport int32_t

from linear_core.simd.vector cimport LANES


cdef extern from "simd/vector.h" nogil:
    int lanes_equal(const int32_t* lanes, int32_t value) noexcept
    int lanes_above(const int32_t* lanes, int32_t value) noexcept
    # Copy the chosen lanes side by side, and return their number. All lanes of `out` may be written.
    int keep_lanes(void* out, const void* lanes, int chosen) noexcept


cdef inline int first_lanes(Py_ssize_t count) noexcept nogil:
    return (1 << min(count, <Py_ssize_t>LANES)) - 1


cdef inline Py_ssize_t positions_of(
    const int32_t* items, Py_ssize_t count, int32_t value, int32_t* positions
) noexcept nogil:
    """List where `value` is among the items, and return how often."""
    cdef Py_ssize_t j, found = 0
    for j in range(count):
        positions[found] = <int32_t>j
        found += items[j] == value
    return found
