"""The keys of template features and listed phrases, as `taggers.token_index` describes them."""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from linear_core.hashing.string_table cimport StringTable, find_string, string_at, string_key, string_size
from linear_core.support.buffers cimport reserve
from linear_core.tokenizer.text_view cimport decode_utf8
from linear_core.tokenizer.token_list cimport TokenList


cdef enum:
    FAMILY_BYTES = 2
    VALUE_BYTES = 4


cdef inline uint32_t seven_bit(int32_t number) noexcept nogil:
    """-1, the id of an unknown value, gives that of the last value that a table can hold."""
    cdef uint32_t n = number
    return n & 0x7F | (n << 1) & 0x7F00 | (n << 2) & 0x7F0000 | (n << 3) & 0x7F000000


cdef inline Py_ssize_t read_digits(const char* digits, int count) noexcept nogil:
    """The inverse of `seven_bit`."""
    cdef Py_ssize_t i, number = 0
    for i in range(count):
        number |= digits[i] << 7 * i
    return number


cdef inline object key_name(const char* key, list families, const StringTable* values):
    """The pieces of the key's family, with the key's values between them."""
    cdef Py_ssize_t i, value
    pieces = families[read_digits(key, FAMILY_BYTES)]
    name = pieces[0]
    for i in range(1, len(pieces)):
        value = read_digits(key + FAMILY_BYTES + (i - 1) * VALUE_BYTES, VALUE_BYTES)
        name += decode_utf8(string_at(values, value), string_size(values, value)) + pieces[i]
    return name


cdef inline char* blank_keys(
    TokenList* keys, int32_t family, Py_ssize_t size, Py_ssize_t count
) except NULL nogil:
    """Make `keys` a list of `count` keys of this size, with only the family written."""
    cdef char* text = <char*>reserve(&keys.text, count * size)
    cdef Py_ssize_t* edges = <Py_ssize_t*>reserve(&keys.edges, (count + 1) * sizeof(Py_ssize_t))
    cdef uint16_t head = seven_bit(family)
    cdef Py_ssize_t i
    for i in range(count):
        memcpy(text + i * size, &head, FAMILY_BYTES)
        edges[i + 1] = (i + 1) * size
    keys.count = count
    return text + FAMILY_BYTES


cdef inline void put_value(char* target, int32_t value) noexcept nogil:
    cdef uint32_t code = seven_bit(value)
    memcpy(target, &code, VALUE_BYTES)


cdef inline Py_ssize_t longest_phrase(
    const StringTable* beginnings, const uint8_t* whole, TokenList* key, const int32_t** words,
    Py_ssize_t count,
) except -1 nogil:
    """How many of the words the longest listed phrase covers. `key` starts with the list's number."""
    cdef Py_ssize_t i, size = FAMILY_BYTES, longest = 0
    cdef int32_t phrase
    for i in range(count):
        put_value(<char*>reserve(&key.text, size + VALUE_BYTES) + size, words[i][0])
        size += VALUE_BYTES
        phrase = find_string(beginnings, string_key(beginnings, key.text.data, size), key.text.data, size)
        if phrase < 0:
            break
        if whole[phrase]:
            longest = i + 1
    return longest
