"""One document's way from text to row: tokens, marks, terms, tally, weights. `ngrams.Analyzer` owns one."""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int32_t, uint32_t

from linear_core.ngrams.char_ngrams cimport add_character_terms
from linear_core.ngrams.negation cimport Marks, filter_and_mark, marks_tokens
from linear_core.ngrams.term_counts cimport (
    KINDS, Entries, SpareCounters, Tally, free_counters, release_entries, tally_terms,
)
from linear_core.ngrams.tfidf cimport Weighting, weigh_terms
from linear_core.ngrams.word_ngrams cimport (
    Grammar, TermScratch, add_word_terms, release_term_scratch, term_items,
)
from linear_core.tokenizer.document_list cimport DocumentList
from linear_core.tokenizer.scanner cimport Rules, Scanner, release_scanner, scan, take_tokens
from linear_core.tokenizer.token_list cimport TokenList


ctypedef struct Analysis:
    Rules rules
    Marks marks
    Grammar grammar
    Weighting weighting
    Py_ssize_t width  # columns
    SpareCounters spare

# Scratch space for one thread, empty when zeroed.
ctypedef struct Workspace:
    Scanner scanner
    TermScratch found
    Tally tally
    Entries entries


cdef inline Analysis* analysis_of(object owner) except NULL:
    """The struct inside an `ngrams.Analyzer`, valid while that lives."""
    return <Analysis*>PyCapsule_GetPointer(owner.capsule, "Analysis")


cdef inline int find_tokens(
    const Analysis* analysis, const DocumentList* documents, Py_ssize_t row, Scanner* scanner
) except -1 nogil:
    """Leave the document's tokens in `scanner.tokens`, and their marked forms, if any, in `scanner.spare`."""
    if documents.texts != NULL:
        scan(scanner, &analysis.rules, documents.texts + row)
    else:
        take_tokens(
            scanner, &analysis.rules, &documents.tokens, documents.first_tokens[row],
            documents.first_tokens[row + 1],
        )
    if marks_tokens(&analysis.marks) or analysis.marks.stop_words != NULL:
        filter_and_mark(scanner, &analysis.marks)
    return 0


cdef inline int add_terms(
    Analysis* analysis, const TokenList* plain, const TokenList* marked, const int32_t* words,
    TermScratch* found,
) except -1 nogil:
    """Fill `found`. `words` has the terms of the words if they have been looked up, and else is NULL."""
    cdef Grammar* grammar = &analysis.grammar
    cdef bint has_marks = marks_tokens(&analysis.marks)
    found.terms.count = found.first = 0
    add_word_terms(grammar, marked if has_marks else plain, words, found)
    if grammar.most_characters:
        add_character_terms(grammar, plain, not has_marks and not grammar.hash_bits, found)
    return 0


cdef inline int find_terms(
    Analysis* analysis, const DocumentList* documents, Py_ssize_t row, Workspace* work
) except -1 nogil:
    """Leave the document's terms in `work.found`."""
    find_tokens(analysis, documents, row, &work.scanner)
    return add_terms(analysis, &work.scanner.tokens, &work.scanner.spare, NULL, &work.found)


cdef inline void measure_kinds(const Grammar* grammar, Py_ssize_t* sizes) noexcept nogil:
    """The largest number of a term of each kind."""
    sizes[0] = 1 << grammar.hash_bits if grammar.hash_bits else grammar.words.size
    sizes[1], sizes[2] = grammar.pairs.size, grammar.grams.size


cdef inline int count_terms(
    Analysis* analysis, const DocumentList* documents, Py_ssize_t row, Workspace* work
) except -1 nogil:
    """Add the document's distinct terms and their counts to `work.entries`."""
    cdef const TermScratch* found = &work.found
    cdef Py_ssize_t sizes[KINDS]
    find_terms(analysis, documents, row, work)
    measure_kinds(&analysis.grammar, sizes)
    return tally_terms(
        &work.tally, term_items(&found.terms) + found.first, found.terms.count - found.first, sizes,
        &work.entries,
    )


cdef inline int add_row(
    Analysis* analysis, const DocumentList* documents, Py_ssize_t row, Workspace* work
) except -1 nogil:
    """Add the document's columns and values to `work.entries`."""
    cdef Py_ssize_t first = work.entries.count
    count_terms(analysis, documents, row, work)
    cdef int32_t* columns = <int32_t*>work.entries.indices.data + first
    cdef float* values = <float*>work.entries.values.data + first
    work.entries.count = first + weigh_terms(
        &analysis.weighting, columns, <uint32_t*>values, work.entries.count - first, work.tally.unknown,
        columns, values,
    )
    return 0


cdef inline void release_workspace(Workspace* work) noexcept nogil:
    release_scanner(&work.scanner)
    release_term_scratch(&work.found)
    free_counters(&work.tally.counters)
    release_entries(&work.entries)
