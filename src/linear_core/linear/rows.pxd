"""One row x of a CSR or dense float32 matrix: x · W and W += xᵀ · steps, with prefetching of later rows."""

from libc.stdint cimport int32_t, int64_t, uint32_t

from linear_core.linear.weights cimport (
    BLOCK, ROWS_AHEAD, Wanted, add_to_rows, add_wide_scores, prefetch_row, sparse_dot,
)
from linear_core.simd.vector cimport CACHE_LINE_FLOATS, LANES, dense_dot, prefetch
from linear_core.support.csr cimport Csr, csr_of


cdef enum:
    ROW_OVERHEAD = 16  # what visiting a row costs, in non-zeros
    STREAM_LEAD = 1024  # non-zeros by which prefetching runs ahead, when rows are read in turn


ctypedef struct Matrix:
    Csr csr  # a dense matrix has no indptr, and all its rows share the indices 0, 1, 2, ...
    Py_ssize_t n_rows
    Py_ssize_t n_columns
    Py_ssize_t nnz

ctypedef struct Row:
    const float* data
    const int32_t* indices
    Py_ssize_t count
    bint dense


cdef inline Matrix matrix_of(tuple arrays) except *:
    """Borrow what `Rows.arrays` gives, which must outlive the result."""
    indptr, indices, data, n_rows, n_columns = arrays
    return Matrix(csr_of(indptr, indices, data), n_rows, n_columns, len(data))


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
    if not 0 <= start <= stop <= matrix.nnz:
        return matrix.n_columns + 1
    for j in range(start, stop):
        largest = max(largest, <uint32_t>matrix.csr.indices[j])
    return <Py_ssize_t>largest + 1


cdef inline bint row_in_bounds(const Matrix* matrix, Py_ssize_t i) noexcept nogil:
    return columns_needed(matrix, i) <= matrix.n_columns


cdef inline Row row_after(const Matrix* matrix, Row row) noexcept nogil:
    """The entries that lie STREAM_LEAD beyond those of `row`: what to prefetch when rows are read in turn."""
    if row.data - matrix.csr.data + STREAM_LEAD + row.count > matrix.nnz:
        return Row(row.data, row.indices, 0, row.dense)
    cdef const int32_t* indices = row.indices if row.dense else row.indices + STREAM_LEAD
    return Row(row.data + STREAM_LEAD, indices, row.count, row.dense)


cdef inline void prefetch_entries(Row row, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t j
    for j from start <= j < min(stop, row.count) by CACHE_LINE_FLOATS:
        prefetch(row.data + j)
        prefetch(row.indices + j)


cdef inline void prefetch_weights(const float* weights, Py_ssize_t stride, Row row) noexcept nogil:
    """Prefetch the weights of a row's first entries. An index may be out of bounds."""
    cdef Py_ssize_t j
    if stride > 1 and not row.dense:
        for j in range(min(row.count, <Py_ssize_t>ROWS_AHEAD)):
            prefetch_row(weights + row.indices[j] * stride, min(stride, <Py_ssize_t>BLOCK * LANES))


cdef inline void score_wide_row(
    const float* weights, Py_ssize_t stride, Row row, Row following, Row upcoming, float* scores
) noexcept nogil:
    # Prefetches are spread evenly, since a burst of them stalls the processor.
    cdef Py_ssize_t j = 0, size, own = row.count - ROWS_AHEAD
    if row.dense:
        prefetch_row(upcoming.data, min(upcoming.count, <Py_ssize_t>STREAM_LEAD))
        add_wide_scores(weights, stride, row.indices, row.data, row.count, Wanted(NULL, 0), scores)
        return
    while j < own:
        size = min(own - j, <Py_ssize_t>ROWS_AHEAD)
        prefetch_entries(upcoming, j, j + size)
        add_wide_scores(
            weights, stride, row.indices + j, row.data + j, size,
            Wanted(row.indices + j + ROWS_AHEAD, size), scores,
        )
        j += size
    prefetch_entries(upcoming, j, j + STREAM_LEAD // 4)
    add_wide_scores(
        weights, stride, row.indices + j, row.data + j, row.count - j,
        Wanted(following.indices, following.count), scores,
    )


cdef inline void score_row(
    const float* weights, Py_ssize_t stride, Row row, Row following, Row upcoming, float* scores
) noexcept nogil:
    """scores += row · W. Prefetches the `following` row's first weights and the entries of `upcoming`."""
    cdef Py_ssize_t prefetched = row.count - row.count % CACHE_LINE_FLOATS
    if stride > 1:
        score_wide_row(weights, stride, row, following, upcoming, scores)
    elif row.dense:
        scores[0] += dense_dot(weights, row.data, row.count)
        prefetch_row(upcoming.data, min(upcoming.count, <Py_ssize_t>STREAM_LEAD))
    else:
        scores[0] += sparse_dot(weights, row.indices, row.data, row.count, upcoming.indices, upcoming.data)
        prefetch_entries(upcoming, prefetched, prefetched + STREAM_LEAD // 4)


cdef inline void update_row(float* weights, Py_ssize_t stride, Row row, const float* steps) noexcept nogil:
    """W += rowᵀ · steps"""
    cdef float step = steps[0]
    cdef Py_ssize_t j
    if stride == 1 and row.dense:
        for j in range(row.count):
            weights[j] += step * row.data[j]
    else:
        add_to_rows(weights, stride, row.indices, row.data, row.count, steps)


cdef inline Py_ssize_t row_work(Row row, Py_ssize_t stride) noexcept nogil:
    """The cost of a visit, in the unit that slices are sized by: one non-zero times one vector."""
    return (row.count + ROW_OVERHEAD) * (1 + stride // LANES)
