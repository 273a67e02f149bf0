"""The features of a run of tokens, as `taggers.rows.FeatureRows` holds them."""

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, int64_t

from linear_core.weights cimport add_scores


ctypedef struct Rows:
    const int64_t* starts
    const int32_t* features
    const float* values  # NULL if all are 1


cdef inline Rows rows_of(object rows) except *:
    """The arrays of a `FeatureRows`, valid while it lives."""
    cdef const int64_t[::1] starts = rows.starts
    cdef const int32_t[::1] features = rows.features
    cdef const float[::1] values = rows.values
    if len(features) == 0:
        return Rows(&starts[0], NULL, NULL)
    if values is None:
        return Rows(&starts[0], &features[0], NULL)
    return Rows(&starts[0], &features[0], &values[0])


cdef inline void add_row_scores(
    const Rows* rows, Py_ssize_t row, const float* weights, Py_ssize_t width, float* scores
) noexcept nogil:
    cdef int64_t first = rows.starts[row]
    if rows.starts[row + 1] > first:
        add_scores(
            weights, width, rows.features + first, rows.values + first if rows.values != NULL else NULL,
            rows.starts[row + 1] - first, scores,
        )


cdef inline float row_rate(float curvature) noexcept nogil:
    """AdaGrad's factor for a row of weights whose squared gradients so far add up to `curvature`."""
    return 1 / sqrtf(1 + curvature)
