/* Eight floats at a time: AVX2 or SSE2 where the compiler targets them, else loops that it can vectorise. */
#ifndef LINEAR_CORE_VECTOR_H
#define LINEAR_CORE_VECTOR_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef _MSC_VER
#include <intrin.h>
#define LC_INLINE static __forceinline
LC_INLINE void prefetch(const void *p) { _mm_prefetch((const char *)p, _MM_HINT_T0); }
LC_INLINE int lowest_bit(uint64_t x) { unsigned long i; _BitScanForward64(&i, x); return (int)i; }
LC_INLINE uint64_t fold_multiply(uint64_t a, uint64_t b) { return (a * b) ^ __umulh(a, b); }
#else
#define LC_INLINE static inline __attribute__((always_inline))
/* Without the empty asm, GCC may drop a call to a function that does nothing but prefetch. */
LC_INLINE void prefetch(const void *p) { __builtin_prefetch(p); __asm__ volatile(""); }
LC_INLINE int lowest_bit(uint64_t x) { return __builtin_ctzll(x); }
LC_INLINE uint64_t fold_multiply(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
#endif

/* Bit i is the top bit of byte i, for 64 bytes. */
#if defined(__AVX2__)
#include <immintrin.h>
#define LC_TOP_BITS(p) (uint32_t) _mm256_movemask_epi8(_mm256_loadu_si256((const __m256i *)(p)))
#define LC_TOP_STEP 32
#elif defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>
#define LC_TOP_BITS(p) _mm_movemask_epi8(_mm_loadu_si128((const __m128i *)(p)))
#define LC_TOP_STEP 16
#else
LC_INLINE uint64_t LC_TOP_BITS(const uint8_t *p) {
    uint64_t word;
    memcpy(&word, p, 8);
    return (word & 0x8080808080808080u) * 0x0002040810204081u >> 56;
}
#define LC_TOP_STEP 8
#endif
LC_INLINE uint64_t top_bits(const uint8_t *bytes) {
    uint64_t bits = 0;
    for (int i = 0; i < 64; i += LC_TOP_STEP) bits |= (uint64_t)LC_TOP_BITS(bytes + i) << i;
    return bits;
}

#ifdef __AVX2__
typedef __m256 vec;
LC_INLINE vec vec_load(const float *p) { return _mm256_loadu_ps(p); }
LC_INLINE void vec_store(float *p, vec a) { _mm256_storeu_ps(p, a); }
LC_INLINE vec vec_splat(float x) { return _mm256_set1_ps(x); }
LC_INLINE vec vec_add(vec a, vec b) { return _mm256_add_ps(a, b); }
LC_INLINE vec vec_sub(vec a, vec b) { return _mm256_sub_ps(a, b); }
LC_INLINE vec vec_mul(vec a, vec b) { return _mm256_mul_ps(a, b); }
LC_INLINE vec vec_div(vec a, vec b) { return _mm256_div_ps(a, b); }
LC_INLINE vec vec_max(vec a, vec b) { return _mm256_max_ps(a, b); }
LC_INLINE vec vec_min(vec a, vec b) { return _mm256_min_ps(a, b); }
LC_INLINE vec vec_fma(vec a, vec b, vec c) { return _mm256_fmadd_ps(a, b, c); }
LC_INLINE vec vec_if_less(vec a, vec b, vec yes, vec no) {
    return _mm256_blendv_ps(no, yes, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
}
LC_INLINE int vec_equal_bits(vec a, vec b) { return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_EQ_OQ)); }
LC_INLINE vec vec_bits_to_exponent(vec a) {
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(a), 23));
}
#define LC_REDUCE(name, op) \
    LC_INLINE float name(vec a) { \
        __m128 x = op(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1)); \
        x = op(x, _mm_movehl_ps(x, x)); \
        return _mm_cvtss_f32(op(x, _mm_movehdup_ps(x))); \
    }
LC_REDUCE(vec_sum, _mm_add_ps)
LC_REDUCE(vec_largest, _mm_max_ps)

#elif defined(__SSE2__) || defined(_M_X64)
typedef struct { __m128 low, high; } vec;
#define LC_LANES(value) float r[8]; for (int i = 0; i < 8; i++) r[i] = (value); return vec_load(r)
#define LC_HALVES(name, op) \
    LC_INLINE vec name(vec a, vec b) { vec r = {op(a.low, b.low), op(a.high, b.high)}; return r; }
