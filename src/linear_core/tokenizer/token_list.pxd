"""The tokens of one text, as UTF-8 back to back. A zeroed TokenList is empty."""

from libc.string cimport memmove

from linear_core.support.buffers cimport Buffer, release, reserve


ctypedef struct TokenList:
    Buffer text
    Buffer edges  # Py_ssize_t[count + 1] into text
    Py_ssize_t count


cdef inline Py_ssize_t* token_edges(const TokenList* tokens) noexcept nogil:
    return <Py_ssize_t*>tokens.edges.data


cdef inline char* token_at(const TokenList* tokens, Py_ssize_t i) noexcept nogil:
    return tokens.text.data + token_edges(tokens)[i]


cdef inline Py_ssize_t token_size(const TokenList* tokens, Py_ssize_t i) noexcept nogil:
    return token_edges(tokens)[i + 1] - token_edges(tokens)[i]


cdef inline int clear_tokens(TokenList* tokens) except -1 nogil:
    reserve(&tokens.text, 0)
    (<Py_ssize_t*>reserve(&tokens.edges, sizeof(Py_ssize_t)))[0] = 0
    tokens.count = 0
    return 0


cdef inline int start_token(TokenList* tokens) except -1 nogil:
    """Add an empty token."""
    cdef Py_ssize_t* edges = <Py_ssize_t*>reserve(&tokens.edges, (tokens.count + 2) * sizeof(Py_ssize_t))
    tokens.count += 1
    edges[tokens.count] = edges[tokens.count - 1]
    return 0


cdef inline int extend_token(TokenList* tokens, const char* data, Py_ssize_t size) except -1 nogil:
    """Add bytes to the last token."""
    cdef Py_ssize_t* end = token_edges(tokens) + tokens.count
    memmove(<char*>reserve(&tokens.text, end[0] + size) + end[0], data, size)
    end[0] += size
    return 0


cdef inline int close_token(TokenList* tokens, Py_ssize_t end) except -1 nogil:
    """Add the token that has been written after the last one, up to byte `end`."""
    (<Py_ssize_t*>reserve(&tokens.edges, (tokens.count + 2) * sizeof(Py_ssize_t)))[tokens.count + 1] = end
    tokens.count += 1
    return 0


cdef inline int append_tokens(TokenList* tokens, const TokenList* more) except -1 nogil:
    cdef Py_ssize_t size = (tokens.count + more.count + 1) * sizeof(Py_ssize_t)
    cdef Py_ssize_t* edges = <Py_ssize_t*>reserve(&tokens.edges, size) + tokens.count
    cdef const Py_ssize_t* theirs = token_edges(more)
    cdef Py_ssize_t i, end = edges[0], count = more.count
    memmove(<char*>reserve(&tokens.text, end + theirs[count]) + end, more.text.data, theirs[count])
    for i in range(1, count + 1):
        edges[i] = end + theirs[i]
    tokens.count += count
    return 0


cdef inline TokenList some_tokens(const TokenList* tokens, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
    """A read-only view of the tokens from `first` to `stop`."""
    return TokenList(tokens.text, Buffer(<char*>(token_edges(tokens) + first), 0), stop - first)


cdef inline void release_tokens(TokenList* tokens) noexcept nogil:
    release(&tokens.text)
    release(&tokens.edges)
