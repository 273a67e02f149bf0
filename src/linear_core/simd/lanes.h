/* Eight 32-bit integers at a time, as bit masks: bit i stands for lane i. */
#ifndef LINEAR_CORE_LANES_H
#define LINEAR_CORE_LANES_H

#include "vector.h"

#ifdef __AVX2__
#define LC_COMPARE(name, op, sign) \
    LC_INLINE int name(const int32_t *p, int32_t x) { \
        __m256i found = _mm256_##op(_mm256_loadu_si256((const __m256i *)p), _mm256_set1_epi32(x)); \
        return _mm256_movemask_ps(_mm256_castsi256_ps(found)); \
    }
#elif defined(__SSE2__) || defined(_M_X64)
#define LC_HALF(op, p, x) \
    _mm_movemask_ps(_mm_castsi128_ps(_mm_##op(_mm_loadu_si128((const __m128i *)(p)), _mm_set1_epi32(x))))
#define LC_COMPARE(name, op, sign) \
    LC_INLINE int name(const int32_t *p, int32_t x) { return LC_HALF(op, p, x) | LC_HALF(op, p + 4, x) << 4; }
#else
#define LC_COMPARE(name, op, sign) \
    LC_INLINE int name(const int32_t *p, int32_t x) { \
        int bits = 0; \
        for (int i = 0; i < 8; i++) bits |= (p[i] sign x) << i; \
        return bits; \
    }
#endif
LC_COMPARE(lanes_equal, cmpeq_epi32, ==)
LC_COMPARE(lanes_above, cmpgt_epi32, >)

#ifdef __AVX2__
/* For each mask, the numbers of its lanes as hexadecimal digits, the first lowest. */
#define LC_LIST1(rest, lane) (rest), (rest) << 4 | (lane)
#define LC_LIST2(rest) LC_LIST1(rest, 0), LC_LIST1((rest) << 4 | 1, 0)
#define LC_LIST3(rest) LC_LIST2(rest), LC_LIST2((rest) << 4 | 2)
#define LC_LIST4(rest) LC_LIST3(rest), LC_LIST3((rest) << 4 | 3)
#define LC_LIST5(rest) LC_LIST4(rest), LC_LIST4((rest) << 4 | 4)
#define LC_LIST6(rest) LC_LIST5(rest), LC_LIST5((rest) << 4 | 5)
#define LC_LIST7(rest) LC_LIST6(rest), LC_LIST6((rest) << 4 | 6)
static const uint32_t LC_LANE_LISTS[256] = {LC_LIST7(0u), LC_LIST7(7u)};
#endif

/* Copy the chosen lanes side by side, and return their number. All eight places of `out` may be written. */
LC_INLINE int keep_lanes(void *out, const void *lanes, int chosen) {
#ifdef __AVX2__
    __m256i order = _mm256_srlv_epi32(
        _mm256_set1_epi32(LC_LANE_LISTS[chosen]), _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
    __m256i kept = _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const __m256i *)lanes), order);
    _mm256_storeu_si256((__m256i *)out, kept);
    return _mm_popcnt_u32(chosen);
#else
    int count = 0;
    for (int i = 0; i < 8; i++) {
        memmove((char *)out + 4 * count, (const char *)lanes + 4 * i, 4);
        count += chosen >> i & 1;
    }
    return count;
#endif
}

#endif
