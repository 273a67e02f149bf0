"""x · W and W += xᵀ · steps, for a sparse x and float32 W[feature, stride]. NULL `data` is all 1.

`stride` is 1 or a multiple of LANES, and `scores` and `steps` hold `stride` floats. Any other stride works
if every array has room for its last vector to run over, and `steps` is 0 there.
"""

from libc.stdint cimport int32_t

from linear_core.simd.vector cimport (
    LANES, inlined_void, nonzero_lanes, prefetch, vec, vec_add, vec_fma, vec_load, vec_mul, vec_splat,
    vec_store, vec_sum,
)


cdef extern from "simd/gather.h" nogil:
    vec vec_gather(const float* table, const int32_t* indices) noexcept
    void vec_scatter_add(float* table, const int32_t* indices, vec a) noexcept
    void prefetch_row(const float* row, Py_ssize_t width) noexcept


cdef enum:
    ROWS_AHEAD = 32  # how many features ahead a row of W is prefetched
    BLOCK = 4  # vectors kept in registers during one loop over x
    LONG_ROW = 256  # floats; the processor's own prefetcher follows a row of W that is this long
    STREAMS = 8  # such rows that it can follow at once


# Features whose weights should be prefetched. An index may be out of bounds.
ctypedef struct Wanted:
    const int32_t* indices
    Py_ssize_t count


cdef inline float value_at(const float* data, Py_ssize_t j) noexcept nogil:
    return data[j] if data != NULL else <float>1


cdef inline float sparse_dot(
    const float* weights, const int32_t* indices, const float* data, Py_ssize_t count,
    const int32_t* later_indices, const float* later_data,
) noexcept nogil:
    """x · w for stride 1. Several sums hide the latency of addition.

    The loop is so quick that it would wait for the matrix, so each turn prefetches a line of a later row.
    """
    cdef vec even = vec_splat(0), odd = vec_splat(0)
    cdef float a = 0, b = 0
    cdef Py_ssize_t j = 0
    if data != NULL and count >= 2 * LANES:
        while j + 2 * LANES <= count:
            prefetch(later_indices + j)
            prefetch(later_data + j)
            even = vec_fma(vec_gather(weights, indices + j), vec_load(data + j), even)
            odd = vec_fma(vec_gather(weights, indices + j + LANES), vec_load(data + j + LANES), odd)
            j += 2 * LANES
        a = vec_sum(vec_add(even, odd))
    while j + 2 <= count:
        a += weights[indices[j]] * value_at(data, j)
        b += weights[indices[j + 1]] * value_at(data, j + 1)
        j += 2
    if j < count:
        a += weights[indices[j]] * value_at(data, j)
    return a + b


cdef inline inlined_void add_block_scores(
    const float* weights, Py_ssize_t stride, const int32_t* indices, const float* data, Py_ssize_t count,
    Wanted wanted, float* scores, int vectors,
) noexcept nogil:
    # `vectors` is a constant at each call, so the inner loops unroll and the sums stay in registers.
    cdef vec sums[BLOCK]
    cdef vec value
    cdef const float* row
    cdef Py_ssize_t j, v
    for v in range(vectors):
        sums[v] = vec_load(scores + v * LANES)
    for j in range(count):
        if j < wanted.count:
            prefetch_row(weights + wanted.indices[j] * stride, vectors * LANES)
        row = weights + indices[j] * stride
        value = vec_splat(value_at(data, j))
        for v in range(vectors):
            sums[v] = vec_fma(vec_load(row + v * LANES), value, sums[v])
    for v in range(vectors):
        vec_store(scores + v * LANES, sums[v])


cdef inline void add_blocks(
    const float* weights, Py_ssize_t stride, const int32_t* indices, const float* data, Py_ssize_t count,
    Wanted wanted, float* scores,
) noexcept nogil:
    cdef Py_ssize_t k = 0
    while stride - k > (BLOCK - 1) * LANES:
        add_block_scores(weights + k, stride, indices, data, count, wanted, scores + k, BLOCK)
        k += BLOCK * LANES
    if stride - k > 2 * LANES:
        add_block_scores(weights + k, stride, indices, data, count, wanted, scores + k, 3)
    elif stride - k > LANES:
        add_block_scores(weights + k, stride, indices, data, count, wanted, scores + k, 2)
    elif stride - k > 0:
        add_block_scores(weights + k, stride, indices, data, count, wanted, scores + k, 1)


