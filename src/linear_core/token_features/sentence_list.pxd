"""Walking a list of sentences. Their objects lie all over the heap, and the GIL is held during each miss."""

from cpython.object cimport PyObject

from linear_core.simd.vector cimport prefetch


cdef extern from "Python.h":
    bint PyList_CheckExact(PyObject* value)
    bint PyTuple_CheckExact(PyObject* value)
    Py_ssize_t Py_SIZE(PyObject* value)
    PyObject** PySequence_Fast_ITEMS(PyObject* value)


cdef inline Py_ssize_t plain_length(list sentences, Py_ssize_t number) noexcept:
    """The length of a sentence that is exactly a list or a tuple, or else -1."""
    if number >= len(sentences):
        return -1
    cdef PyObject** items = PySequence_Fast_ITEMS(<PyObject*>sentences)
    if number + 16 < len(sentences):
        prefetch(items[number + 16])
    cdef PyObject* sentence = items[number]
    return Py_SIZE(sentence) if PyList_CheckExact(sentence) or PyTuple_CheckExact(sentence) else -1


cdef inline void prefetch_sentences(list sentences, Py_ssize_t number) noexcept:
    """Fetch the tokens of a sentence soon to come, and the pointers to those of a later one."""
    cdef PyObject** items = PySequence_Fast_ITEMS(<PyObject*>sentences)
    cdef Py_ssize_t t
    for t from 0 <= t < min(plain_length(sentences, number + 4), 64) by 8:
        prefetch(PySequence_Fast_ITEMS(items[number + 4]) + t)
    for t in range(min(plain_length(sentences, number + 2), 64)):
        prefetch(PySequence_Fast_ITEMS(items[number + 2])[t])
        prefetch(<char*>PySequence_Fast_ITEMS(items[number + 2])[t] + 48)  # a short string's characters
