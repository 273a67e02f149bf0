"""The order in which a pass visits the rows."""

from libc.stdint cimport int32_t, uint64_t


cdef inline uint64_t mix(uint64_t z) noexcept nogil:
    """The output function of SplitMix64 (Steele, Lea & Flood 2014)."""
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline void fill_permutation(int32_t* order, Py_ssize_t count, uint64_t seed) noexcept nogil:
    """Fisher and Yates' shuffle, inside out, so that the result depends on the seed alone."""
    cdef uint64_t state = mix(seed), j
    cdef Py_ssize_t i
    for i in range(count):
        state += 0x9E3779B97F4A7C15ULL
        j = ((mix(state) >> 32) * <uint64_t>(i + 1)) >> 32
        order[i] = order[j]
        order[j] = <int32_t>i
