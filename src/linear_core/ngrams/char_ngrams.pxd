"""The character n-grams of a token list, as terms. Those of common words are found once and kept."""

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy, memset

from linear_core.hashing.hashes cimport hash_bytes, hash_pair
from linear_core.hashing.lookups cimport BATCH, look_up_strings
from linear_core.ngrams.negation cimport first_character
from linear_core.ngrams.word_ngrams cimport (
    GRAM_TERM, Grammar, TermScratch, extend_terms, hashed_term, term_items,
)
from linear_core.simd.vector cimport prefetch
from linear_core.support.buffers cimport reserve
from linear_core.support.interrupts cimport allow_interrupt
from linear_core.tokenizer.characters cimport IS_UNSPACED
from linear_core.tokenizer.token_list cimport TokenList, token_at, token_size


cdef enum:
    CACHED_WORDS = 1 << 16
    LONGEST_CACHED = 48  # bytes
    COPIED = 16  # terms of a word that are copied at a time, however few it has
    TOKENS = 256  # at a time


# N-grams that wait to be looked up together: each runs from `firsts` to `stops` in `work.padded`.
ctypedef struct Spelled:
    Py_ssize_t firsts[BATCH]
    Py_ssize_t stops[BATCH]
    Py_ssize_t count
    Py_ssize_t end  # of the text


cdef inline int look_up_spelled(Grammar* grammar, Spelled* spelled, TermScratch* work) except -1 nogil:
    """Add the waiting n-grams to `work.fresh`."""
    cdef Py_ssize_t i, count = spelled.count
    cdef const char* text = work.padded.data
    cdef uint64_t hash
    cdef int32_t* terms = extend_terms(&work.fresh, count + COPIED)
    work.fresh.count -= COPIED
    spelled.count = 0
    if not grammar.hash_bits:
        return look_up_strings(
            grammar.grams, grammar.growing, text, spelled.firsts, spelled.stops, count, GRAM_TERM, terms
        )
    for i in range(count):
        hash = hash_bytes(text + spelled.firsts[i], spelled.stops[i] - spelled.firsts[i], 0)
        terms[i] = hashed_term(grammar, hash_pair(1, hash, 0))
    return 0


cdef inline Py_ssize_t spell_grams(
    Grammar* grammar, const char* word, Py_ssize_t size, Spelled* spelled, TermScratch* work
) except -1 nogil:
    """List the n-grams of a word with a space on each side, and return their number."""
    cdef Py_ssize_t i, n, first, count, length = 1, total = 0, start = spelled.end
    cdef char* text = <char*>reserve(&work.padded, start + size + 2)
    cdef Py_ssize_t* starts = <Py_ssize_t*>reserve(&work.starts, (size + 3) * sizeof(Py_ssize_t))
    spelled.end += size + 2
    text[start] = text[start + size + 1] = c" "
    starts[0] = start
    for i in range(size):
        text[start + 1 + i], starts[length] = word[i], start + 1 + i
        length += word[i] & 0xC0 != 0x80
    starts[length], starts[length + 1] = start + size + 1, start + size + 2
    for n in range(grammar.least_characters, min(grammar.most_characters, length + 1) + 1):
        total += length + 2 - n
        for first from 0 <= first < length + 2 - n by BATCH:
            allow_interrupt(first)
            count = min(length + 2 - n - first, <Py_ssize_t>BATCH)
            if spelled.count + count > BATCH:
                look_up_spelled(grammar, spelled, work)
            for i in range(count):
                spelled.firsts[spelled.count + i] = starts[first + i]
                spelled.stops[spelled.count + i] = starts[first + i + n]
            spelled.count += count
    return total


cdef inline bint is_unspaced(const TokenList* tokens, Py_ssize_t i) noexcept nogil:
    if i == tokens.count or token_at(tokens, i)[0] & 0xE0 != 0xE0:
        return False
    return first_character(token_at(tokens, i), token_size(tokens, i)).flags & IS_UNSPACED != 0


cdef inline int cache_next_word(
    Grammar* grammar, const TokenList* tokens, Py_ssize_t i, const int32_t* terms, Py_ssize_t count
) except -1 nogil:
    """Token i is the word. One that may be part of a longer run gets an empty entry."""
    cdef Py_ssize_t word = grammar.cached_words
    cdef int32_t* edges = <int32_t*>reserve(&grammar.cache_edges, (word + 3) * sizeof(int32_t))
    if token_size(tokens, i) > LONGEST_CACHED or is_unspaced(tokens, i):
        count = 0
    edges[0], edges[word + 1] = 0, grammar.cache.count
    memcpy(extend_terms(&grammar.cache, count + COPIED), terms, count * sizeof(int32_t))
    grammar.cache.count -= COPIED
    edges[word + 2] = grammar.cache.count
    grammar.cached_words += 1
    return 0


