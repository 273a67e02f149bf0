"""A sparse matrix in compressed sparse row form, under SciPy's names."""

from libc.stdint cimport int32_t, int64_t


# Row i has the columns indices[indptr[i]:indptr[i + 1]], and their values at the same positions of data.
ctypedef struct Csr:
    const int64_t* indptr
    const int32_t* indices
    const float* data  # NULL if every value is 1


cdef inline Csr csr_of(const int64_t[::1] indptr, const int32_t[::1] indices, const float[::1] data) noexcept:
    """Borrow three arrays, which must outlive the result. None, or an empty array, gives NULL."""
    cdef Csr csr = Csr(NULL, NULL, NULL)
    if indptr is not None and indptr.shape[0]:
        csr.indptr = &indptr[0]
    if indices is not None and indices.shape[0]:
        csr.indices = &indices[0]
    if data is not None and data.shape[0]:
        csr.data = &data[0]
    return csr
