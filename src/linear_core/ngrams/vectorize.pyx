"""Documents to the rows of a sparse matrix."""

import numpy as np

cimport cython
from cpython.pycapsule cimport PyCapsule_New
from cython.view cimport array
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memmove, memset

from linear_core.hashing.pair_table cimport pair_table_of
from linear_core.hashing.string_table cimport string_table_of
from linear_core.hashing.table_limits cimport ID_BITS
from linear_core.ngrams.analysis cimport (
    Analysis, Workspace, add_row, add_terms, count_terms, find_terms, find_tokens, measure_kinds,
    release_workspace,
)
from linear_core.ngrams.char_ngrams cimport fill_cache
from linear_core.ngrams.negation cimport marks_tokens
from linear_core.ngrams.term_counts cimport (
    KINDS, RUN, Entries, Tally, borrow_counters, find_places, free_counters, release_spare, return_counters,
    tally_terms,
)
from linear_core.ngrams.tfidf cimport (
    COUNT, L1_NORM, L2_NORM, LOGARITHM, NO_NORM, PRESENCE, Weighting, scale_row, set_frequency, term_index,
    weigh_terms,
)
from linear_core.ngrams.word_ngrams cimport (
    Grammar, TermList, TermScratch, extend_terms, look_up_words, release_grammar, term_items,
)
from linear_core.support.buffers cimport LARGE, Buffer, release, reserve
from linear_core.support.interrupts cimport allow_interrupt
from linear_core.tokenizer.document_list cimport DocumentList, documents_of
from linear_core.tokenizer.scanner cimport set_rules
from linear_core.tokenizer.token_list cimport (
    TokenList, append_tokens, clear_tokens, release_tokens, some_tokens,
)


cdef dict FREQUENCIES = {"count": COUNT, "presence": PRESENCE, "tfidf": LOGARITHM}
cdef dict NORMS = {None: NO_NORM, "l1": L1_NORM, "l2": L2_NORM}


cdef Py_ssize_t set_bases(Py_ssize_t* bases, const Grammar* grammar) noexcept:
    """Lay the kinds of terms end to end, each after its "unknown", and return the total."""
    cdef Py_ssize_t sizes[KINDS]
    measure_kinds(grammar, sizes)
    bases[0], bases[1], bases[2] = 0, sizes[0] + 1, sizes[0] + sizes[1] + 2
    return bases[2] + sizes[2] + 1


cdef bint counts_up(const int32_t* columns, const Py_ssize_t* bases, Py_ssize_t total) noexcept:
    """Whether the known terms have the columns 0, 1, 2, ... and the unknown ones none."""
    cdef Py_ssize_t kind, place
    cdef int32_t wrong = 0
    for kind in range(KINDS):
        wrong |= columns[bases[kind]] >= 0
        for place in range(bases[kind] + 1, bases[kind + 1] if kind + 1 < KINDS else total):
            wrong |= columns[place] ^ <int32_t>(place - kind - 1)
    return not wrong


cdef object copied(const Buffer* numbers, Py_ssize_t count):
    return np.frombuffer(numbers.data[:count * sizeof(Py_ssize_t)] if count else b"", np.intp)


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
        release_spare(&self.analysis.spare)

    def set_columns(self, const int32_t[::1] columns, const float[::1] scales, Py_ssize_t width):
        """Give each term's column or -1 (None if hashed), and each column's scale (None for 1)."""
        cdef Weighting* weighting = &self.analysis.weighting
        cdef Py_ssize_t total = set_bases(weighting.bases, &self.analysis.grammar)
        cdef bint in_order = columns is None
        if in_order:
            fits = self.analysis.grammar.hash_bits and width == total - 3
        else:
            in_order = len(columns) == total == width + KINDS and counts_up(
                &columns[0], weighting.bases, total
            )
            fits = in_order or len(columns) == total and np.max(columns) < width
        if not fits or scales is not None and len(scales) != width:
            raise ValueError("the columns do not fit the vocabulary")
        self.owners += [columns, scales]
        weighting.columns = <const int32_t*>NULL if in_order else &columns[0]
        weighting.scales = &scales[0] if scales is not None and width else NULL
        self.analysis.width = width

    def set_norm_floor(self, float least, float coverage, unknown_squares):
        self.analysis.weighting.floor.least, self.analysis.weighting.floor.coverage = least, coverage
        self.analysis.weighting.floor.unknown_squares = unknown_squares

    def trace(self, documents):
        """The first document's terms in order, before any is merged: their places among all terms; the
        number of terms once each token's character n-grams are in; and each token's span, if it has one."""
        cdef const DocumentList* batch = documents_of(documents, 0, 1)
        cdef Workspace work
        cdef Py_ssize_t bases[3]
        cdef Py_ssize_t i, tokens, ends, spans
        cdef Py_ssize_t[::1] places
        memset(&work, 0, sizeof(work))
        work.scanner.with_spans = batch.texts != NULL
        try:
            find_terms(&self.analysis, batch, 0, &work)
            set_bases(bases, &self.analysis.grammar)
            tokens = work.scanner.tokens.count
            ends = tokens if self.analysis.grammar.most_characters else 0
            spans = 2 * tokens if work.scanner.with_spans else 0
            places = np.empty(work.found.terms.count - work.found.first, np.intp)
            for i in range(len(places)):
                allow_interrupt(i)
                places[i] = term_index(bases, term_items(&work.found.terms)[work.found.first + i])
            return (
                np.asarray(places), copied(&work.found.gram_ends, ends) - work.found.first,
                copied(&work.scanner.spans, spans),
            )
        finally:
            release_workspace(&work)