cdef inline int fill_cache(Grammar* grammar, TermScratch* work) except -1 nogil:
    """Cache the n-grams of a fixed vocabulary."""
    cdef TokenList words = TokenList(grammar.words.text, grammar.words.offsets, grammar.words.size)
    cdef Py_ssize_t counts[TOKENS]
    cdef Py_ssize_t first, i, total = min(words.count, <Py_ssize_t>CACHED_WORDS)
    cdef const int32_t* terms
    cdef Spelled spelled
    for first from 0 <= first < total by TOKENS:
        spelled.count = spelled.end = work.fresh.count = 0
        for i in range(first, min(first + TOKENS, total)):
            counts[i - first] = 0
            if token_size(&words, i) <= LONGEST_CACHED:
                counts[i - first] = spell_grams(
                    grammar, token_at(&words, i), token_size(&words, i), &spelled, work
                )
        look_up_spelled(grammar, &spelled, work)
        terms = term_items(&work.fresh)
        for i in range(first, min(first + TOKENS, total)):
            cache_next_word(grammar, &words, i, terms, counts[i - first])
            terms += counts[i - first]
    return 0


cdef inline Py_ssize_t find_cached(
    const Grammar* grammar, const int32_t* words, Py_ssize_t size, const int32_t** sources, Py_ssize_t* counts
) noexcept nogil:
    """Where each word's n-grams are and how many, or 0 for a miss. Return the total."""
    cdef const int32_t* edges = <int32_t*>grammar.cache_edges.data
    cdef const int32_t* cache = term_items(&grammar.cache)
    cdef Py_ssize_t i, word, total = 0, cached_words = grammar.cached_words
    for i in range(size):
        word = words[i] & -(words[i] <= cached_words)
        sources[i], counts[i] = cache + edges[word], edges[word + 1] - edges[word]
        prefetch(sources[i])
        total += counts[i]
    return total


cdef inline int add_character_terms(
    Grammar* grammar, const TokenList* tokens, bint cached, TermScratch* work
) except -1 nogil:
    """A run of letters of a script without spaces counts as one word.

    With `cached`, the list's first terms must be these tokens' words.
    """
    cdef Py_ssize_t* ends = <Py_ssize_t*>reserve(&work.gram_ends, tokens.count * sizeof(Py_ssize_t))
    cdef const int32_t* sources[TOKENS]
    cdef Py_ssize_t counts[TOKENS]
    cdef int32_t missed[TOKENS]
    cdef Py_ssize_t first, size, i, j, misses, total, end, run = 0
    cdef const char* word
    cdef const int32_t* source
    cdef int32_t* terms
    cdef Spelled spelled
    for first from 0 <= first < tokens.count by TOKENS:
        allow_interrupt(first)
        size, misses, total = min(tokens.count - first, <Py_ssize_t>TOKENS), 0, 0
        if cached and grammar.cached_words:
            total = find_cached(grammar, term_items(&work.terms) + first, size, sources, counts)
        else:
            memset(counts, 0, size * sizeof(Py_ssize_t))
        for i in range(size):
            missed[misses] = <int32_t>i
            misses += counts[i] == 0

        spelled.count = spelled.end = work.fresh.count = 0
        for j in range(misses):
            i, run = first + missed[j], run + 1
            if not (is_unspaced(tokens, i) and is_unspaced(tokens, i + 1)):
                word = token_at(tokens, i + 1 - run)
                counts[i - first] = spell_grams(grammar, word, token_at(tokens, i + 1) - word, &spelled, work)
                total, run = total + counts[i - first], 0
        look_up_spelled(grammar, &spelled, work)
        source = term_items(&work.fresh)
        for j in range(misses):
            sources[missed[j]] = source
            source += counts[missed[j]]

        end = work.terms.count
        terms = extend_terms(&work.terms, total + COPIED) - end
        for i in range(size):
            memcpy(terms + end, sources[i], COPIED * sizeof(int32_t))
            for j from COPIED <= j < counts[i] by COPIED:
                memcpy(terms + end + j, sources[i] + j, COPIED * sizeof(int32_t))
            end += counts[i]
            ends[first + i] = end
        work.terms.count = end
        for j in range(misses if cached and grammar.growing else 0):
            i = missed[j]
            if terms[first + i] - 1 == grammar.cached_words < CACHED_WORDS:
                cache_next_word(grammar, tokens, first + i, sources[i], counts[i])
    return 0
