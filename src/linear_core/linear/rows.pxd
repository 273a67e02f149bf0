"""The rows of a CSR or dense float32 matrix, and the scorer and the update applied to one of them."""

from libc.stdint cimport int32_t, int64_t, uint32_t

from linear_core.linear.weights cimport (
    BLOCK, CACHE_LINE_FLOATS, ROWS_AHEAD, Wanted, add_scores, add_to_rows, add_wide_scores, prefetch_row,
    vec_gather,
)
from linear_core.simd.vector cimport LANES, prefetch, vec, vec_add, vec_fma, vec_load, vec_splat, vec_sum
from linear_core.support.csr cimport Csr, csr_of


cdef enum:
    ROW_OVERHEAD = 16  # what visiting a row costs, in non-zeros
    STREAM_LEAD = 1024  # non-zeros by which prefetching runs ahead of a sequential walk


ctypedef struct Matrix:
    Csr csr  # a dense matrix has no indptr, and all its rows share the indices 0, 1, 2, ...
    Py_ssize_t n_rows
    Py_ssize_t n_columns
    Py_ssize_t size


ctypedef struct Row:
    const float* values
    const int32_t* features
    Py_ssize_t count
    bint dense


cdef inline Matrix matrix_of(rows) except *:
    """Borrow the arrays of a `matrices.Rows`, which must outlive the result."""
    return Matrix(csr_of(rows.indptr, rows.indices, rows.data), rows.n_rows, rows.n_columns, len(rows.data))


cdef inline Row row_at(const Matrix* matrix, Py_ssize_t i) noexcept nogil:
    if matrix.csr.indptr == NULL:
        return Row(matrix.csr.data + i * matrix.n_columns, matrix.csr.indices, matrix.n_columns, True)
    cdef int64_t start = matrix.csr.indptr[i]
    cdef int64_t count = matrix.csr.indptr[i + 1] - start
    return Row(matrix.csr.data + start, matrix.csr.indices + start, count, False)


cdef inline Row next_row(const Matrix* matrix, Py_ssize_t i) noexcept nogil:
    return row_at(matrix, min(i + 1, matrix.n_rows - 1))


cdef inline Py_ssize_t columns_needed(const Matrix* matrix, Py_ssize_t i) noexcept nogil:
    """Row i's largest index + 1: more than `n_columns` if an index or a row pointer is out of bounds."""
    if matrix.csr.indptr == NULL:
        return matrix.n_columns
    cdef int64_t j, start = matrix.csr.indptr[i], stop = matrix.csr.indptr[i + 1]
    cdef uint32_t largest = 0
    if not 0 <= start <= stop <= matrix.size:
        return matrix.n_columns + 1
    for j in range(start, stop):
        largest = max(largest, <uint32_t>matrix.csr.indices[j])
    return <Py_ssize_t>largest + 1


cdef inline bint row_in_bounds(const Matrix* matrix, Py_ssize_t i) noexcept nogil:
    return columns_needed(matrix, i) <= matrix.n_columns


cdef inline Row row_after(const Matrix* matrix, Row row) noexcept nogil:
    """As much of the stream as `row` holds, a little further on: for prefetching in a sequential walk."""
    if row.values - matrix.csr.data + STREAM_LEAD + row.count > matrix.size:
        return Row(row.values, row.features, 0, row.dense)
    cdef const int32_t* features = row.features if row.dense else row.features + STREAM_LEAD
    return Row(row.values + STREAM_LEAD, features, row.count, row.dense)


cdef inline void prefetch_entries(Row row, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t j
    for j from start <= j < min(stop, row.count) by CACHE_LINE_FLOATS:
        prefetch(row.values + j)
        prefetch(row.features + j)


cdef inline void prefetch_weights(const float* weights, Py_ssize_t stride, Row row) noexcept nogil:
    """For a row's first entries, which the scorer cannot fetch ahead. An index may be out of bounds."""
    cdef Py_ssize_t j
    if stride > 1 and not row.dense:
        for j in range(min(row.count, <Py_ssize_t>ROWS_AHEAD)):
            prefetch_row(weights + row.features[j] * stride, min(stride, <Py_ssize_t>BLOCK * LANES))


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


cdef inline void score_wide_row(
    const float* weights, Py_ssize_t stride, Row row, Row following, Row upcoming, float* scores
) noexcept nogil:
    # Prefetches are spread evenly, since a burst of them stalls the processor.
    cdef Py_ssize_t j = 0, size, own = row.count - ROWS_AHEAD
    if row.dense:
        prefetch_row(upcoming.values, min(upcoming.count, <Py_ssize_t>STREAM_LEAD))
        add_wide_scores(weights, stride, row.features, row.values, row.count, Wanted(NULL, 0), scores)
        return
    while j < own:
        size = min(own - j, <Py_ssize_t>ROWS_AHEAD)
        prefetch_entries(upcoming, j, j + size)
        add_wide_scores(
            weights, stride, row.features + j, row.values + j, size,
            Wanted(row.features + j + ROWS_AHEAD, size), scores,
        )
        j += size
    prefetch_entries(upcoming, j, j + STREAM_LEAD // 4)
    add_wide_scores(
        weights, stride, row.features + j, row.values + j, row.count - j,
        Wanted(following.features, following.count), scores,
    )


cdef inline void score_row(
    const float* weights, Py_ssize_t stride, Row row, Row following, Row upcoming, float* scores
) noexcept nogil:
    """scores += row · W, while the `following` row's first weights and the entries of `upcoming` arrive."""
    cdef vec even = vec_splat(0), odd = vec_splat(0)
    cdef Py_ssize_t j = 0
    if stride > 1:
        score_wide_row(weights, stride, row, following, upcoming, scores)
        return
    if row.dense:
        scores[0] += dense_dot(weights, row.values, row.count)
        prefetch_row(upcoming.values, min(upcoming.count, <Py_ssize_t>STREAM_LEAD))
        return
    # One weight a feature takes so little time that the matrix must arrive during the sum, line by line.
    while j + 2 * LANES <= row.count:
        prefetch(upcoming.values + j)
        prefetch(upcoming.features + j)
        even = vec_fma(vec_gather(weights, row.features + j), vec_load(row.values + j), even)
        odd = vec_fma(vec_gather(weights, row.features + j + LANES), vec_load(row.values + j + LANES), odd)
        j += 2 * LANES
    prefetch_entries(upcoming, j, j + STREAM_LEAD // 4)
    scores[0] += vec_sum(vec_add(even, odd))
    add_scores(weights, 1, row.features + j, row.values + j, row.count - j, scores)


cdef inline bint all_finite(const float* scores, Py_ssize_t count) noexcept nogil:
    cdef const uint32_t* bits = <const uint32_t*>scores
    cdef uint32_t largest = 0
    cdef Py_ssize_t k
    for k in range(count):
        largest = max(largest, bits[k] << 1)
    return largest < 0xFF000000U


cdef inline void update_row(float* weights, Py_ssize_t stride, Row row, const float* steps) noexcept nogil:
    """W += rowᵀ · steps"""
    cdef float step = steps[0]
    cdef Py_ssize_t j
    if stride == 1 and row.dense:
        for j in range(row.count):
            weights[j] += step * row.values[j]
    else:
        add_to_rows(weights, stride, row.features, row.values, row.count, steps)


cdef inline Py_ssize_t row_work(Row row, Py_ssize_t stride) noexcept nogil:
    """The cost of a visit, in the unit that slices are sized by: one non-zero times one vector."""
    return (row.count + ROW_OVERHEAD) * (1 + stride // LANES)
