"""The tokenizer's rules for ASCII, 64 characters at a time, as bit masks."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from linear_core.simd.vector cimport lowest_bit, top_bits, unlikely
from linear_core.tokenizer.characters cimport ROLE_LETTER, ROLE_SINGLE


cdef enum:
    BLOCK = 64
    COPY = 16  # bytes of a token that are copied whatever its size

ctypedef fused CodeUnit:
    char  # UTF-8, which includes ASCII; the others are Python's three widths of string
    uint8_t
    uint16_t
    uint32_t


# The roles are 0 for a space, 1 for a letter and 2 for a single. A character starts a token if its role is
# above `threshold`, which is 1 after a letter, 2 where the next symbol must join this one, and otherwise 0.
ctypedef struct Cursor:
    Py_ssize_t position  # in the text
    Py_ssize_t end  # of the tokens' bytes
    Py_ssize_t count  # of tokens
    int role  # of the last character
    int threshold


cdef inline Py_ssize_t take_ascii(
    const CodeUnit* data, Py_ssize_t stop, bint lowercase, Cursor* at, char* text, Py_ssize_t* edges
) noexcept nogil:
    """Take up to a block of ASCII, and return how much. `at.threshold` must not be 2."""
    cdef CodeUnit padded[BLOCK]
    cdef uint8_t folded[BLOCK + COPY]
    cdef uint8_t letter_bytes[BLOCK]
    cdef uint8_t visible_bytes[BLOCK]
    cdef uint8_t apostrophe_bytes[BLOCK]
    cdef uint8_t code, case_bit = 32 if lowercase else 0
    cdef Py_ssize_t i, size = min(stop - at.position, BLOCK - 1)
    data += at.position
    if stop - at.position < BLOCK:
        memset(padded, 0x80, sizeof(padded))
        memcpy(padded, data, size * sizeof(CodeUnit))
        data = padded
    for i in range(BLOCK):
        if CodeUnit is char or CodeUnit is uint8_t:
            code = data[i]
        else:
            code = data[i] if data[i] < 0x80 else 0x80
        folded[i] = code | (case_bit if <uint8_t>(code - c"A") < 26 else 0)
        letter_bytes[i] = -(
            (<uint8_t>((code | 32) - c"a") < 26) | (<uint8_t>(code - c"0") < 10) | (code == c"_")
        )
        visible_bytes[i] = -(<uint8_t>(code - 33) < 94)
        apostrophe_bytes[i] = -(code == c"'")

    # Stop at the first character that is not ASCII, and before an apostrophe whose next one is unknown.
    cdef uint64_t unknown = top_bits(folded) | <uint64_t>1 << size, apostrophes = top_bits(apostrophe_bytes)
    size = lowest_bit(unknown | apostrophes & unknown >> 1)
    if size == 0:
        return 0
    cdef uint64_t taken = (<uint64_t>1 << size) - 1, after_letter = at.threshold
    cdef uint64_t visible = top_bits(visible_bytes) & taken, letters = top_bits(letter_bytes)
    # An apostrophe between letters is a letter. A token is a run of letters, or any other visible character.
    letters = (letters | apostrophes & (letters << 1 | after_letter) & letters >> 1) & taken
    cdef uint64_t starts = visible & ~(letters & letters << 1), lasts = visible & ~(letters & letters >> 1)

    cdef Py_ssize_t first, length, end = at.end, count = at.count
    # If the block starts inside a word, its first token extends the last one, which keeps its start.
    cdef Py_ssize_t kept_edge = 0
    cdef bint continues = letters & after_letter
    if continues:
        count -= 1
        kept_edge = edges[count]
    cdef Py_ssize_t* first_edge = edges + count
    while starts != 0:
        first = lowest_bit(starts)
        length = lowest_bit(lasts) + 1 - first
        memcpy(text + end, folded + first, COPY)
        if unlikely(length > COPY):
            memcpy(text + end, folded + first, length)
        edges[count] = end
        end += length
        count += 1
        starts &= starts - 1
        lasts &= lasts - 1
    if continues:
        first_edge[0] = kept_edge
    cdef int role = ROLE_SINGLE * (visible >> (size - 1) & 1) - ROLE_LETTER * (letters >> (size - 1) & 1)
    at[0] = Cursor(at.position + size, end, count, role, role & 1)
    return size
