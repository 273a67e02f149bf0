"""The tokenizer. docs/features.md states its rules.

One pass folds case and finds the tokens, without a branch for ordinary characters. It notes the few tokens
that need more, and a second pass normalizes those. No token boundary depends on the normal form.
"""

from libc.stdint cimport uint8_t, uint16_t, uint32_t

from linear_core.simd.vector cimport unlikely
from linear_core.support.buffers cimport Buffer, release, reserve
from linear_core.support.interrupts cimport allow_interrupt
from linear_core.tokenizer.ascii_blocks cimport BLOCK, Cursor, CodeUnit, take_ascii
from linear_core.tokenizer.characters cimport (
    IS_ACCENTED, IS_CONTEXTUAL, IS_PICTOGRAPH, IS_SLOW_TO_FOLD, IS_UNSTABLE, ROLE_APOSTROPHE, ROLE_FLAG_HALF,
    ROLE_IGNORED, ROLE_JOINER, ROLE_LETTER, ROLE_SINGLE, ROLE_SPACE, Character, character, lower_case,
)
from linear_core.tokenizer.normalization cimport Folding, append_normalized
from linear_core.tokenizer.text_view cimport LATIN1, UCS2, UCS4, TextView, next_utf8, put_utf8
from linear_core.tokenizer.token_list cimport (
    TokenList, clear_tokens, extend_token, release_tokens, start_token, token_at, token_edges, token_size,
)


cdef enum:
    CHUNK = 4096  # characters read between two checks for room
    SHORT_RUN = 12  # after a run of ASCII shorter than this, `take_ascii` is not tried for two blocks


ctypedef struct Rules:
    Folding folding
    int unnormalized_flags  # a token with a character that has one of these must be normalized


# Scratch space, empty when zeroed. With `with_spans`, `spans` gets each token's start and end in the text.
ctypedef struct Scanner:
    TokenList tokens
    TokenList spare
    bint with_spans
    Buffer spans  # Py_ssize_t[count, 2]
    Buffer unnormalized  # Py_ssize_t[n_unnormalized]: the tokens for the second pass, ascending
    Py_ssize_t n_unnormalized
    Py_ssize_t mark_end  # where the last combining mark ended in `tokens.text`
    int mark_class  # its combining class
    Buffer codes  # scratch for normalizing


cdef inline void set_rules(Rules* rules, bint lowercase, bint strip_accents) noexcept nogil:
    rules.folding = Folding(lowercase, strip_accents)
    rules.unnormalized_flags = IS_UNSTABLE | IS_SLOW_TO_FOLD * lowercase | IS_ACCENTED * strip_accents


cdef inline uint32_t next_code(const CodeUnit* data, Py_ssize_t* position, Py_ssize_t length) noexcept nogil:
    if CodeUnit is char:
        return next_utf8(data, position, length)
    else:
        position[0] += 1
        return data[position[0] - 1]


cdef inline const Character* peek(
    const CodeUnit* data, Py_ssize_t position, Py_ssize_t length
) noexcept nogil:
    """The next visible character, or a space at the end."""
    cdef const Character* found
    while position < length:
        found = character(next_code(data, &position, length))
        if found.role != ROLE_IGNORED:
            return found
    return character(c" ")


cdef inline int list_unnormalized(Scanner* scanner, Py_ssize_t token) except -1 nogil:
    cdef Py_ssize_t count = scanner.n_unnormalized
    cdef Py_ssize_t* listed = <Py_ssize_t*>reserve(&scanner.unnormalized, (count + 1) * sizeof(Py_ssize_t))
    if count == 0 or listed[count - 1] != token:
        listed[count] = token
        scanner.n_unnormalized += 1
    return 0


