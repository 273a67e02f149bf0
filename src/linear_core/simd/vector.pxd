"""The primitives of vector.h."""

from libc.stdint cimport uint8_t, uint64_t


cdef enum:
    LANES = 8


cdef extern from "simd/vector.h" nogil:
    ctypedef struct vec:
        pass

    vec vec_load(const float* source) noexcept
    void vec_store(float* target, vec a) noexcept
    vec vec_splat(float value) noexcept
    vec vec_add(vec a, vec b) noexcept
    vec vec_sub(vec a, vec b) noexcept
    vec vec_mul(vec a, vec b) noexcept
    vec vec_div(vec a, vec b) noexcept
    vec vec_max(vec a, vec b) noexcept
    vec vec_min(vec a, vec b) noexcept
    vec vec_fma(vec a, vec b, vec c) noexcept  # a * b + c
    vec vec_if_less(vec a, vec b, vec yes, vec no) noexcept  # yes where a < b, else no
    vec vec_exp(vec a) noexcept
    int vec_equal_bits(vec a, vec b) noexcept  # bit i is set where lane i is equal
    float vec_sum(vec a) noexcept
    float vec_largest(vec a) noexcept

    void prefetch(const void* address) noexcept
    int lowest_bit(uint64_t bits) noexcept  # bits must not be 0
    uint64_t top_bits(const uint8_t* bytes) noexcept  # of 64 bytes
    uint64_t fold_multiply(uint64_t a, uint64_t b) noexcept  # both halves of the 128-bit product, xored


cdef extern from *:
    bint unlikely(bint condition) noexcept nogil  # Cython's own branch hint