cdef inline void add_wide_scores(
    const float* weights, Py_ssize_t stride, const int32_t* indices, const float* data, Py_ssize_t count,
    Wanted wanted, float* scores,
) noexcept nogil:
    """`add_scores` for a stride above 1. Each feature's turn prefetches the row of one that is `wanted`."""
    cdef Py_ssize_t j
    if stride < LONG_ROW:
        add_blocks(weights, stride, indices, data, count, wanted, scores)
        return
    for j from 0 <= j < count by STREAMS:
        add_blocks(
            weights, stride, indices + j, data + j if data != NULL else data,
            min(count - j, <Py_ssize_t>STREAMS), Wanted(NULL, 0), scores,
        )


cdef inline void add_scores(
    const float* weights, Py_ssize_t stride, const int32_t* indices, const float* data, Py_ssize_t count,
    float* scores,
) noexcept nogil:
    """scores += Σ data[j] · W[indices[j]]"""
    cdef Py_ssize_t lead = min(count, <Py_ssize_t>ROWS_AHEAD)
    if stride == 1:
        scores[0] += sparse_dot(weights, indices, data, count, indices, data)
    else:
        add_wide_scores(
            weights, stride, indices, data, count, Wanted(indices + lead, count - lead), scores
        )


cdef inline void add_block_to_rows(
    float* weights, Py_ssize_t stride, const int32_t* indices, const float* data, Py_ssize_t count,
    const float* steps, int vectors, Py_ssize_t ahead,
) noexcept nogil:
    cdef vec step[BLOCK]
    cdef vec value
    cdef float* row
    cdef Py_ssize_t j, v
    for v in range(vectors):
        step[v] = vec_load(steps + v * LANES)
    for j in range(count):
        if ahead and j + ahead < count:
            prefetch_row(weights + indices[j + ahead] * stride, vectors * LANES)
        row = weights + indices[j] * stride
        value = vec_splat(value_at(data, j))
        for v in range(vectors):
            vec_store(row + v * LANES, vec_fma(step[v], value, vec_load(row + v * LANES)))


cdef inline void add_to_wide_rows(
    float* weights, Py_ssize_t stride, const int32_t* indices, const float* data, Py_ssize_t count,
    const float* steps, Py_ssize_t ahead,
) noexcept nogil:
    """`add_to_rows` for a stride above 1. `ahead` is ROWS_AHEAD, or 0 for rows that are in the cache."""
    cdef Py_ssize_t k = 0
    while k < stride:
        if not nonzero_lanes(vec_load(steps + k)):
            k += LANES  # most steps of a hinge are 0
            continue
        if stride - k > (BLOCK - 1) * LANES:
            add_block_to_rows(weights + k, stride, indices, data, count, steps + k, BLOCK, ahead)
        elif stride - k > 2 * LANES:
            add_block_to_rows(weights + k, stride, indices, data, count, steps + k, 3, ahead)
        elif stride - k > LANES:
            add_block_to_rows(weights + k, stride, indices, data, count, steps + k, 2, ahead)
        else:
            add_block_to_rows(weights + k, stride, indices, data, count, steps + k, 1, ahead)
        k += BLOCK * LANES


cdef inline void add_to_rows(
    float* weights, Py_ssize_t stride, const int32_t* indices, const float* data, Py_ssize_t count,
    const float* steps,
) noexcept nogil:
    """W[indices[j]] += data[j] · steps"""
    cdef float step = steps[0]
    cdef vec scaled
    cdef Py_ssize_t j
    if stride > 1:
        add_to_wide_rows(weights, stride, indices, data, count, steps, 0)
        return
    for j from 0 <= j <= count - LANES by LANES:
        scaled = vec_splat(step) if data == NULL else vec_mul(vec_splat(step), vec_load(data + j))
        vec_scatter_add(weights, indices + j, scaled)
    for j in range(count - count % LANES, count):
        weights[indices[j]] += step * value_at(data, j)
