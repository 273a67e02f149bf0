"""Stop words, and the negation and position marks of Pang, Lee and Vaithyanathan (2002)."""

from libc.string cimport memmove

from linear_core.hashing.string_table cimport StringTable, find_string, string_key
from linear_core.support.interrupts cimport allow_interrupt
from linear_core.tokenizer.characters cimport IS_PUNCTUATION, IS_UNSPACED, ROLE_LETTER, Character, character
from linear_core.tokenizer.scanner cimport Scanner
from linear_core.tokenizer.text_view cimport next_utf8
from linear_core.tokenizer.token_list cimport (
    TokenList, clear_tokens, extend_token, start_token, token_at, token_edges, token_size,
)


ctypedef struct Marks:
    const StringTable* stop_words  # NULL for none
    const StringTable* negators  # NULL for no negation marks
    bint position


cdef inline bint marks_tokens(const Marks* marks) noexcept nogil:
    return marks.negators != NULL or marks.position


cdef inline bint is_listed(const StringTable* words, const char* token, Py_ssize_t size) noexcept nogil:
    return words != NULL and find_string(words, string_key(words, token, size), token, size) >= 0


cdef inline const Character* first_character(const char* token, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t position = 0
    return character(next_utf8(token, &position, size))


cdef inline int add_position(TokenList* marked, Py_ssize_t index, Py_ssize_t count) except -1 nogil:
    if 4 * index < count:
        return extend_token(marked, "@first", 6)
    if 4 * index >= 3 * count:
        return extend_token(marked, "@last", 5)
    return extend_token(marked, "@middle", 7)


cdef inline int filter_and_mark(Scanner* scanner, const Marks* marks) except -1 nogil:
    """Drop stop words from `scanner.tokens`, and put the rest, marked, in `scanner.spare`."""
    cdef TokenList* tokens = &scanner.tokens
    cdef TokenList* marked = &scanner.spare
    cdef Py_ssize_t* edges = token_edges(tokens)
    cdef Py_ssize_t* spans = <Py_ssize_t*>scanner.spans.data
    cdef Py_ssize_t i, size, kept = 0, end = 0
    cdef bint negated = False, mark = False
    cdef const char* token
    cdef const Character* first
    clear_tokens(marked)
    for i in range(tokens.count):
        allow_interrupt(i)
        token, size = token_at(tokens, i), token_size(tokens, i)
        if marks.negators != NULL:
            first = first_character(token, size)
            negated &= not first.flags & IS_PUNCTUATION
            mark = negated and (first.role == ROLE_LETTER or first.flags & IS_UNSPACED != 0)
            negated |= is_listed(marks.negators, token, size)
        if is_listed(marks.stop_words, token, size):
            continue
        if marks_tokens(marks):
            start_token(marked)
            if mark:
                extend_token(marked, "NOT_", 4)
            extend_token(marked, token, size)
            if marks.position:
                add_position(marked, i, tokens.count)
        if kept < i:
            memmove(tokens.text.data + end, token, size)
            edges[kept] = end
            if scanner.with_spans:
                spans[2 * kept], spans[2 * kept + 1] = spans[2 * i], spans[2 * i + 1]
        end += size
        kept += 1
    edges[kept] = end
    tokens.count = kept
    return 0
