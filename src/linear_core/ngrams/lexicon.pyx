"""Count the words of texts, and the phrases of a trie in them."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free

from linear_core.hashing.lookups cimport look_up_all
from linear_core.hashing.pair_table cimport PairTable, find_pair, first_bucket, pair_table_of
from linear_core.hashing.string_table cimport StringTable, string_table_of
from linear_core.support.buffers cimport Buffer, allocate_zeros, release, reserve
from linear_core.support.interrupts cimport allow_interrupt
from linear_core.tokenizer.characters cimport IS_ALPHABETIC, IS_DIGIT, IS_PUNCTUATION, character
from linear_core.tokenizer.scanner cimport Rules, Scanner, release_scanner, scan, set_rules
from linear_core.tokenizer.text_view cimport TextView, next_utf8, view_text
from linear_core.tokenizer.token_list cimport TokenList, token_at, token_size


cpdef enum:
    MAX_PHRASE_TOKENS = 64


# What a phrase adds where it is found.
ctypedef packed struct Credit:
    int32_t column
    int32_t negated_column  # or -1
    float value

ctypedef struct Tally:
    double total
    Py_ssize_t covered  # one past the last token that this column has counted; 0 if none in this text

ctypedef struct Counts:
    Tally* tallies  # one for each column
    Buffer words  # int32: the id of each token of the text
    Buffer columns  # int32[size]
    Buffer values  # double[size]
    Py_ssize_t size


cdef inline int add(Counts* counts, int32_t column, double value, Py_ssize_t end) except -1 nogil:
    cdef Tally* tally = counts.tallies + column
    if tally.covered == 0:
        (<int32_t*>reserve(&counts.columns, (counts.size + 1) * sizeof(int32_t)))[counts.size] = column
        counts.size += 1
    tally.total += value
    tally.covered = end
    return 0


cdef inline int finish_row(Counts* counts, Py_ssize_t first) except -1 nogil:
    cdef double* values = <double*>reserve(&counts.values, counts.size * sizeof(double))
    cdef Tally* tally
    cdef Py_ssize_t i
    for i in range(first, counts.size):
        tally = counts.tallies + (<int32_t*>counts.columns.data)[i]
        values[i] = tally.total
        tally[0] = Tally(0, 0)
    return 0


cdef inline int first_flags(const TokenList* tokens, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t position = 0
    return character(next_utf8(token_at(tokens, i), &position, token_size(tokens, i))).flags


@cython.final
cdef class Matcher:
    """A trie whose first `len(words)` nodes are the words, and whose node `len(words) + n` is pair n of
    `branches`, a (node, next word). Node n has `credits[starts[n]:starts[n + 1]]`.

    `word_column` counts words and `negator_column` is that of the negators; either may be -1.
    """

    cdef object owners
    cdef StringTable* words
    cdef const PairTable* branches
    cdef const int64_t[::1] starts
    cdef const Credit[::1] credits
    cdef Rules rules
    cdef Py_ssize_t width, word_column, negator_column, window

    def __cinit__(
        self, words, branches, starts, credits, width, word_column, negator_column, window, lowercase,
        strip_accents,
    ):
        self.owners = words, branches
        self.words, self.branches = string_table_of(words), pair_table_of(branches)
        self.starts, self.credits = starts, credits
        self.width, self.word_column, self.negator_column = width, word_column, negator_column
        self.window = window
        set_rules(&self.rules, lowercase, strip_accents)

    def count(self, tuple texts not None):
        """The (values, columns, offsets) of a CSR matrix with a row for each string. Values are float64."""
        result = np.zeros(len(texts) + 1, np.int64)
        cdef int64_t[::1] offsets = result
        cdef Py_ssize_t row, rows = len(texts)
        cdef Scanner* scanner = NULL
        cdef TextView* views = NULL
        cdef Counts counts = Counts(NULL, Buffer(NULL, 0), Buffer(NULL, 0), Buffer(NULL, 0), 0)
        try:
            scanner = <Scanner*>allocate_zeros(sizeof(Scanner))
            views = <TextView*>allocate_zeros(rows * sizeof(TextView))
            counts.tallies = <Tally*>allocate_zeros(self.width * sizeof(Tally))
            for row in range(rows):
                view_text(<str?>texts[row], views + row)
            with nogil:
                for row in range(rows):
                    scan(scanner, &self.rules, views + row)
                    self.count_row(&counts, &scanner.tokens)
                    finish_row(&counts, offsets[row])
                    offsets[row + 1] = counts.size
            return (
                np.frombuffer(counts.values.data[:counts.size * sizeof(double)], np.float64),
                np.frombuffer(counts.columns.data[:counts.size * sizeof(int32_t)], np.int32),
                result,
            )
        finally:
            if scanner != NULL:
                release_scanner(scanner)
            free(scanner)
            free(views)
            free(counts.tallies)
            release(&counts.words)
            release(&counts.columns)
            release(&counts.values)

    cdef int count_row(self, Counts* counts, const TokenList* tokens) except -1 nogil:
        cdef int32_t* words = <int32_t*>reserve(&counts.words, (tokens.count + 1) * sizeof(int32_t))
        cdef Py_ssize_t i, end, scope_start = 0, scope_end = 0, word_count = 0
        cdef int flags
        look_up_all(tokens, self.words, False, words)
        words[tokens.count] = -1
        for i in range(tokens.count):
            allow_interrupt(i)
            flags = first_flags(tokens, i)
            word_count += flags & (IS_ALPHABETIC | IS_DIGIT) != 0
            if scope_start <= i < scope_end and flags & IS_PUNCTUATION:
                scope_end = 0
            if words[i] >= 0:
                end = self.credit_phrases(counts, words, i, scope_start <= i < scope_end)
                if end:
                    scope_start, scope_end = end, end + self.window
        if self.word_column >= 0 and word_count:
            add(counts, self.word_column, word_count, 1)
        return 0

    cdef inline Py_ssize_t credit_phrases(
        self, Counts* counts, const int32_t* words, Py_ssize_t first, bint negated
    ) except -1 nogil:
        """Give each column its longest phrase from token `first` on. Returns where a negator ends, or 0."""
        cdef int32_t path[MAX_PHRASE_TOKENS]
        cdef int32_t branch, word, node = words[first]
        cdef Py_ssize_t k, end, length = 1, negator_end = 0
        cdef Credit credit
        path[0] = node
        while length < MAX_PHRASE_TOKENS and words[first + length] >= 0:
            word = words[first + length]
            branch = find_pair(self.branches, first_bucket(self.branches, node, word), node, word)
            if branch < 0:
                break
            path[length] = node = self.words.size + branch
            length += 1
        for end in range(first + length, first, -1):
            node = path[end - first - 1]
            for k in range(self.starts[node], self.starts[node + 1]):
                credit = self.credits[k]
                if counts.tallies[credit.column].covered <= first:
                    add(counts, credit.column, credit.value, end)
                    if negated and credit.negated_column >= 0:
                        add(counts, credit.negated_column, credit.value, end)
                    if credit.column == self.negator_column:
                        negator_end = end
        return negator_end
