/* The natural logarithm of eight floats. */
#ifndef LINEAR_CORE_LOGARITHM_H
#define LINEAR_CORE_LOGARITHM_H

#include "vector.h"

#define LC_ROOT_HALF_BITS 0x3f3504f3

/* Write x as m 2^n with m in [1/sqrt(2), sqrt(2)): returns m. */
LC_INLINE vec vec_split(vec x, vec *exponent) {
#ifdef __AVX2__
    __m256i bits = _mm256_castps_si256(x);
    __m256i n = _mm256_srai_epi32(_mm256_sub_epi32(bits, _mm256_set1_epi32(LC_ROOT_HALF_BITS)), 23);
    *exponent = _mm256_cvtepi32_ps(n);
    return _mm256_castsi256_ps(_mm256_sub_epi32(bits, _mm256_slli_epi32(n, 23)));
#else
    uint32_t bits[8];
    float n[8];
    memcpy(bits, &x, sizeof x);
    for (int i = 0; i < 8; i++) {
        uint32_t offset = bits[i] - LC_ROOT_HALF_BITS;
        n[i] = (float)((int32_t)offset >> 23);
        bits[i] -= offset & 0xff800000u;
    }
    *exponent = vec_load(n);
    memcpy(&x, bits, sizeof x);
    return x;
#endif
}

/* ln(m) = 2 atanh((m - 1) / (m + 1)), by its series. x must be positive, finite and normal. */
LC_INLINE vec vec_log(vec x) {
    vec n, m = vec_split(x, &n);
    vec s = vec_div(vec_sub(m, vec_splat(1.0f)), vec_add(m, vec_splat(1.0f)));
    vec square = vec_mul(s, s);
    vec series = vec_fma(square, vec_splat(2.0f / 7), vec_splat(2.0f / 5));
    series = vec_fma(series, square, vec_splat(2.0f / 3));
    series = vec_fma(series, square, vec_splat(2.0f));
    return vec_fma(n, vec_splat(0.693147181f), vec_mul(series, s));
}

#endif
