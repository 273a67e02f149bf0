/* The part of vector.h for SSE2, where a vector is two registers. With portable.h, an SVM takes 55% longer. */
#include <emmintrin.h>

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

#define LC_HALF(op, p, x) \
    _mm_movemask_ps(_mm_castsi128_ps(_mm_##op(_mm_loadu_si128((const __m128i *)(p)), _mm_set1_epi32(x))))
#define LC_COMPARE(name, op, sign) \
    LC_INLINE int name(const int32_t *p, int32_t x) { return LC_HALF(op, p, x) | LC_HALF(op, p + 4, x) << 4; }
#define LC_TOP_BITS(p) _mm_movemask_epi8(_mm_loadu_si128((const __m128i *)(p)))
#define LC_TOP_STEP 16
