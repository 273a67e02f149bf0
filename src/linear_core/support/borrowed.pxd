"""The memory of a NumPy array, valid while the array lives.

A typed memoryview is slow to make: a dozen of them would be most of a call on one short sentence.
"""

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS, PyBUF_RECORDS_RO, PyBuffer_IsContiguous, PyBuffer_Release, PyObject_GetBuffer,
)
from cpython.object cimport Py_TYPE
from libc.string cimport strcmp


ctypedef struct Reals:
    const void* data
    bint wide  # float64, not float32
    Py_ssize_t rows  # -1 if there is just one axis
    Py_ssize_t columns


cdef inline void* data_of(object array, Py_ssize_t item_size) except? NULL:
    """For a contiguous array that this library made. None gives NULL."""
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef void* data = view.buf if view.itemsize == item_size else NULL
    PyBuffer_Release(&view)
    if data == NULL:
        raise TypeError(f"expected items of {item_size} bytes")
    return data


cdef inline int view_reals(object array, Reals* reals) except -1:
    """False unless the array is contiguous, aligned, native float32 or float64, with one or two axes."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_RECORDS_RO)
    cdef bint plain = (
        view.format[0] in b"fd" and view.format[1] == 0 and 1 <= view.ndim <= 2
        and <size_t>view.buf % view.itemsize == 0 and PyBuffer_IsContiguous(&view, c"C")
    )
    if plain:
        reals[0] = Reals(
            view.buf, view.itemsize == 8, view.shape[0] if view.ndim == 2 else -1, view.shape[view.ndim - 1]
        )
    PyBuffer_Release(&view)
    return plain


cdef inline int is_plain(object value, Reals* reals) except -1:
    """`view_reals` for any object. A subclass of ndarray, such as a masked array, is not plain."""
    try:
        return strcmp(Py_TYPE(value).tp_name, "numpy.ndarray") == 0 and view_reals(value, reals)
    except ValueError:  # a type, such as dates, that has no buffer format
        return False


cdef inline float real_at(const Reals* reals, Py_ssize_t i) noexcept nogil:
    return <float>(<const double*>reals.data)[i] if reals.wide else (<const float*>reals.data)[i]
