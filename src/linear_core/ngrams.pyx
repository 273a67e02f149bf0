"""Documents to the rows of a sparse matrix."""

import os

import numpy as np

from cpython.pycapsule cimport PyCapsule_New
from cython.view cimport array
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset

from linear_core.analysis cimport Analysis, Workspace, count_terms, find_terms, release_workspace
from linear_core.buffers cimport Buffer, release, reserve
from linear_core.document_list cimport DocumentList, documents_of
from linear_core.pair_table cimport pair_table_of
from linear_core.scanner cimport set_rules
from linear_core.string_table cimport string_table_of
from linear_core.tally cimport tallied_counts, tallied_terms
from linear_core.terms cimport Grammar, fill_cache, release_grammar, term_items
from linear_core.weighting cimport (
    COUNT, L1_NORM, L2_NORM, LOGARITHM, NO_NORM, PRESENCE, Weighting, scale_row, set_frequency,
    term_index, weigh_terms,
)


cdef dict FREQUENCIES = {"count": COUNT, "presence": PRESENCE, "tfidf": LOGARITHM}
cdef dict NORMS = {None: NO_NORM, "l1": L1_NORM, "l2": L2_NORM}


cdef Py_ssize_t set_bases(Py_ssize_t* bases, const Grammar* grammar) noexcept:
    """Lay the kinds of terms end to end, each after its "unknown", and return the total."""
    bases[0] = 0
    bases[1] = 1 + (1 << grammar.hash_bits if grammar.hash_bits else grammar.words.size)
    bases[2] = bases[1] + 1 + grammar.pairs.size
    return bases[2] + 1 + grammar.grams.size


cdef class Analyzer:
    """`settings` is a checked `TextSettings`; `tables` has `words`, `pairs` and `grams`.

    A growing analyzer adds to the tables and serves one thread. Any other only reads them, and they must
    not change while it lives.
    """

    cdef Analysis analysis
    cdef list owners
    cdef readonly object capsule

    def __cinit__(self, settings, tables, bint growing):
        cdef Analysis* analysis = &self.analysis
        cdef Grammar* grammar = &analysis.grammar
        self.owners = [settings, tables]
        self.capsule = PyCapsule_New(analysis, "Analysis", NULL)
        analysis.multiplier = int.from_bytes(os.urandom(4), "little") | 1
        set_rules(&analysis.rules, settings.lowercase, settings.strip_accents)
        if settings.stop_table is not None:
            analysis.marks.stop_words = string_table_of(settings.stop_table)
        if settings.negator_table is not None:
            analysis.marks.negators = string_table_of(settings.negator_table)
        analysis.marks.position = settings.position
        grammar.least_words, grammar.most_words = settings.words or (0, 0)
        grammar.least_characters, grammar.most_characters = settings.chars or (0, 0)
        grammar.hash_bits = settings.hash_bits or 0
        grammar.growing = growing
        grammar.words = string_table_of(tables.words)
        grammar.pairs = pair_table_of(tables.pairs)
        grammar.grams = string_table_of(tables.grams)
        set_frequency(&analysis.weighting, FREQUENCIES[settings.weighting])
        analysis.weighting.norm = NORMS[settings.norm]
        cdef Workspace work
        memset(&work, 0, sizeof(work))
        try:
            if grammar.most_characters and not growing:
                fill_cache(grammar, &work.found)
        finally:
            release_workspace(&work)

    def __dealloc__(self):
        release_grammar(&self.analysis.grammar)

    def set_columns(self, const int32_t[::1] columns, const float[::1] scales, Py_ssize_t width):
        """Give each term's column or -1 (None if hashed), and each column's scale (None for 1)."""
        cdef Weighting* weighting = &self.analysis.weighting
        cdef Py_ssize_t total = set_bases(weighting.bases, &self.analysis.grammar)
        if columns is None:
            fits = self.analysis.grammar.hash_bits and width == total - 3
        else:
            fits = len(columns) == total and np.max(columns) < width
        if not fits or scales is not None and len(scales) != width:
            raise ValueError("the columns do not fit the vocabulary")
        self.owners += [columns, scales]
        weighting.columns = &columns[0] if columns is not None else NULL
        weighting.scales = &scales[0] if scales is not None and width else NULL
        self.analysis.width = width

    def trace(self, documents):
        """The first document's terms in order, before any is merged: their places among all terms; the
        number of terms once each token's character n-grams are in; and each token's span, if it has one."""
        cdef const DocumentList* batch = documents_of(documents, 0, 1)
        cdef Workspace work
        cdef Py_ssize_t bases[3]
        cdef Py_ssize_t i, tokens, ends, spans
        memset(&work, 0, sizeof(work))
        work.scanner.with_spans = batch.texts != NULL
        try:
            find_terms(&self.analysis, batch, 0, &work)
            set_bases(bases, &self.analysis.grammar)
            tokens = work.scanner.tokens.count
            ends = tokens if self.analysis.grammar.most_characters else 0
            spans = 2 * tokens if work.scanner.with_spans else 0
            return (
                [
                    term_index(bases, term_items(&work.found.terms)[i])
                    for i in range(work.found.first, work.found.terms.count)
                ],
                [(<Py_ssize_t*>work.found.gram_ends.data)[i] - work.found.first for i in range(ends)],
                [(<Py_ssize_t*>work.scanner.spans.data)[i] for i in range(spans)],
            )
        finally:
            release_workspace(&work)


