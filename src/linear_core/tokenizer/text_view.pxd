"""The characters of a Python string, readable without the GIL for as long as the string lives."""

from cpython.object cimport PyObject
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from linear_core.support.buffers cimport Buffer, reserve


cdef extern from "Python.h":
    """
    #define is_ascii_string(value) (PyUnicode_CheckExact(value) && PyUnicode_IS_COMPACT_ASCII(value))
    """
    bint is_ascii_string(PyObject* value)
    void* ascii_data "PyUnicode_DATA"(PyObject* text)
    Py_ssize_t ascii_size "PyUnicode_GET_LENGTH"(PyObject* text)
    int PyUnicode_READY(object text) except -1
    int PyUnicode_KIND(object text)
    bint PyUnicode_IS_ASCII(object text)
    void* PyUnicode_DATA(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)
    str PyUnicode_DecodeUTF8(const char* data, Py_ssize_t size, const char* errors)


cdef enum:
    ASCII = 0
    LATIN1 = 1
    UCS2 = 2
    UCS4 = 4
    UTF8 = 8  # not a Python string: `length` counts bytes, and `character_at` does not apply


ctypedef struct TextView:
    const void* data
    Py_ssize_t length
    int kind


cdef inline int view_text(object text, TextView* view) except -1:
    """`text` must be a str."""
    PyUnicode_READY(text)
    view.data = PyUnicode_DATA(text)
    view.length = PyUnicode_GET_LENGTH(text)
    view.kind = ASCII if PyUnicode_IS_ASCII(text) else PyUnicode_KIND(text)
    return 0


cdef inline uint32_t character_at(const TextView* view, Py_ssize_t i) noexcept nogil:
    if view.kind <= LATIN1:
        return (<const uint8_t*>view.data)[i]
    if view.kind == UCS2:
        return (<const uint16_t*>view.data)[i]
    return (<const uint32_t*>view.data)[i]


cdef inline int put_utf8(char* target, uint32_t character) noexcept nogil:
    """Write one character and return its size. A lone surrogate is written like its neighbours."""
    if character < 0x80:
        target[0] = character
        return 1
    if character < 0x800:
        target[0] = 0xC0 | character >> 6
        target[1] = 0x80 | character & 0x3F
        return 2
    if character < 0x10000:
        target[0] = 0xE0 | character >> 12
        target[1] = 0x80 | character >> 6 & 0x3F
        target[2] = 0x80 | character & 0x3F
        return 3
    target[0] = 0xF0 | character >> 18
    target[1] = 0x80 | character >> 12 & 0x3F
    target[2] = 0x80 | character >> 6 & 0x3F
    target[3] = 0x80 | character & 0x3F
    return 4


cdef inline Py_ssize_t append_utf8(Buffer* target, Py_ssize_t end, const TextView* view) except -1 nogil:
    """Write the text as UTF-8 from byte `end` of the buffer on, and return the new end."""
    cdef Py_ssize_t i
    cdef char* data
    if view.kind == ASCII or view.kind == UTF8:
        memcpy(<char*>reserve(target, end + view.length) + end, view.data, view.length)
        return end + view.length
    data = <char*>reserve(target, end + 4 * view.length)
    for i in range(view.length):
        end += put_utf8(data + end, character_at(view, i))
    return end


cdef inline str decode_utf8(const char* data, Py_ssize_t size):
    return PyUnicode_DecodeUTF8(data, size, "surrogatepass")


cdef inline uint32_t next_utf8(const char* data, Py_ssize_t* position, Py_ssize_t size) noexcept nogil:
    """Read the character at `position` and step past it. A byte that starts none gives U+FFFD."""
    cdef const uint8_t* at = <const uint8_t*>data + position[0]
    cdef Py_ssize_t left = size - position[0]
    cdef uint32_t code = at[0]
    position[0] += 1
    if code < 0x80:
        return code
    if left < 2 or at[1] & 0xC0 != 0x80 or code < 0xC0:
        return 0xFFFD
    if code < 0xE0:
        position[0] += 1
        return (code & 0x1F) << 6 | at[1] & 0x3F
    if left < 3 or at[2] & 0xC0 != 0x80:
        return 0xFFFD
    if code < 0xF0:
        position[0] += 2
        return (code & 0x0F) << 12 | (at[1] & 0x3F) << 6 | at[2] & 0x3F
    if left < 4 or at[3] & 0xC0 != 0x80:
        return 0xFFFD
    position[0] += 3
    code = (code & 0x0F) << 18 | (at[1] & 0x3F) << 12 | (at[2] & 0x3F) << 6 | at[3] & 0x3F
    return code if code <= 0x10FFFF else 0xFFFD
