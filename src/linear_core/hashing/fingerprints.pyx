"""Hashes by which copies and near-copies of a row are found. datasets/copies.py says how they are used."""

import os

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from linear_core.hashing.hashes cimport hash_bytes, hash_pair
from linear_core.support.interrupts cimport allow_interrupt
from linear_core.tokenizer.characters cimport IS_ALPHABETIC, character_is
from linear_core.tokenizer.document_list cimport DocumentList, documents_of
from linear_core.tokenizer.scanner cimport Rules, Scanner, release_scanner, scan, set_rules
from linear_core.tokenizer.text_view cimport next_utf8
from linear_core.tokenizer.token_list cimport TokenList, token_at, token_size


cdef enum:
    BINS = 32
    LEAST_SHARED = 5  # bins; in a shorter text one word is too much of the meaning

N_BINS = BINS
cdef double LEAST_SIMILARITY = 0.6
cdef Rules RULES
set_rules(&RULES, True, False)


cdef inline bint is_word(const char* token, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t position = 0
    return c"a" <= token[0] <= c"z" or character_is(next_utf8(token, &position, size), IS_ALPHABETIC)


cdef inline int hash_tokens(
    const TokenList* tokens, uint64_t* exact, uint64_t* wording, uint16_t* minhash
) except -1 nogil:
    """`minhash` has, for each bin, 16 bits of the least hash of a word pair in it (Li, Owen & Zhang 2012)."""
    cdef uint64_t least[BINS]
    cdef uint64_t of_tokens = 0, of_words = 0, previous = 0, word, pair
    cdef Py_ssize_t i
    memset(least, 255, sizeof(least))
    for i in range(tokens.count):
        allow_interrupt(i)
        word = hash_bytes(token_at(tokens, i), token_size(tokens, i), 0)
        of_tokens = hash_pair(of_tokens, word, 0)
        if is_word(token_at(tokens, i), token_size(tokens, i)):
            of_words, pair, previous = hash_pair(of_words, word, 0), hash_pair(previous, word, 0), word
            least[pair >> 59] = min(least[pair >> 59], pair)
    exact[0], wording[0] = of_tokens, of_words if of_words else of_tokens
    for i in range(BINS):
        minhash[i] = 0 if least[i] == ~<uint64_t>0 else <uint16_t>(least[i] >> 16) | 1
    return 0


def hash_texts(
    batch, Py_ssize_t start, Py_ssize_t stop,
    uint64_t[::1] exact, uint64_t[::1] wording, uint16_t[:, ::1] minhash,
):
    """Fill these rows. An empty bin of `minhash` is 0."""
    cdef DocumentList* documents = documents_of(batch, start, stop)
    cdef Scanner scanner
    cdef Py_ssize_t row
    memset(&scanner, 0, sizeof(scanner))
    try:
        with nogil:
            for row in range(start, stop):
                scan(&scanner, &RULES, documents.texts + row)
                hash_tokens(&scanner.tokens, &exact[row], &wording[row], &minhash[row, 0])
    finally:
        release_scanner(&scanner)


def hash_rows(
    const uint32_t[::1] bits, const int32_t[::1] indices, const int64_t[::1] indptr,
    Py_ssize_t start, Py_ssize_t stop, uint64_t[::1] exact,
):
    """Of float32 rows, dense if `indptr` is None. Neither the order of entries nor stored zeros count."""
    cdef bint dense = indptr is None
    cdef Py_ssize_t row, j, first, end, width = indices.shape[0]
    cdef uint64_t total
    with nogil:
        for row in range(start, stop):
            first = row * width if dense else indptr[row]
            end, total = first + width if dense else indptr[row + 1], 0
            for j in range(first, end):
                if bits[j] << 1:
                    total += hash_pair(indices[j - first if dense else j], bits[j], 0)
            exact[row] = total


def find_first_equal(const uint64_t[::1] keys, const uint64_t[::1] ranks, int32_t[::1] firsts):
    """For each key, the row of least rank that has it. Without `ranks`, the first."""
    cdef uint64_t slot, seed = int.from_bytes(os.urandom(8))  # so that no input can crowd the table
    cdef int shift = 63 - int(len(firsts)).bit_length()
    cdef int32_t[::1] table = np.full(<Py_ssize_t>1 << (64 - shift), -1, np.int32)
    cdef uint32_t[::1] slots = np.empty(len(firsts), np.uint32)
    cdef bint ranked = ranks is not None
    cdef int32_t row
    with nogil:
        for row in range(firsts.shape[0]):
            slot = hash_pair(keys[row], 0, seed) >> shift
            while table[slot] >= 0 and keys[table[slot]] != keys[row]:
                slot = (slot + 1) & (table.shape[0] - 1)
            if table[slot] < 0 or ranked and ranks[row] < ranks[table[slot]]:
                table[slot] = row
            slots[row] = <uint32_t>slot
        for row in range(firsts.shape[0]):
            firsts[row] = table[slots[row]]


cdef inline bint are_similar(const uint16_t* left, const uint16_t* right) noexcept nogil:
    """The share of filled bins that agree estimates the Jaccard similarity (Broder 1997)."""
    cdef int k, shared = 0, filled = 0
    for k in range(BINS):
        shared += (left[k] == right[k]) & (left[k] != 0)
        filled += (left[k] | right[k]) != 0
    return shared >= LEAST_SHARED and shared >= LEAST_SIMILARITY * filled


cdef inline int32_t find_root(int32_t* parents, int32_t row) noexcept nogil:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


def join_similar(const uint16_t[:, ::1] minhash, const int32_t[::1] candidates, int32_t[::1] groups):
    """Join each row's group to its candidate's, if the two are similar. A group is named by its first row."""
    cdef int32_t row, left, right
    with nogil:
        for row in range(groups.shape[0]):
            if candidates[row] != row and are_similar(&minhash[row, 0], &minhash[candidates[row], 0]):
                left, right = find_root(&groups[0], row), find_root(&groups[0], candidates[row])
                groups[max(left, right)] = min(left, right)
        for row in range(groups.shape[0]):
            groups[row] = groups[groups[row]]
