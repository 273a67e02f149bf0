"""Move n-grams from one pair table to another, and give them a fixed order."""

import numpy as np

from libc.stdint cimport int32_t, uint64_t

from linear_core.hashes cimport hash_bytes, hash_pair
from linear_core.interrupts cimport allow_interrupt
from linear_core.pair_table cimport (
    PairTable, add_pair, pair_hash, pair_table_of, prefetch_pair, reserve_pairs,
)
from linear_core.string_table cimport StringTable, string_at, string_size, string_table_of
from linear_core.terms cimport NUMBER_MASK, PAIR_TERM


cdef enum:
    AHEAD = 16

FIRST_PAIR = PAIR_TERM + 1


def add_pairs(
    target, const int32_t[:, ::1] pairs not None, const int32_t[::1] chosen not None,
    const int32_t[::1] word_terms not None,
):
    """Add the chosen pairs, in rising order, and return each pair's number in `target` (0 if not chosen).

    `word_terms[word]` is a word's term in the target. The parts of a chosen pair must be chosen too.
    """
    cdef PairTable* table = pair_table_of(target)
    result = np.zeros(len(pairs), np.int32)
    cdef int32_t[::1] numbers = result
    cdef Py_ssize_t i, count = len(chosen)
    cdef int32_t left, right
    with nogil:
        reserve_pairs(table, count)
        for i in range(count):
            allow_interrupt(i)
            if i + AHEAD < count and pairs[chosen[i + AHEAD], 0] < PAIR_TERM:
                left, right = pairs[chosen[i + AHEAD], 0], pairs[chosen[i + AHEAD], 1]
                prefetch_pair(table, pair_hash(table, word_terms[left], word_terms[right]))
            left, right = pairs[chosen[i], 0], word_terms[pairs[chosen[i], 1]]
            left = word_terms[left] if left < PAIR_TERM else PAIR_TERM + numbers[(left & NUMBER_MASK) - 1]
            numbers[chosen[i]] = 1 + add_pair(table, pair_hash(table, left, right), left, right)
    return result


def fingerprints(words, const int32_t[:, ::1] pairs not None, grams):
    """The feature hash of every term, which depends on nothing but its text."""
    cdef const StringTable* word_table = string_table_of(words)
    cdef const StringTable* gram_table = string_table_of(grams)
    cdef Py_ssize_t i, first_pair = word_table.size + 2, first_gram = first_pair + len(pairs) + 1
    cdef int32_t left
    result = np.zeros(first_gram + gram_table.size, np.uint64)
    cdef uint64_t[::1] hashes = result
    with nogil:
        for i in range(word_table.size):
            hashes[1 + i] = hash_bytes(string_at(word_table, i), string_size(word_table, i), 0)
        for i in range(len(pairs)):
            left = pairs[i, 0] if pairs[i, 0] < PAIR_TERM else first_pair + (pairs[i, 0] & NUMBER_MASK) - 1
            hashes[first_pair + i] = hash_pair(hashes[left], hashes[pairs[i, 1]], 0)
        for i in range(gram_table.size):
            hashes[first_gram + i] = hash_pair(
                1, hash_bytes(string_at(gram_table, i), string_size(gram_table, i), 0), 0
            )
    return result
