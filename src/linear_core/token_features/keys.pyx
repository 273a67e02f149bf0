"""Whole tables of the keys of template features, taken apart. `feature_keys` has their format."""

import numpy as np

from libc.stdint cimport int32_t, uint8_t

from linear_core.hashing.string_table cimport StringTable, string_at, string_size, string_table_of
from linear_core.token_features.feature_keys cimport (
    FAMILY_BYTES, VALUE_BYTES, key_name, put_value, read_digits,
)


def feature_name(list families not None, values, table, Py_ssize_t feature):
    cdef const StringTable* keys = string_table_of(table)
    if not 0 <= feature < keys.size:
        raise IndexError(f"no feature {feature}")
    return key_name(string_at(keys, feature), families, string_table_of(values))


def parts(table, const int32_t[::1] widths not None, Py_ssize_t n_values, Py_ssize_t most):
    """The values in the first `most` keys, and the family of each. A family has `widths[family]` values.

    The keys may come from anywhere.
    """
    cdef const StringTable* keys = string_table_of(table)
    cdef Py_ssize_t i, j, family, size, found = 0, count = min(most, keys.size)
    cdef Py_ssize_t total = string_at(keys, count) - string_at(keys, 0)
    cdef const char* key = string_at(keys, 0)
    cdef uint8_t bits = 0
    result = np.empty((2, total // VALUE_BYTES), np.int32)
    cdef int32_t[::1] values = result[0], families = result[1]
    for i in range(total):
        bits |= key[i]
    for i in range(count):
        key, size = string_at(keys, i), string_size(keys, i)
        family = read_digits(key, FAMILY_BYTES) if size >= FAMILY_BYTES and bits < 128 else len(widths)
        if family >= len(widths) or size != FAMILY_BYTES + VALUE_BYTES * widths[family]:
            raise ValueError("a feature's key does not fit its template")
        for j from FAMILY_BYTES <= j < size by VALUE_BYTES:
            values[found], families[found] = read_digits(key + j, VALUE_BYTES), family
            if values[found] >= n_values:
                raise ValueError("a feature's key has an unknown value")
            found += 1
    return result[0, :found], result[1, :found]


def renumbered(table, const int32_t[::1] numbers not None):
    """`to_arrays` of sound keys, with each value replaced by `numbers[value]`."""
    text, sizes = table.to_arrays()
    cdef const StringTable* keys = string_table_of(table)
    cdef uint8_t[::1] changed = text.copy()
    cdef Py_ssize_t i, j, start
    for i in range(keys.size):
        start = string_at(keys, i) - string_at(keys, 0)
        for j from start + FAMILY_BYTES <= j < start + string_size(keys, i) by VALUE_BYTES:
            put_value(<char*>&changed[j], numbers[read_digits(<char*>&changed[j], VALUE_BYTES)])
    return np.asarray(changed), sizes