cdef object take_array(Buffer* buffer, Py_ssize_t count, str code):
    """A NumPy array of 4-byte items that takes over the buffer's memory."""
    cdef array owner = array((count + 1,), 4, code, allocate_buffer=False)
    cdef char* shrunk = <char*>reserve(buffer, 4 * count)
    # glibc reuses only sizes that it has had back, so a trimmed block would cost the next batch fresh pages.
    if buffer.capacity > min(<size_t>(8 * count), <size_t>LARGE):
        shrunk = <char*>realloc(shrunk, 4 * (count + 1))
    owner.data = shrunk if shrunk != NULL else buffer.data
    owner.callback_free_data = free
    buffer[0] = Buffer(NULL, 0)
    return np.asarray(owner)[:count]


cdef inline int append(Buffer* target, size_t end, const Buffer* source, size_t size) except -1 nogil:
    if size > 0:
        memcpy(<char*>reserve(target, end + size) + end, source.data, size)
    return 0


cdef class Staged:
    """Up to `room` documents on their way to `Rows.tally`, in steps that threads can share out.

    Only the two `find` steps use tables, and not the same ones: each must have one thread at a time.
    """

    cdef Analyzer analyzer
    cdef Analysis* analysis
    cdef Workspace work
    cdef TokenList plain, marked
    cdef TermList words, terms
    cdef Py_ssize_t[::1] token_ends, term_ends
    cdef Py_ssize_t staged
    cdef Py_ssize_t sizes[KINDS]  # noted in this slice's turn, since later the tables may be growing

    def __cinit__(self, Analyzer analyzer not None, Py_ssize_t room):
        self.analyzer, self.analysis = analyzer, &analyzer.analysis
        self.token_ends, self.term_ends = np.zeros((2, room + 1), np.intp)

    def __dealloc__(self):
        release_workspace(&self.work)
        release_tokens(&self.plain)
        release_tokens(&self.marked)
        release(&self.words.items)
        release(&self.terms.items)

    def scan(self, documents, Py_ssize_t start, Py_ssize_t stop):
        cdef const DocumentList* batch = documents_of(documents, start, stop)
        cdef Py_ssize_t i
        if stop - start >= len(self.token_ends):
            raise IndexError("too many documents")
        self.staged = stop - start
        with nogil:
            clear_tokens(&self.plain)
            clear_tokens(&self.marked)
            for i in range(self.staged):
                find_tokens(self.analysis, batch, start + i, &self.work.scanner)
                append_tokens(&self.plain, &self.work.scanner.tokens)
                if marks_tokens(&self.analysis.marks):
                    append_tokens(&self.marked, &self.work.scanner.spare)
                self.token_ends[i + 1] = self.plain.count

    def find_words(self):
        cdef const TokenList* tokens = &self.marked if self.marked.count else &self.plain
        with nogil:
            self.words.count = 0
            look_up_words(&self.analysis.grammar, tokens, extend_terms(&self.words, tokens.count))
            self.sizes[0] = self.analysis.grammar.words.size

    def find_ngrams(self):
        cdef TermScratch* found = &self.work.found
        cdef TokenList plain, marked
        cdef Py_ssize_t i, first, size
        with nogil:
            self.terms.count = 0
            for i in range(self.staged):
                first = self.token_ends[i]
                marked = plain = some_tokens(&self.plain, first, self.token_ends[i + 1])
                if self.marked.count:
                    marked = some_tokens(&self.marked, first, self.token_ends[i + 1])
                add_terms(self.analysis, &plain, &marked, term_items(&self.words) + first, found)
                size = found.terms.count - found.first
                memcpy(extend_terms(&self.terms, size), term_items(&found.terms) + found.first, 4 * size)
                self.term_ends[i + 1] = self.terms.count
            self.sizes[1], self.sizes[2] = self.analysis.grammar.pairs.size, self.analysis.grammar.grams.size


cdef class Counters:
    """One thread's scratch for `Rows.tally`."""

    cdef Tally tally

    def __dealloc__(self):
        free_counters(&self.tally.counters)


