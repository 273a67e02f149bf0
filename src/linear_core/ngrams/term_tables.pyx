"""Passes over the tables of a whole vocabulary: merging, ordering and naming its terms."""

import numpy as np

from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from linear_core.hashing.hashes cimport hash_bytes, hash_pair
from linear_core.hashing.lookups cimport BATCH, look_up_pairs
from linear_core.hashing.pair_table cimport PairTable, pair_table_of, reserve_pairs
from linear_core.hashing.string_table cimport StringTable, string_at, string_size, string_table_of
from linear_core.ngrams.terms cimport NUMBER_MASK, PAIR_TERM, TermLayout, term_index
from linear_core.support.buffers cimport Buffer
from linear_core.support.interrupts cimport allow_interrupt
from linear_core.tokenizer.text_view cimport decode_utf8
from linear_core.tokenizer.token_list cimport (
    TokenList, clear_tokens, extend_token, release_tokens, start_token, token_at, token_size,
)


cdef enum:
    LOW = 1024  # document frequencies below this have their idf cached

FIRST_PAIR = PAIR_TERM + 1


cdef inline int32_t new_term(int32_t term, const int32_t* words, const int32_t* pairs) noexcept nogil:
    return (term & PAIR_TERM) + (pairs if term >= PAIR_TERM else words)[term & NUMBER_MASK]


def add_pairs(
    target, const int32_t[:, ::1] pairs not None, const int32_t[::1] chosen not None,
    const int32_t[::1] word_terms not None,
):
    """Add the chosen pairs, in rising order, and return their numbers in `target` by their old numbers.

    `word_terms[word]` is a word's term in the target. The parts of a chosen pair must be chosen too.
    """
    cdef PairTable* table = pair_table_of(target)
    result = np.zeros(len(pairs) + 1, np.int32)
    cdef int32_t[::1] numbers = result
    cdef int32_t lefts[BATCH]
    cdef int32_t rights[BATCH]
    cdef int32_t added[BATCH]
    cdef Py_ssize_t i, size, done = 0, count = len(chosen)
    cdef const int32_t* pair
    with nogil:
        reserve_pairs(table, table.size + count)
        while done < count:
            size = 0
            while size < BATCH and done + size < count:
                allow_interrupt(4 * (done + size))
                pair = &pairs[chosen[done + size], 0]
                if size and pair[0] - PAIR_TERM > chosen[done]:
                    break  # its left part is in this batch, and has no new number yet
                lefts[size] = new_term(pair[0], &word_terms[0], &numbers[0])
                rights[size] = word_terms[pair[1]]
                size += 1
            look_up_pairs(table, True, lefts, rights, size, 0, added)
            for i in range(size):
                numbers[chosen[done + i] + 1] = added[i]
            done += size
    return result


def mark_parts(const int32_t[:, ::1] pairs not None, uint8_t[::1] needed not None, Py_ssize_t first_pair):
    """Mark the parts of each `needed` pair. They come before it, so one pass backward is enough."""
    cdef Py_ssize_t i
    cdef TermLayout layout = TermLayout(first_pair - 1, 0, 0)
    cdef uint8_t mark
    with nogil:
        for i in range(len(pairs) - 1, -1, -1):
            mark = needed[first_pair + i]
            needed[term_index(layout, pairs[i, 0]) & -mark] = mark
            needed[pairs[i, 1] & -mark] = mark


def fingerprints(words, const int32_t[:, ::1] pairs not None, chars):
    """The feature hash of every term, which depends on nothing but its text."""
    cdef const StringTable* word_table = string_table_of(words)
    cdef const StringTable* char_table = string_table_of(chars)
    cdef Py_ssize_t i, first_pair = word_table.size + 2, first_char = first_pair + len(pairs) + 1
    cdef TermLayout layout = TermLayout(first_pair - 1, 0, 0)
    result = np.zeros(first_char + char_table.size, np.uint64)
    cdef uint64_t[::1] hashes = result
    with nogil:
        for i in range(word_table.size):
            hashes[1 + i] = hash_bytes(string_at(word_table, i), string_size(word_table, i), 0)
        for i in range(len(pairs)):
            hashes[first_pair + i] = hash_pair(
                hashes[term_index(layout, pairs[i, 0])], hashes[pairs[i, 1]], 0
            )
        for i in range(char_table.size):
            hashes[first_char + i] = hash_pair(
                1, hash_bytes(string_at(char_table, i), string_size(char_table, i), 0), 0
            )
    return result


def number_terms(
    int32_t[::1] columns not None, const int32_t[::1] counts not None, int least, Py_ssize_t first,
    int64_t[::1] frequencies not None,
):
    """Give the columns from `first` on to the terms that have column -1 and at least `least` documents.

    Return their number, and list their counts in `frequencies`, which has room for all terms.
    With NumPy in its place, counting on two threads takes 15% longer.
    """
    cdef Py_ssize_t i, found = 0, size = min(len(columns), len(counts), len(frequencies))
    cdef bint chosen
    with nogil:
        for i in range(size):
            chosen = (columns[i] == -1) & (counts[i] >= least)
            frequencies[found] = counts[i]
            found += chosen
            columns[i] += (first + found) & -chosen
    return found


def inverse_frequencies(const int64_t[::1] frequencies not None, double n_documents):
    """1 + ln(1 + documents) - ln(1 + frequency), cached for low frequencies: a model loads 20% sooner."""
    result = np.empty(len(frequencies), np.float32)
    cdef float[::1] idf = result
    cdef float known[LOW]
    cdef Py_ssize_t i
    cdef uint64_t frequency
    memset(known, 0, sizeof(known))
    with nogil:
        for i in range(len(frequencies)):
            frequency = frequencies[i]
            if frequency < LOW and known[frequency] != 0:
                idf[i] = known[frequency]
            else:
                idf[i] = <float>(1 + log((1 + n_documents) / (1.0 + frequency)))
                if frequency < LOW:
                    known[frequency] = idf[i]
    return result


cdef int append_name(
    TokenList* name, const StringTable* words, const PairTable* pairs, int32_t term
) except -1 nogil:
    cdef const int32_t* pair
    if term >= PAIR_TERM:
        pair = <int32_t*>pairs.listed.data + 2 * <Py_ssize_t>((term & NUMBER_MASK) - 1)
        append_name(name, words, pairs, pair[0])
        extend_token(name, " ", 1)
        term = pair[1]
    return extend_token(name, string_at(words, term - 1), string_size(words, term - 1))


def names(words, pairs, chars, const Py_ssize_t[::1] indices not None):
    """The name of the term at each index."""
    cdef const StringTable* word_table = string_table_of(words)
    cdef const PairTable* pair_table = pair_table_of(pairs)
    cdef Py_ssize_t i, index, first_pair = word_table.size + 2, first_char = first_pair + pair_table.size + 1
    cdef TokenList name = TokenList(Buffer(NULL, 0), Buffer(NULL, 0), 0)
    cdef list result = []
    try:
        for i in range(len(indices)):
            allow_interrupt(i)
            index = indices[i]
            if index >= first_char:
                result.append("chars:" + chars.name(index - first_char).replace(" ", "␣"))
                continue
            if index <= 0 or index == first_pair - 1 or index == first_char - 1:
                raise IndexError(f"no term at index {index}")
            clear_tokens(&name)
            start_token(&name)
            append_name(
                &name, word_table, pair_table,
                index if index < first_pair else PAIR_TERM + index - first_pair + 1,
            )
            result.append(decode_utf8(token_at(&name, 0), token_size(&name, 0)))
    finally:
        release_tokens(&name)
    return result
