"""Count the words of texts, and the phrases of a trie in them."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memset

from linear_core.hashing.lookups cimport look_up_all
from linear_core.hashing.pair_table cimport PairTable, find_pair, first_bucket, pair_table_of
from linear_core.hashing.string_table cimport StringTable, string_table_of
from linear_core.ngrams.negation cimport first_character
from linear_core.support.buffers cimport Buffer, allocate_zeros, release, reserve
from linear_core.support.interrupts cimport allow_interrupt
from linear_core.tokenizer.characters cimport IS_ALPHABETIC, IS_DIGIT, IS_PUNCTUATION
from linear_core.tokenizer.scanner cimport Rules, Scanner, release_scanner, scan, set_rules
from linear_core.tokenizer.text_view cimport TextView, view_text
from linear_core.tokenizer.token_list cimport TokenList, token_at, token_size


cpdef enum:
    MAX_PHRASE_TOKENS = 64


# What a phrase adds where it is found.
ctypedef packed struct Output:
    int32_t column
    int32_t negated_column  # or -1
    float value

ctypedef struct ColumnSum:
    double total
    Py_ssize_t covered  # one past the last token that this column has counted; 0 if none in this text

ctypedef struct Matches:
    ColumnSum* sums  # one for each column
    Buffer words  # int32: the id of each token of the text
    Buffer columns  # int32[size]
    Buffer values  # double[size]
    Py_ssize_t size


cdef inline int add(Matches* matches, int32_t column, double value, Py_ssize_t end) except -1 nogil:
    cdef ColumnSum* column_sum = matches.sums + column
    if column_sum.covered == 0:
        (<int32_t*>reserve(&matches.columns, (matches.size + 1) * sizeof(int32_t)))[matches.size] = column
        matches.size += 1
    column_sum.total += value
    column_sum.covered = end
    return 0


cdef inline int finish_row(Matches* matches, Py_ssize_t first) except -1 nogil:
    cdef double* values = <double*>reserve(&matches.values, matches.size * sizeof(double))
    cdef ColumnSum* column_sum
    cdef Py_ssize_t i
    for i in range(first, matches.size):
        column_sum = matches.sums + (<int32_t*>matches.columns.data)[i]
        values[i] = column_sum.total
        column_sum[0] = ColumnSum(0, 0)
    return 0


@cython.final
cdef class Matcher:
    """A trie of phrases. Node n has `outputs[starts[n]:starts[n + 1]]`.

    The first nodes are the `words`. Pair n of `edges`, a (node, next word), leads to node `len(words) + n`.
    `word_column` counts words and `negator_column` is that of the negators; either may be -1.
    """

    cdef object owners
    cdef StringTable* words
    cdef const PairTable* edges
    cdef const int64_t[::1] starts
    cdef const Output[::1] outputs
    cdef Rules rules
    cdef Py_ssize_t width, word_column, negator_column, window

    def __cinit__(
        self, words, edges, starts, outputs, width, word_column, negator_column, window, lowercase,
        strip_accents,
    ):
        self.owners = words, edges
        self.words, self.edges = string_table_of(words), pair_table_of(edges)
        self.starts, self.outputs = starts, outputs
        self.width, self.word_column, self.negator_column = width, word_column, negator_column
        self.window = window
        set_rules(&self.rules, lowercase, strip_accents)

    def count(self, tuple texts not None):
        """The (values, columns, offsets) of a CSR matrix with a row for each string. Values are float64."""
        result = np.zeros(len(texts) + 1, np.int64)
        cdef int64_t[::1] offsets = result
        cdef Py_ssize_t row, rows = len(texts)
        cdef Scanner scanner
        cdef TextView* views = NULL
        cdef Matches matches = Matches(NULL, Buffer(NULL, 0), Buffer(NULL, 0), Buffer(NULL, 0), 0)
        memset(&scanner, 0, sizeof(scanner))
        try:
            views = <TextView*>allocate_zeros(rows * sizeof(TextView))
            matches.sums = <ColumnSum*>allocate_zeros(self.width * sizeof(ColumnSum))
            for row in range(rows):
                view_text(<str?>texts[row], views + row)
            with nogil:
                for row in range(rows):
                    scan(&scanner, &self.rules, views + row)
                    self.count_row(&matches, &scanner.tokens)
                    finish_row(&matches, offsets[row])
                    offsets[row + 1] = matches.size
            return (
                np.frombuffer(matches.values.data[:matches.size * sizeof(double)], np.float64),
                np.frombuffer(matches.columns.data[:matches.size * sizeof(int32_t)], np.int32),
                result,
            )
        finally:
            release_scanner(&scanner)
            free(views)
            free(matches.sums)
            release(&matches.words)
            release(&matches.columns)
            release(&matches.values)

    cdef int count_row(self, Matches* matches, const TokenList* tokens) except -1 nogil:
        cdef int32_t* words = <int32_t*>reserve(&matches.words, (tokens.count + 1) * sizeof(int32_t))
        cdef Py_ssize_t i, end, scope_start = 0, scope_end = 0, word_count = 0
        cdef int flags
        look_up_all(tokens, self.words, False, words)
        words[tokens.count] = -1
        for i in range(tokens.count):
            allow_interrupt(i)
            flags = first_character(token_at(tokens, i), token_size(tokens, i)).flags
            word_count += flags & (IS_ALPHABETIC | IS_DIGIT) != 0
            if scope_start <= i < scope_end and flags & IS_PUNCTUATION:
                scope_end = 0
            if words[i] >= 0:
                end = self.match_phrases(matches, words, i, scope_start <= i < scope_end)
                if end:
                    scope_start, scope_end = end, end + self.window
        if self.word_column >= 0 and word_count:
            add(matches, self.word_column, word_count, 1)
        return 0

    cdef inline Py_ssize_t match_phrases(
        self, Matches* matches, const int32_t* words, Py_ssize_t first, bint negated
    ) except -1 nogil:
        """Give each column its longest phrase from token `first` on. Returns where a negator ends, or 0."""
        cdef int32_t path[MAX_PHRASE_TOKENS]
        cdef int32_t edge, word, node = words[first]
        cdef Py_ssize_t k, end, length = 1, negator_end = 0
        cdef Output output
        path[0] = node
        while length < MAX_PHRASE_TOKENS and words[first + length] >= 0:
            word = words[first + length]
            edge = find_pair(self.edges, first_bucket(self.edges, node, word), node, word)
            if edge < 0:
                break
            path[length] = node = self.words.size + edge
            length += 1
        for end in range(first + length, first, -1):
            node = path[end - first - 1]
            for k in range(self.starts[node], self.starts[node + 1]):
                output = self.outputs[k]
                if matches.sums[output.column].covered <= first:
                    add(matches, output.column, output.value, end)
                    if negated and output.negated_column >= 0:
                        add(matches, output.negated_column, output.value, end)
                    if output.column == self.negator_column:
                        negator_end = end
        return negator_end
