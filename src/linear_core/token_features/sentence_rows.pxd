"""Room for the feature rows of one sentence, which lasts from call to call."""

from libc.stdint cimport int32_t, int64_t

from linear_core.support.buffers cimport Buffer, reserve
from linear_core.support.csr cimport Csr


cdef inline int reserve_rows(
    Buffer* storage, Py_ssize_t n_tokens, Py_ssize_t width, bint real_valued, Csr* rows
) except -1:
    """For up to `width` features a token."""
    cdef int64_t* indptr = <int64_t*>reserve(storage, 8 * (n_tokens + 1 + n_tokens * width))
    cdef int32_t* indices = <int32_t*>(indptr + n_tokens + 1)
    rows.indptr, rows.indices, rows.data = indptr, indices, NULL
    if real_valued:
        rows.data = <float*>(indices + n_tokens * width)
    return 0
