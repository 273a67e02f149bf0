# Labels and tags repeat, and one that is found in this cache is neither allocated nor hashed again.
# Without it, `read_texts` took 20% longer on fastText lines of short texts.

from libc.stdint cimport uint32_t

from linear_core.formats.scanning cimport piece
from linear_core.tokenizer.text_view cimport TextView, character_at, view_text


cdef enum:
    CACHE_BITS = 10


cdef inline list new_cache():
    return [""] * (1 << CACHE_BITS)


cdef inline str cached_piece(str text, const TextView* view, Py_ssize_t start, Py_ssize_t end, list cache):
    cdef uint32_t key = 0, difference = 0
    cdef Py_ssize_t i, length = end - start
    cdef TextView other
    for i in range(length):
        key += character_at(view, start + i) << (i & 15)
    key = (key * 0x9E3779B1U) >> (32 - CACHE_BITS)
    cdef str known = <str>cache[key]
    view_text(known, &other)
    if other.length == length:
        for i in range(length):
            difference |= character_at(&other, i) ^ character_at(view, start + i)
        if difference == 0:
            return known
    known = cache[key] = piece(text, start, end)
    return known
