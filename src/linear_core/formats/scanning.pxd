# What the parsers of line formats share. Their text is whole lines, each ended by a line feed.

from cpython.unicode cimport Py_UNICODE_ISSPACE, PyUnicode_FindChar, PyUnicode_Substring
from libc.stdint cimport uint32_t

from linear_core.tokenizer.text_view cimport TextView, character_at, view_text


cdef inline int view_lines(str text, TextView* view) except -1:
    """The last line feed is the sentinel that stops every scan."""
    if text is None or (text and not text.endswith("\n")):
        raise ValueError("the text must end with a line feed")
    return view_text(text, view)


cdef inline Py_ssize_t find(str text, Py_UCS4 wanted, Py_ssize_t start, Py_ssize_t end) except -1:
    """The character's first index, or else `end`."""
    cdef Py_ssize_t found = PyUnicode_FindChar(text, wanted, start, end, 1)
    return end if found < 0 else found


cdef inline str piece(str text, Py_ssize_t start, Py_ssize_t end):
    return <str>PyUnicode_Substring(text, start, end)


cdef inline bint is_space(const TextView* view, Py_ssize_t at) noexcept:
    cdef uint32_t character = character_at(view, at)
    return not c" " < character < 0x80 and Py_UNICODE_ISSPACE(<Py_UCS4>character)


cdef inline Py_ssize_t past_spaces(const TextView* view, Py_ssize_t at, Py_ssize_t end) noexcept:
    while at < end and is_space(view, at):
        at += 1
    return at


cdef inline Py_ssize_t past_digits(const TextView* view, Py_ssize_t at) noexcept:
    while character_at(view, at) - c"0" < 10:
        at += 1
    return at
