"""The features of a run of tokens, as `taggers.rows.FeatureRows` holds them."""

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, int64_t

from linear_core.linear.weights cimport Wanted, add_block_scores, add_scores, prefetch_row
from linear_core.simd.vector cimport LANES
from linear_core.support.borrowed cimport data_of
from linear_core.support.interrupts cimport allow_interrupt


cdef enum:
    AHEAD = 32  # features


ctypedef struct Rows:
    const int64_t* starts
    const int32_t* features
    const float* values  # NULL if all are 1

# The capsule of a reader holds one. It gives the number of tokens, or -1 to decline the sentence.
# The rows are the reader's own, and last until its next call.
ctypedef Py_ssize_t (*ReadSentence)(object reader, object tokens, Rows* rows) except -2


cdef inline Rows rows_of(object rows) except *:
    """The arrays of a `FeatureRows`, valid while it lives."""
    return Rows(
        <int64_t*>data_of(rows.starts, 8), <int32_t*>data_of(rows.features, 4),
        <float*>data_of(rows.values, 4),
    )


cdef inline void add_row_scores(
    const Rows* rows, Py_ssize_t row, const float* weights, Py_ssize_t width, float* scores
) noexcept nogil:
    cdef int64_t first = rows.starts[row]
    if rows.starts[row + 1] > first:
        add_scores(
            weights, width, rows.features + first, rows.values + first if rows.values != NULL else NULL,
            rows.starts[row + 1] - first, scores,
        )


cdef inline int add_run_scores(
    const Rows* rows, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t n_rows, const float* weights,
    Py_ssize_t width, float* scores,
) except -1 nogil:
    """`add_row_scores` for rows `first` to `stop`, while the weights of later rows are fetched."""
    cdef Py_ssize_t row, j
    if width == LANES and rows.values == NULL:  # a separate loop of prefetches would double the work
        for row in range(first, stop):
            allow_interrupt(row - first)
            j = rows.starts[row]
            add_block_scores(
                weights, LANES, rows.features + j, NULL, rows.starts[row + 1] - j,
                Wanted(rows.features + j + AHEAD, rows.starts[n_rows] - j - AHEAD), scores, 1,
            )
            scores += LANES
        return 0
    for row in range(first, stop):
        allow_interrupt((row - first) * 8)
        for j in range(rows.starts[min(row + 2, n_rows)], rows.starts[min(row + 3, n_rows)]):
            prefetch_row(weights + rows.features[j] * width, min(width, 32))
        add_row_scores(rows, row, weights, width, scores + (row - first) * width)
    return 0


cdef inline float row_rate(float curvature) noexcept nogil:
    """AdaGrad's factor for a row of weights whose squared gradients so far add up to `curvature`."""
    return 1 / sqrtf(1 + curvature)
