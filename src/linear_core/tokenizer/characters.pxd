"""What Unicode 15.0 says about a character, whatever the version of Python."""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t


cdef extern from "tokenizer/unicode_tables.h" nogil:
    enum:
        ROLE_SPACE  # separates tokens
        ROLE_LETTER  # runs of these are words: letters, digits, the underscore
        ROLE_SINGLE  # a token by itself: punctuation, symbols, letters of scripts without spaces
        ROLE_MARK  # stays with the character before it
        ROLE_JOINER
        ROLE_APOSTROPHE
        ROLE_FLAG_HALF
        ROLE_IGNORED  # invisible: byte order marks, soft hyphens, direction marks, variation selectors

    enum:
        IS_CONTEXTUAL  # its role is none of the first three
        IS_UNSTABLE  # NFC may change it
        IS_SLOW_TO_FOLD  # adding `to_folded` is not the whole of its case folding
        IS_ACCENTED  # an accent, or composed with one
        IS_ACCENT
        IS_COMPOSED
        IS_SECOND_PART  # may compose with a character before it
        IS_UPPER_CASE
        IS_LOWER_CASE
        IS_DIGIT
        IS_ALPHABETIC  # a letter or mark of any script
        IS_UNSPACED  # a letter of a script without spaces
        IS_PICTOGRAPH
        IS_PUNCTUATION

    ctypedef struct Character:
        int32_t to_folded
        uint16_t flags
        uint8_t role
        uint8_t combining_class

    const Character CHARACTERS[]
    const uint16_t BLOCK_OF[]
    const uint16_t BLOCKS[]


cdef inline const Character* character(uint32_t code) noexcept nogil:
    """`code` must be at most 0x10FFFF."""
    return &CHARACTERS[BLOCKS[BLOCK_OF[code >> 7] << 7 | code & 127]]


cdef inline bint character_is(uint32_t code, int flags) noexcept nogil:
    return character(code).flags & flags != 0


cdef inline uint32_t lower_case(uint32_t code) noexcept nogil:
    """Case folding that keeps one character for one."""
    return code + character(code).to_folded
