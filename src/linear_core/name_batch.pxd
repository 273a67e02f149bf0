"""Strings written back to back and then looked up together, so that their cache misses overlap."""

from libc.stdint cimport int32_t

from linear_core.buffers cimport Buffer, release, reserve
from linear_core.string_table cimport (
    StringKey, StringTable, add_string, find_string, prefetch_string, string_key,
)


cdef enum:
    NAMES_AHEAD = 32  # keys made and prefetched before their turn


# A zeroed Names is empty. The next name is written into `text` from `size` on.
ctypedef struct Names:
    Buffer text
    Buffer ends
    Py_ssize_t size
    Py_ssize_t count


cdef inline int end_name(Names* names, Py_ssize_t end) except -1 nogil:
    (<Py_ssize_t*>reserve(&names.ends, (names.count + 1) * sizeof(Py_ssize_t)))[names.count] = end
    names.count += 1
    names.size = end
    return 0


cdef inline int look_up_names(Names* names, StringTable* table, bint grow, int32_t* ids) except -1 nogil:
    """Write each name's id, or -1, and empty the batch."""
    cdef const Py_ssize_t* ends = <Py_ssize_t*>names.ends.data
    cdef const char* text = names.text.data
    cdef StringKey keys[NAMES_AHEAD]
    cdef StringKey* key
    cdef Py_ssize_t i, done, begin = 0, ahead = 0, count = names.count
    for i in range(count + NAMES_AHEAD if count > NAMES_AHEAD else 2 * count):
        done = i - min(count, <Py_ssize_t>NAMES_AHEAD)
        if done >= 0:
            key = keys + <size_t>done % NAMES_AHEAD
            if grow:
                ids[done] = add_string(table, key[0], text + begin, ends[done] - begin)
            else:
                ids[done] = find_string(table, key[0], text + begin, ends[done] - begin)
            begin = ends[done]
        if i < count:
            key = keys + <size_t>i % NAMES_AHEAD
            key[0] = string_key(table, text + ahead, ends[i] - ahead)
            prefetch_string(table, key[0])
            ahead = ends[i]
    names.size = names.count = 0
    return 0


cdef inline void release_names(Names* names) noexcept nogil:
    release(&names.text)
    release(&names.ends)
