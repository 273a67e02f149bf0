"""The primitives of vector.h, and short loops over floats."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t


cdef enum:
    LANES = 8
    CACHE_LINE_FLOATS = 16


cdef extern from "simd/vector.h" nogil:
    # The return type of a function that must be inlined, since its loops unroll by a constant argument.
    ctypedef void inlined_void "LC_INLINED_VOID"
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


cdef inline int nonzero_lanes(vec a) noexcept nogil:
    """Bit i is set where lane i is not 0."""
    return 0xFF ^ vec_equal_bits(a, vec_splat(0))


cdef inline void scale_floats(float* values, Py_ssize_t count, float factor) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        values[k] *= factor


cdef inline float dense_dot(const float* left, const float* right, Py_ssize_t count) noexcept nogil:
    cdef vec even = vec_splat(0), odd = vec_splat(0)
    cdef Py_ssize_t j = 0
    cdef float total
    while j + 2 * LANES <= count:
        even = vec_fma(vec_load(left + j), vec_load(right + j), even)
        odd = vec_fma(vec_load(left + j + LANES), vec_load(right + j + LANES), odd)
        j += 2 * LANES
    total = vec_sum(vec_add(even, odd))
    for j in range(j, count):
        total += left[j] * right[j]
    return total


cdef inline bint all_finite(const float* values, Py_ssize_t count) noexcept nogil:
    cdef const uint32_t* bits = <const uint32_t*>values
    cdef uint32_t largest = 0
    cdef Py_ssize_t k
    for k in range(count):
        largest = max(largest, bits[k] << 1)
    return largest < 0xFF000000U  # the exponent of inf and NaN, with the sign shifted out