cdef inline int take_special(
    Scanner* scanner, const Rules* rules, Cursor* at, uint32_t code, const CodeUnit* data, Py_ssize_t length
) except -1 nogil:
    """Take a character whose role depends on its neighbours, or that may not be in normal form.

    Return whether it became part of a token.
    """
    cdef const Character* current = character(code)
    cdef bint unnormalized = current.flags & rules.unnormalized_flags != 0, joins_next = False, inside_word
    cdef int role = current.role, threshold = at.threshold
    if role == ROLE_IGNORED or (role == ROLE_JOINER and at.role == ROLE_SPACE):
        return False
    if role == ROLE_APOSTROPHE:
        code = c"'"
        inside_word = at.role == ROLE_LETTER and peek(data, at.position, length).role == ROLE_LETTER
        role = ROLE_LETTER if inside_word else ROLE_SINGLE
    elif role == ROLE_FLAG_HALF:
        role = ROLE_SINGLE
        joins_next = threshold != 2 and peek(data, at.position, length).role == ROLE_FLAG_HALF
    elif role > ROLE_SINGLE:  # a mark or a joiner, which stays with the character before it
        role = at.role if at.role != ROLE_SPACE else ROLE_LETTER
        threshold = 2 if at.role != ROLE_SPACE else 0
        if code == 0x200D and role == ROLE_SINGLE:  # a zero-width joiner, within an emoji sequence
            joins_next = peek(data, at.position, length).flags & IS_PICTOGRAPH != 0
        # Combining marks that are out of canonical order.
        unnormalized |= scanner.mark_end == at.end and scanner.mark_class > current.combining_class > 0

    at.count += role > threshold
    at.role = role
    at.threshold = 2 if joins_next else role & 1
    if role == ROLE_SPACE:
        return False
    at.end += put_utf8(scanner.tokens.text.data + at.end, code)
    scanner.mark_end, scanner.mark_class = at.end, current.combining_class
    if unnormalized:
        list_unnormalized(scanner, at.count - 1)
    return True


cdef inline int scan_chunk(
    Scanner* scanner, const Rules* rules, Cursor* at, const CodeUnit* data, Py_ssize_t stop, Py_ssize_t length
) except -1 nogil:
    # Locals, since stores through `text` could alias any field.
    cdef Py_ssize_t position = at.position, end = at.end, count = at.count, following, taken, limit
    cdef Py_ssize_t blocks_from = stop if scanner.with_spans else position
    cdef Py_ssize_t room = count + stop - position + 1
    cdef char* text = <char*>reserve(&scanner.tokens.text, end + 4 * (stop - position))
    cdef Py_ssize_t* edges = <Py_ssize_t*>reserve(&scanner.tokens.edges, room * sizeof(Py_ssize_t))
    cdef Py_ssize_t* spans = NULL
    cdef int role = at.role, threshold = at.threshold, special = rules.unnormalized_flags | IS_CONTEXTUAL
    cdef int folds = -rules.folding.lowercase  # a mask
    cdef bint written
    cdef uint32_t code
    cdef const Character* current
    if scanner.with_spans:
        spans = <Py_ssize_t*>reserve(&scanner.spans, 2 * room * sizeof(Py_ssize_t))
    while position < stop:
        if position >= blocks_from and threshold != 2:
            at[0] = Cursor(position, end, count, role, threshold)
            taken = take_ascii(data, stop, rules.folding.lowercase, at, text, edges)
            position, end, count, role, threshold = at.position, at.end, at.count, at.role, at.threshold
            if taken >= BLOCK - 2 or position == stop:
                continue
            if taken < SHORT_RUN:
                blocks_from = position + 2 * BLOCK
        # Ordinary characters have a loop of their own, which is short enough to keep all in registers.
        limit = position + 1 if spans != NULL else max(min(blocks_from, stop), position + 1)
        if spans != NULL:
            spans[2 * count] = position
        while True:
            edges[count] = end
            following = position
            code = next_code(data, &following, length)
            position = following
            current = character(code)
            if unlikely(current.flags & special):
                break
            role = current.role
            count += role > threshold
            threshold = role & 1
            end += put_utf8(text + end, code + (current.to_folded & folds)) & -(role != ROLE_SPACE)
            if position >= limit:
                break
        written = role != ROLE_SPACE
        if current.flags & special:
            at[0] = Cursor(position, end, count, role, threshold)
            written = take_special(scanner, rules, at, code, data, length)
            end, count, role, threshold = at.end, at.count, at.role, at.threshold
        if spans != NULL and written:
            spans[2 * count - 1] = position
    edges[count] = end
    at[0] = Cursor(position, end, count, role, threshold)
    return 0


