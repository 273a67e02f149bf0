/* The part of vector.h for any other processor: loops that the compiler can vectorise. */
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

#define LC_COMPARE(name, op, sign) \
    LC_INLINE int name(const int32_t *p, int32_t x) { \
        int bits = 0; \
        for (int i = 0; i < 8; i++) bits |= (p[i] sign x) << i; \
        return bits; \
    }
LC_INLINE uint64_t LC_TOP_BITS(const uint8_t *p) {
    uint64_t word;
    memcpy(&word, p, 8);
    return (word & 0x8080808080808080u) * 0x0002040810204081u >> 56;
}
#define LC_TOP_STEP 8
