"""A token in normal form: NFC(strip accents(fold case(NFD(token)))), after Unicode Standard Annex 15."""

from libc.stdint cimport uint32_t, uint64_t

from linear_core.support.buffers cimport Buffer, reserve
from linear_core.support.interrupts cimport allow_interrupt
from linear_core.tokenizer.characters cimport (
    IS_ACCENT, IS_COMPOSED, IS_SECOND_PART, IS_SLOW_TO_FOLD, ROLE_APOSTROPHE, Character, character,
    character_is,
)
from linear_core.tokenizer.text_view cimport next_utf8, put_utf8
from linear_core.tokenizer.token_list cimport TokenList, start_token, token_edges


cdef extern from "tokenizer/unicode_tables.h" nogil:
    enum:
        DECOMPOSITION_COUNT, COMPOSITION_COUNT, FOLDING_COUNT
    const uint32_t DECOMPOSITIONS[][3]  # character, first part, second part or 0
    const uint32_t COMPOSITIONS[][3]  # first part, second part, character
    const uint32_t FOLDINGS[][4]  # character, up to three folded ones


cdef enum:
    MOST_PARTS = 4  # of one character, decomposed or folded
    DOT_ABOVE = 0x307
    # Hangul syllables are composed by arithmetic.
    SYLLABLES = 0xAC00
    SYLLABLE_COUNT = 11172
    LEADS = 0x1100
    LEAD_COUNT = 19
    VOWELS = 0x1161
    VOWEL_COUNT = 21
    TRAILS = 0x11A7
    TRAIL_COUNT = 28


ctypedef struct Folding:
    bint lowercase
    bint strip_accents


cdef inline const uint32_t* first_row_from(
    const uint32_t* rows, Py_ssize_t count, int width, uint32_t first, uint32_t second
) noexcept nogil:
    """The first row of a sorted table that is not below (first, second), or else the last row."""
    cdef Py_ssize_t half
    while count > 1:
        half = count // 2
        if <uint64_t>rows[(half - 1) * width] << 32 | rows[(half - 1) * width + 1] < (
            <uint64_t>first << 32 | second
        ):
            rows += half * width
        count -= half
    return rows


cdef inline Py_ssize_t decompose(uint32_t code, uint64_t* codes, Py_ssize_t count) noexcept nogil:
    cdef const uint32_t* row
    if character_is(code, IS_COMPOSED):
        row = first_row_from(&DECOMPOSITIONS[0][0], DECOMPOSITION_COUNT, 3, code, 0)
        count = decompose(row[1], codes, count)
        return decompose(row[2], codes, count) if row[2] != 0 else count
    codes[count] = code
    return count + 1


cdef inline int sort_run(uint64_t* marks, Py_ssize_t count) except -1 nogil:
    """A stable sort by combining class, one pass for each class. The items' high halves hold the output."""
    cdef Py_ssize_t i, done = 0
    cdef uint64_t code
    cdef int own, following, wanted = 0
    while done < count:
        following = 255
        for i in range(count):
            allow_interrupt(i)
            code = <uint32_t>marks[i]
            own = character(code).combining_class
            if own == wanted:
                marks[done] |= code << 32
                done += 1
            elif wanted < own < following:
                following = own
        wanted = following
    for i in range(count):
        marks[i] >>= 32
    return 0


cdef inline int order_marks(uint64_t* codes, Py_ssize_t count) except -1 nogil:
    """Sort each run of combining marks by class."""
    cdef Py_ssize_t i, first = 0
    for i in range(count + 1):
        if i == count or character(codes[i]).combining_class == 0:
            if i - first > 1:
                sort_run(codes + first, i - first)
            first = i + 1
    return 0


cdef inline uint32_t composite(uint32_t first, uint32_t second) noexcept nogil:
    """The character that two compose into, or 0."""
    if first - LEADS < LEAD_COUNT and second - VOWELS < VOWEL_COUNT:
        return SYLLABLES + ((first - LEADS) * VOWEL_COUNT + second - VOWELS) * TRAIL_COUNT
    if first - SYLLABLES < SYLLABLE_COUNT and (first - SYLLABLES) % TRAIL_COUNT == 0:
        return first + second - TRAILS if 0 < second - TRAILS < TRAIL_COUNT else 0
    cdef const uint32_t* row = first_row_from(&COMPOSITIONS[0][0], COMPOSITION_COUNT, 3, first, second)
    return row[2] if row[0] == first and row[1] == second else 0


cdef inline Py_ssize_t compose(uint64_t* codes, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, kept = 0, starter = -1
    cdef int last_class = 0
    cdef uint32_t joined
    cdef const Character* current
    for i in range(count):
        current = character(codes[i])
        if current.flags & IS_SECOND_PART and starter >= 0:
            if starter == kept - 1 or last_class < current.combining_class:
                joined = composite(codes[starter], codes[i])
                if joined != 0:
                    codes[starter] = joined
                    continue
        last_class = current.combining_class
        if last_class == 0:
            starter = kept
        codes[kept] = codes[i]
        kept += 1
    return kept


cdef inline Py_ssize_t fold(
    const uint64_t* codes, Py_ssize_t count, Folding folding, uint64_t* folded
) noexcept nogil:
    cdef Py_ssize_t i, j, kept = 0
    cdef const Character* current
    cdef const uint32_t* row
    for i in range(count):
        current = character(codes[i])
        if folding.strip_accents and current.flags & IS_ACCENT and kept > 0:
            continue
        # Turkish İ decomposes into I and a dot, which the small i has already.
        if folding.lowercase and codes[i] == DOT_ABOVE and kept > 0 and folded[kept - 1] == c"i":
            continue
        if folding.lowercase and current.flags & IS_SLOW_TO_FOLD:
            row = first_row_from(&FOLDINGS[0][0], FOLDING_COUNT, 4, codes[i], 0)
            for j in range(1, 4):
                folded[kept] = row[j]
                kept += row[j] != 0
        else:
            folded[kept] = codes[i] + (current.to_folded if folding.lowercase else 0)
            kept += 1
    return kept


cdef inline int append_normalized(
    TokenList* tokens, const char* data, Py_ssize_t size, Folding folding, Buffer* scratch
) except -1 nogil:
    """Add the token `data`, which must not lie in `tokens`."""
    cdef Py_ssize_t i, position = 0, count = 0, step = 0
    cdef uint64_t* codes = <uint64_t*>reserve(scratch, 0)
    cdef uint32_t code
    while position < size:
        allow_interrupt(step)
        step += 1
        code = next_utf8(data, &position, size)
        codes = <uint64_t*>reserve(scratch, (count + MOST_PARTS) * sizeof(uint64_t))
        count = decompose(c"'" if character(code).role == ROLE_APOSTROPHE else code, codes, count)
    order_marks(codes, count)
    codes = <uint64_t*>reserve(scratch, (MOST_PARTS * count + 1) * sizeof(uint64_t))
    cdef uint64_t* folded = codes + count
    count = compose(folded, fold(codes, count, folding, folded))

    start_token(tokens)
    cdef Py_ssize_t* end = token_edges(tokens) + tokens.count
    cdef char* text = <char*>reserve(&tokens.text, end[0] + 4 * count)
    for i in range(count):
        end[0] += put_utf8(text + end[0], folded[i])
    return 0