cdef object take_array(Buffer* buffer, Py_ssize_t count, str code):
    """A NumPy array of 4-byte items that takes over the buffer's memory."""
    cdef array owner = array((count + 1,), 4, code, allocate_buffer=False)
    cdef char* shrunk = <char*>realloc(reserve(buffer, 4 * count), 4 * (count + 1))
    owner.data = shrunk if shrunk != NULL else buffer.data
    owner.callback_free_data = free
    buffer[0] = Buffer(NULL, 0)
    return np.asarray(owner)[:count]


cdef class Rows:
    """Consecutive documents' rows, built by one thread: first as terms and counts, then weighed in place."""

    cdef Analyzer analyzer
    cdef Workspace work
    cdef Buffer indices
    cdef Buffer values
    cdef int64_t[::1] ends
    cdef Py_ssize_t counted, weighed
    cdef int64_t counted_end, read_from  # the terms not yet weighed
    cdef readonly object offsets

    def __cinit__(self, Analyzer analyzer not None, Py_ssize_t count):
        self.analyzer = analyzer
        self.ends = self.offsets = np.zeros(count + 1, np.int64)

    def __dealloc__(self):
        release_workspace(&self.work)
        release(&self.indices)
        release(&self.values)

    def count(self, documents, Py_ssize_t start, Py_ssize_t stop, bint weigh):
        """Add documents as terms and counts, or with `weigh` as finished rows."""
        cdef const DocumentList* batch = documents_of(documents, start, stop)
        cdef Analysis* analysis = &self.analyzer.analysis
        cdef Py_ssize_t row, size
        cdef int32_t* indices
        cdef float* values
        if self.counted + stop - start >= len(self.ends):
            raise IndexError("too many documents")
        with nogil:
            for row in range(start, stop):
                count_terms(analysis, batch, row, &self.work)
                size = self.work.tally.count
                indices = <int32_t*>reserve(&self.indices, 4 * (self.counted_end + size)) + self.counted_end
                values = <float*>reserve(&self.values, 4 * (self.counted_end + size)) + self.counted_end
                if weigh:
                    size = weigh_terms(
                        &analysis.weighting, tallied_terms(&self.work.tally),
                        tallied_counts(&self.work.tally), size, indices, values,
                    )
                else:
                    memcpy(indices, tallied_terms(&self.work.tally), 4 * size)
                    memcpy(values, tallied_counts(&self.work.tally), 4 * size)
                self.counted_end += size
                self.counted += 1
                self.ends[self.counted] = self.counted_end

    def expect(self, double growth):
        """Make room for `growth` times the entries so far, since one allocation is faster than many."""
        cdef size_t size = <size_t>(4 * growth * self.counted_end)
        with nogil:
            reserve(&self.indices, size)
            reserve(&self.values, size)

    def add_document_counts(self, int32_t[::1] frequencies not None, Py_ssize_t start, Py_ssize_t stop):
        """Add 1 for each term of each of these unweighed rows."""
        cdef Py_ssize_t bases[3]
        cdef const int32_t* terms = <int32_t*>self.indices.data
        cdef int64_t j
        if len(frequencies) != set_bases(bases, &self.analyzer.analysis.grammar):
            raise ValueError("frequencies must have one place for each term")
        if self.weighed or not 0 <= start <= stop <= self.counted:
            raise IndexError("rows out of range")
        with nogil:
            for j in range(self.ends[start], self.ends[stop]):
                frequencies[term_index(bases, terms[j])] += 1

    def weigh(self, Py_ssize_t stop):
        """Finish the counted rows up to `stop`, once the analyzer has its columns."""
        cdef const Weighting* weighting = &self.analyzer.analysis.weighting
        cdef int32_t* indices = <int32_t*>self.indices.data
        cdef float* values = <float*>self.values.data
        cdef int64_t source, target, size
        if stop > self.counted:
            raise IndexError("rows out of range")
        with nogil:
            while self.weighed < stop:
                source, target = self.read_from, self.ends[self.weighed]
                self.weighed += 1
                self.read_from = self.ends[self.weighed]
                size = weigh_terms(
                    weighting, indices + source, <uint32_t*>values + source, self.read_from - source,
                    indices + target, values + target,
                )
                self.ends[self.weighed] = target + size

    def take(self, Py_ssize_t extra):
        """Hand over (values, columns, offsets), with `extra` unset entries at the end."""
        size = self.ends[self.counted] + extra
        self.counted = self.weighed = 0
        self.ends = np.zeros(1, np.int64)
        return take_array(&self.values, size, "f"), take_array(&self.indices, size, "i"), self.offsets


def rescale_rows(
    const float[::1] values not None, const int32_t[::1] columns not None,
    const int64_t[::1] offsets not None, const float[::1] scales not None, float[::1] result not None,
    float[::1] squared_norms not None,
):
    """Multiply the columns of our own matrix by `scales`, and give each row length 1 again."""
    cdef Py_ssize_t row
    cdef int64_t start, size
    with nogil:
        for row in range(len(offsets) - 1):
            start, size = offsets[row], offsets[row + 1] - offsets[row]
            squared_norms[row] = 0
            if size > 0:
                memcpy(&result[start], &values[start], size * sizeof(float))
                squared_norms[row] = scale_row(&columns[start], &result[start], size, &scales[0], L2_NORM)
