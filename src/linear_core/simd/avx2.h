/* The part of vector.h for AVX2 with FMA. */
#include <immintrin.h>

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

#define LC_COMPARE(name, op, sign) \
    LC_INLINE int name(const int32_t *p, int32_t x) { \
        __m256i found = _mm256_##op(_mm256_loadu_si256((const __m256i *)p), _mm256_set1_epi32(x)); \
        return _mm256_movemask_ps(_mm256_castsi256_ps(found)); \
    }
#define LC_TOP_BITS(p) (uint32_t) _mm256_movemask_epi8(_mm256_loadu_si256((const __m256i *)(p)))
#define LC_TOP_STEP 32

/* For each mask, the numbers of its lanes as hexadecimal digits, the first lowest. Classifying long texts
   takes about a tenth longer with the plain loop of vector.h. */
#define LC_LIST1(rest, lane) (rest), (rest) << 4 | (lane)
#define LC_LIST2(rest) LC_LIST1(rest, 0), LC_LIST1((rest) << 4 | 1, 0)
#define LC_LIST3(rest) LC_LIST2(rest), LC_LIST2((rest) << 4 | 2)
#define LC_LIST4(rest) LC_LIST3(rest), LC_LIST3((rest) << 4 | 3)
#define LC_LIST5(rest) LC_LIST4(rest), LC_LIST4((rest) << 4 | 4)
#define LC_LIST6(rest) LC_LIST5(rest), LC_LIST5((rest) << 4 | 5)
#define LC_LIST7(rest) LC_LIST6(rest), LC_LIST6((rest) << 4 | 6)
static const uint32_t LC_LANE_LISTS[256] = {LC_LIST7(0u), LC_LIST7(7u)};

LC_INLINE int keep_lanes(void *out, const void *lanes, int chosen) {
    __m256i order = _mm256_srlv_epi32(
        _mm256_set1_epi32(LC_LANE_LISTS[chosen]), _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
    __m256i kept = _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const __m256i *)lanes), order);
    _mm256_storeu_si256((__m256i *)out, kept);
    return _mm_popcnt_u32(chosen);
}