LC_INLINE vec vec_load(const float *p) { vec r = {_mm_loadu_ps(p), _mm_loadu_ps(p + 4)}; return r; }
LC_INLINE void vec_store(float *p, vec a) { _mm_storeu_ps(p, a.low); _mm_storeu_ps(p + 4, a.high); }
LC_INLINE vec vec_splat(float x) { vec r = {_mm_set1_ps(x), _mm_set1_ps(x)}; return r; }
LC_HALVES(vec_add, _mm_add_ps)
LC_HALVES(vec_sub, _mm_sub_ps)
LC_HALVES(vec_mul, _mm_mul_ps)
LC_HALVES(vec_div, _mm_div_ps)
LC_HALVES(vec_max, _mm_max_ps)
LC_HALVES(vec_min, _mm_min_ps)
LC_INLINE vec vec_fma(vec a, vec b, vec c) { return vec_add(vec_mul(a, b), c); }
LC_INLINE __m128 half_if_less(__m128 a, __m128 b, __m128 yes, __m128 no) {
    __m128 less = _mm_cmplt_ps(a, b);
    return _mm_or_ps(_mm_and_ps(less, yes), _mm_andnot_ps(less, no));
}
LC_INLINE vec vec_if_less(vec a, vec b, vec yes, vec no) {
    vec r = {half_if_less(a.low, b.low, yes.low, no.low), half_if_less(a.high, b.high, yes.high, no.high)};
    return r;
}
LC_INLINE int vec_equal_bits(vec a, vec b) {
    return _mm_movemask_ps(_mm_cmpeq_ps(a.low, b.low)) | _mm_movemask_ps(_mm_cmpeq_ps(a.high, b.high)) << 4;
}
LC_INLINE vec vec_bits_to_exponent(vec a) {
    a.low = _mm_castsi128_ps(_mm_slli_epi32(_mm_castps_si128(a.low), 23));
    a.high = _mm_castsi128_ps(_mm_slli_epi32(_mm_castps_si128(a.high), 23));
    return a;
}
#define LC_REDUCE(name, op) \
    LC_INLINE float name(vec a) { \
        __m128 x = op(a.low, a.high); \
        x = op(x, _mm_movehl_ps(x, x)); \
        return _mm_cvtss_f32(op(x, _mm_shuffle_ps(x, x, 1))); \
    }
LC_REDUCE(vec_sum, _mm_add_ps)
LC_REDUCE(vec_largest, _mm_max_ps)

#else
typedef struct { float lane[8]; } vec;
#define LC_LANES(value) vec r; for (int i = 0; i < 8; i++) r.lane[i] = (value); return r
#define LC_LARGER(a, b) ((a) > (b) ? (a) : (b))
#define LC_PLUS(a, b) ((a) + (b))
LC_INLINE vec vec_load(const float *p) { LC_LANES(p[i]); }
LC_INLINE void vec_store(float *p, vec a) { for (int i = 0; i < 8; i++) p[i] = a.lane[i]; }
LC_INLINE vec vec_splat(float x) { LC_LANES(x); }
LC_INLINE vec vec_add(vec a, vec b) { LC_LANES(a.lane[i] + b.lane[i]); }
LC_INLINE vec vec_sub(vec a, vec b) { LC_LANES(a.lane[i] - b.lane[i]); }
LC_INLINE vec vec_mul(vec a, vec b) { LC_LANES(a.lane[i] * b.lane[i]); }
LC_INLINE vec vec_div(vec a, vec b) { LC_LANES(a.lane[i] / b.lane[i]); }
LC_INLINE vec vec_max(vec a, vec b) { LC_LANES(LC_LARGER(a.lane[i], b.lane[i])); }
LC_INLINE vec vec_min(vec a, vec b) { LC_LANES(a.lane[i] < b.lane[i] ? a.lane[i] : b.lane[i]); }
LC_INLINE vec vec_fma(vec a, vec b, vec c) { LC_LANES(a.lane[i] * b.lane[i] + c.lane[i]); }
LC_INLINE vec vec_if_less(vec a, vec b, vec yes, vec no) {
    LC_LANES(a.lane[i] < b.lane[i] ? yes.lane[i] : no.lane[i]);
}
LC_INLINE int vec_equal_bits(vec a, vec b) {
    int bits = 0;
    for (int i = 0; i < 8; i++) bits |= (a.lane[i] == b.lane[i]) << i;
    return bits;
}
LC_INLINE vec vec_bits_to_exponent(vec a) {
    uint32_t bits[8];
    memcpy(bits, &a, sizeof a);
    for (int i = 0; i < 8; i++) bits[i] <<= 23;
    memcpy(&a, bits, sizeof a);
    return a;
}
#define LC_REDUCE(name, op) \
    LC_INLINE float name(vec a) { \
        float x[4]; \
        for (int i = 0; i < 4; i++) x[i] = op(a.lane[i], a.lane[i + 4]); \
        return op(op(x[0], x[2]), op(x[1], x[3])); \
    }
LC_REDUCE(vec_sum, LC_PLUS)
LC_REDUCE(vec_largest, LC_LARGER)
#endif

/* e^x = 2^n e^r with |r| <= ln(2)/2, and a Taylor series for e^r. Exactly 0 below -87; capped at e^88. */
LC_INLINE vec vec_exp(vec x) {
    const vec lowest = vec_splat(-87.0f);
    /* Adding 1.5 * 2^23 rounds to an integer and leaves it, with the exponent's bias, in the low bits. */
    const vec rounder = vec_splat(12582912.0f + 127.0f);
    vec clamped = vec_min(vec_max(x, lowest), vec_splat(88.0f));
    vec shifted = vec_fma(clamped, vec_splat(1.44269504f), rounder);
    vec n = vec_sub(shifted, rounder);
    vec r = vec_fma(n, vec_splat(2.12194440e-4f), vec_fma(n, vec_splat(-0.693359375f), clamped));
    vec series = vec_fma(r, vec_splat(1.0f / 720), vec_splat(1.0f / 120));
    series = vec_fma(series, r, vec_splat(1.0f / 24));
    series = vec_fma(series, r, vec_splat(1.0f / 6));
    series = vec_fma(series, r, vec_splat(0.5f));
    series = vec_fma(series, r, vec_splat(1.0f));
    series = vec_fma(series, r, vec_splat(1.0f));
    return vec_if_less(x, lowest, vec_splat(0.0f), vec_mul(series, vec_bits_to_exponent(shifted)));
}

#endif