@cython.no_gc_clear
cdef class Rows:
    """The rows of up to `room` documents: first as terms and counts, then weighed in place."""

    cdef Analyzer analyzer
    cdef Analysis* analysis
    cdef Workspace work
    cdef Entries* entries
    cdef int64_t[::1] ends
    cdef Py_ssize_t counted
    cdef readonly object offsets

    def __cinit__(self, Analyzer analyzer not None, Py_ssize_t room):
        self.analyzer, self.analysis, self.entries = analyzer, &analyzer.analysis, &self.work.entries
        self.ends = self.offsets = np.zeros(room + 1, np.int64)
        borrow_counters(&self.work.tally, &self.analysis.spare)

    def __dealloc__(self):
        if self.analysis != NULL:
            return_counters(&self.work.tally, &self.analysis.spare)
        release_workspace(&self.work)

    cdef int check_room(self, Py_ssize_t count) except -1:
        if self.counted + count >= len(self.ends):
            raise IndexError("too many documents")
        return 0

    cdef inline void close_row(self) noexcept nogil:
        self.counted += 1
        self.ends[self.counted] = self.entries.count

    def count(self, documents, Py_ssize_t start, Py_ssize_t stop, bint weigh):
        """Add documents as terms and counts, or with `weigh` as finished rows."""
        cdef const DocumentList* batch = documents_of(documents, start, stop)
        cdef Py_ssize_t row
        self.check_room(stop - start)
        with nogil:
            for row in range(start, stop):
                if weigh:
                    add_row(self.analysis, batch, row, &self.work)
                else:
                    count_terms(self.analysis, batch, row, &self.work)
                self.close_row()

    def tally(self, Staged staged not None, Counters counters not None):
        """Add documents whose n-grams have been found, as terms and counts."""
        cdef Py_ssize_t i
        self.check_room(staged.staged)
        with nogil:
            for i in range(staged.staged):
                tally_terms(
                    &counters.tally, term_items(&staged.terms) + staged.term_ends[i],
                    staged.term_ends[i + 1] - staged.term_ends[i], staged.sizes, self.entries,
                )
                self.close_row()

    def drain(self, Rows other not None):
        """Move another's rows to the end of these."""
        cdef int64_t row, end = self.ends[self.counted], size = other.ends[other.counted]
        self.check_room(other.counted)
        with nogil:
            append(&self.entries.indices, 4 * end, &other.entries.indices, 4 * size)
            append(&self.entries.values, 4 * end, &other.entries.values, 4 * size)
            for row in range(1, other.counted + 1):
                self.ends[self.counted + row] = end + other.ends[row]
            self.counted += other.counted
            self.entries.count += size
            other.counted = other.entries.count = 0

    def expect(self, double growth):
        """Make room for `growth` times the entries so far, since one allocation is faster than many."""
        cdef size_t size = <size_t>(4 * growth * self.ends[self.counted])
        reserve(&self.entries.indices, size)
        reserve(&self.entries.values, size)

    def add_document_counts(self, int32_t[::1] frequencies not None, Py_ssize_t start, Py_ssize_t stop):
        """Add 1 for each term of each of these unweighed rows."""
        cdef Py_ssize_t bases[3]
        cdef const int32_t* terms = <int32_t*>self.entries.indices.data
        cdef int32_t* counts = &frequencies[0]
        cdef int32_t places[RUN]
        cdef int32_t shifts[KINDS]
        cdef int64_t first, j, size, last = self.ends[stop]
        if len(frequencies) != set_bases(bases, &self.analysis.grammar):
            raise ValueError("frequencies must have one place for each term")
        for j in range(KINDS):
            shifts[j] = bases[j] - (j << ID_BITS)
        with nogil:
            for first from self.ends[start] <= first < last by RUN:
                size = min(last - first, <int64_t>RUN)
                find_places(shifts, terms + first, size, places)
                for j in range(size):
                    counts[places[j]] += 1

    def weigh(self, Py_ssize_t start, Py_ssize_t stop, int64_t target, int64_t[::1] sizes not None):
        """Finish counted rows, once the analyzer has its columns, and give their `sizes`.

        They are written from entry `target` on, which is where they start or before. Return where they end.
        """
        cdef int32_t* indices = <int32_t*>self.entries.indices.data
        cdef float* values = <float*>self.entries.values.data
        cdef int64_t row, source
        with nogil:
            for row in range(start, stop):
                source = self.ends[row]
                sizes[row] = weigh_terms(
                    &self.analysis.weighting, indices + source, <uint32_t*>values + source,
                    self.ends[row + 1] - source, NULL, indices + target, values + target,
                )
                target += sizes[row]
        return target

    def move(self, int64_t source, int64_t target, int64_t size):
        with nogil:
            memmove(self.entries.indices.data + 4 * target, self.entries.indices.data + 4 * source, 4 * size)
            memmove(self.entries.values.data + 4 * target, self.entries.values.data + 4 * source, 4 * size)

    def take(self, Py_ssize_t size):
        """Hand over the first entries' (values, columns), after which there are no rows."""
        self.counted = self.entries.count = 0
        return take_array(&self.entries.values, size, "f"), take_array(&self.entries.indices, size, "i")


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
                squared_norms[row] = scale_row(
                    &columns[start], &result[start], size, &scales[0], L2_NORM, NULL, NULL
                )
