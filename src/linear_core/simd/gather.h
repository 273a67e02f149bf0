/* Reading and updating a table of weights at random. */
#ifndef LINEAR_CORE_GATHER_H
#define LINEAR_CORE_GATHER_H

#include <stddef.h>

#include "vector.h"

/* Plain loads are as fast as the gather instruction on AMD, and microcode updates do not slow them. */
LC_INLINE vec vec_gather(const float *table, const int32_t *at) {
#ifdef __AVX2__
    return _mm256_setr_ps(table[at[0]], table[at[1]], table[at[2]], table[at[3]],
                          table[at[4]], table[at[5]], table[at[6]], table[at[7]]);
#else
    LC_LANES(table[at[i]]);
#endif
}

/* Lane by lane, so an index may come twice. All addresses are found before the first store. */
LC_INLINE void vec_scatter_add(float *table, const int32_t *at, vec a) {
    float *targets[8], lanes[8];
    for (int i = 0; i < 8; i++) targets[i] = table + at[i];
    vec_store(lanes, a);
    for (int i = 0; i < 8; i++) *targets[i] += lanes[i];
}

/* GCC deletes calls to a function that only prefetches, unless it is inlined first: so this one is forced. */
LC_INLINE void prefetch_row(const float *row, ptrdiff_t width) {
    for (ptrdiff_t k = 0; k < width; k += 16) prefetch(row + k);
    if (width > 8) prefetch(row + width - 1);
}

#endif
