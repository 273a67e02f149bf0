"""The hash of a byte string and of a pair of hashes.

Tables seed them at random. With seed 0 they are the feature hash of docs/model-file.md and must never change.
"""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from linear_core.simd.vector cimport fold_multiply


cdef inline uint64_t load_word(const char* source) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, source, 8)
    return word


cdef inline uint64_t low_bytes(uint64_t word, Py_ssize_t count) noexcept nogil:
    """The first `count` bytes of a little-endian word, for `count` from 0 to 8."""
    return word & ~((~<uint64_t>0 << (4 * count)) << (4 * count))


cdef inline uint64_t hash_pair(uint64_t left, uint64_t right, uint64_t seed) noexcept nogil:
    # The constants are the fractional bits of π and of the golden ratio.
    cdef uint64_t other_seed = seed * 0x9E3779B97F4A7C15ULL
    return 0x9E3779B97F4A7C15ULL * fold_multiply(
        left ^ seed ^ 0x243F6A8885A308D3ULL, right ^ other_seed ^ 0x13198A2E03707344ULL
    )


cdef inline uint64_t hash_bytes(const char* data, Py_ssize_t size, uint64_t seed) noexcept nogil:
    """Reads up to 8 bytes past the end, as a Buffer allows."""
    cdef uint64_t state = size
    while size > 8:
        state = hash_pair(state, load_word(data), seed)
        data += 8
        size -= 8
    return hash_pair(state, low_bytes(load_word(data), size), seed)
