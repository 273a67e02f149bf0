"""The one scorer and the one update, over float32 W[feature, stride].

`stride` is 1 or a multiple of LANES, and `scores` and `steps` hold `stride` floats. NULL `values` are all 1.
"""

from libc.stdint cimport int32_t

from linear_core.vector cimport LANES, prefetch, vec, vec_fma, vec_load, vec_splat, vec_store


cdef enum:
    ROWS_AHEAD = 12
    BLOCK = 4  # vectors kept in registers during one walk over the features
    CACHE_LINE_FLOATS = 16


cdef inline float value_at(const float* values, Py_ssize_t j) noexcept nogil:
    return values[j] if values != NULL else <float>1


cdef inline void prefetch_row(const float* row, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k
    for k from 0 <= k < width by CACHE_LINE_FLOATS:
        prefetch(row + k)
    prefetch(row + width - 1)


cdef inline float sparse_dot(
    const float* weights, const int32_t* features, const float* values, Py_ssize_t count
) noexcept nogil:
    """w · x for stride 1. Four sums hide the latency of addition."""
    cdef float a = 0, b = 0, c = 0, d = 0
    cdef Py_ssize_t j = 0
    while j + 4 <= count:
        a += weights[features[j]] * value_at(values, j)
        b += weights[features[j + 1]] * value_at(values, j + 1)
        c += weights[features[j + 2]] * value_at(values, j + 2)
        d += weights[features[j + 3]] * value_at(values, j + 3)
        j += 4
    while j < count:
        a += weights[features[j]] * value_at(values, j)
        j += 1
    return (a + b) + (c + d)


cdef inline void add_block_scores(
    const float* weights, Py_ssize_t stride, const int32_t* features, const float* values, Py_ssize_t count,
    float* scores, int vectors,
) noexcept nogil:
    # `vectors` is a constant at each call, so the inner loops unroll and the sums stay in registers.
    cdef vec sums[BLOCK]
    cdef vec value
    cdef const float* row
    cdef Py_ssize_t j, v
    for v in range(vectors):
        sums[v] = vec_load(scores + v * LANES)
    for j in range(count):
        if j + ROWS_AHEAD < count:
            prefetch_row(weights + features[j + ROWS_AHEAD] * stride, vectors * LANES)
        row = weights + features[j] * stride
        value = vec_splat(value_at(values, j))
        for v in range(vectors):
            sums[v] = vec_fma(vec_load(row + v * LANES), value, sums[v])
    for v in range(vectors):
        vec_store(scores + v * LANES, sums[v])


cdef inline void add_scores(
    const float* weights, Py_ssize_t stride, const int32_t* features, const float* values, Py_ssize_t count,
    float* scores,
) noexcept nogil:
    """scores += Σ values[j] · W[features[j]]"""
    cdef Py_ssize_t k = 0
    if stride == 1:
        scores[0] += sparse_dot(weights, features, values, count)
        return
    while stride - k >= BLOCK * LANES:
        add_block_scores(weights + k, stride, features, values, count, scores + k, BLOCK)
        k += BLOCK * LANES
    if stride - k == 3 * LANES:
        add_block_scores(weights + k, stride, features, values, count, scores + k, 3)
    elif stride - k == 2 * LANES:
        add_block_scores(weights + k, stride, features, values, count, scores + k, 2)
    elif stride - k == LANES:
        add_block_scores(weights + k, stride, features, values, count, scores + k, 1)


cdef inline void add_to_rows(
    float* weights, Py_ssize_t stride, const int32_t* features, const float* values, Py_ssize_t count,
    const float* steps,
) noexcept nogil:
    """W[features[j]] += values[j] · steps"""
    cdef float step = steps[0]
    cdef float* row
    cdef vec value
    cdef Py_ssize_t j, k
    if stride == 1:
        for j in range(count):
            weights[features[j]] += step * value_at(values, j)
        return
    for j in range(count):
        row = weights + features[j] * stride
        value = vec_splat(value_at(values, j))
        for k from 0 <= k < stride by LANES:
            vec_store(row + k, vec_fma(vec_load(steps + k), value, vec_load(row + k)))
