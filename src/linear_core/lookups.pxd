"""Look up a whole list of strings, so that their cache misses overlap."""

from libc.stdint cimport int32_t

from linear_core.buffers cimport reserve
from linear_core.string_table cimport (
    StringKey, StringTable, add_string, find_string, prefetch_string, string_key,
)
from linear_core.token_list cimport TokenList, token_at, token_edges, token_size


cdef enum:
    KEYS_AHEAD = 32  # made and prefetched before their turn


cdef inline int close_token(TokenList* tokens, Py_ssize_t end) except -1 nogil:
    """Add the token that has been written after the last one, up to byte `end`."""
    (<Py_ssize_t*>reserve(&tokens.edges, (tokens.count + 2) * sizeof(Py_ssize_t)))[tokens.count + 1] = end
    tokens.count += 1
    return 0


cdef inline int32_t add_token(StringTable* table, const TokenList* tokens, Py_ssize_t i) except -1 nogil:
    cdef const char* text = token_at(tokens, i)
    return add_string(table, string_key(table, text, token_size(tokens, i)), text, token_size(tokens, i))


cdef inline int look_up_all(
    const TokenList* tokens, StringTable* table, bint grow, int32_t* ids
) except -1 nogil:
    """Write each string's id, or -1."""
    cdef const Py_ssize_t* edges = token_edges(tokens)
    cdef const char* text = tokens.text.data
    cdef StringKey keys[KEYS_AHEAD]
    cdef StringKey* key
    cdef Py_ssize_t i, count = tokens.count, lead = min(count, <Py_ssize_t>KEYS_AHEAD)
    for i in range(-lead, count):
        if i >= 0:
            key = keys + <size_t>i % KEYS_AHEAD
            if grow:
                ids[i] = add_string(table, key[0], text + edges[i], edges[i + 1] - edges[i])
            else:
                ids[i] = find_string(table, key[0], text + edges[i], edges[i + 1] - edges[i])
        if i + lead < count:
            key = keys + <size_t>(i + lead) % KEYS_AHEAD
            key[0] = string_key(table, text + edges[i + lead], edges[i + lead + 1] - edges[i + lead])
            prefetch_string(table, key[0])
    return 0