cdef inline int normalize_listed(Scanner* scanner, const Rules* rules) except -1 nogil:
    cdef TokenList source = scanner.tokens
    cdef const Py_ssize_t* listed = <Py_ssize_t*>scanner.unnormalized.data
    cdef const Py_ssize_t* last = listed + scanner.n_unnormalized
    cdef Py_ssize_t i
    clear_tokens(&scanner.spare)
    for i in range(source.count):
        allow_interrupt(i)
        if listed < last and listed[0] == i:
            listed += 1
            append_normalized(
                &scanner.spare, token_at(&source, i), token_size(&source, i), rules.folding, &scanner.codes
            )
        else:
            start_token(&scanner.spare)
            extend_token(&scanner.spare, token_at(&source, i), token_size(&source, i))
    scanner.tokens = scanner.spare
    scanner.spare = source
    return 0


cdef inline int scan(Scanner* scanner, const Rules* rules, const TextView* view) except -1 nogil:
    """Fill `scanner.tokens`."""
    cdef Cursor at = Cursor(0, 0, 0, ROLE_SPACE, 0)
    cdef Py_ssize_t stop = 0, length = view.length
    clear_tokens(&scanner.tokens)
    scanner.n_unnormalized = scanner.mark_class = 0
    while at.position < length:
        allow_interrupt(stop)
        stop = min(stop + CHUNK, length)
        if view.kind == LATIN1:
            scan_chunk(scanner, rules, &at, <const uint8_t*>view.data, stop, length)
        elif view.kind == UCS2:
            scan_chunk(scanner, rules, &at, <const uint16_t*>view.data, stop, length)
        elif view.kind == UCS4:
            scan_chunk(scanner, rules, &at, <const uint32_t*>view.data, stop, length)
        else:
            scan_chunk(scanner, rules, &at, <const char*>view.data, stop, length)
    scanner.tokens.count = at.count
    if scanner.n_unnormalized > 0:
        normalize_listed(scanner, rules)
    return 0


cdef inline int take_tokens(
    Scanner* scanner, const Rules* rules, const TokenList* given, Py_ssize_t first, Py_ssize_t stop
) except -1 nogil:
    """Fill `scanner.tokens` with a caller's own, folded by the rules but not split."""
    cdef Py_ssize_t i, j, size
    cdef char* token
    cdef uint8_t bits
    clear_tokens(&scanner.tokens)
    scanner.n_unnormalized = 0
    for i in range(first, stop):
        size = token_size(given, i)
        start_token(&scanner.tokens)
        extend_token(&scanner.tokens, token_at(given, i), size)
        token = scanner.tokens.text.data + token_edges(&scanner.tokens)[i - first]
        bits = 0
        for j in range(size):
            bits |= token[j]
        if bits >= 128:
            list_unnormalized(scanner, i - first)
        elif rules.folding.lowercase:
            for j in range(size):
                token[j] = lower_case(token[j])
    if scanner.n_unnormalized > 0:
        normalize_listed(scanner, rules)
    return 0


cdef inline void release_scanner(Scanner* scanner) noexcept nogil:
    release_tokens(&scanner.tokens)
    release_tokens(&scanner.spare)
    release(&scanner.spans)
    release(&scanner.unnormalized)
    release(&scanner.codes)
