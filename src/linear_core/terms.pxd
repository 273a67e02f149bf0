"""The word and character n-grams of a token list, as terms.

A term is a kind in its top bits, and below them an id + 1 in that kind's table, or 0 if it is unknown. A
longer n-gram is the pair (term of all its words but the last, last word). With hashing there are no tables,
and a term is its column + 1.
"""

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from linear_core.buffers cimport Buffer, release, reserve
from linear_core.characters cimport IS_UNSPACED
from linear_core.hashes cimport hash_bytes, hash_pair
from linear_core.interrupts cimport allow_interrupt
from linear_core.marking cimport first_character
from linear_core.pair_table cimport (
    PairTable, add_reserved_pair, find_pair, pair_hash, prefetch_pair, reserve_pairs,
)
from linear_core.string_table cimport (
    StringKey, StringTable, add_string, find_string, number_in_first_slot, prefetch_string, string_at,
    string_key, string_size,
)
from linear_core.table_limits cimport ID_BITS
from linear_core.token_list cimport TokenList, token_at, token_edges, token_size


cdef enum:
    NUMBER_MASK = (1 << ID_BITS) - 1
    PAIR_TERM = 1 << ID_BITS
    GRAM_TERM = 2 << ID_BITS
    BATCH = 256  # keys made before any is looked up
    AHEAD = 24  # how many lookups before its own a slot is prefetched
    CACHED_WORDS = 1 << 16
    LONGEST_CACHED = 48  # bytes


ctypedef struct TermList:
    Buffer items  # int32[count]
    Py_ssize_t count

ctypedef struct Grammar:
    int least_words
    int most_words  # 0 for no word n-grams
    int least_characters
    int most_characters  # 0 for no character n-grams
    int hash_bits  # 0 for the tables
    bint growing  # add unknown terms to the tables
    StringTable* words
    PairTable* pairs
    StringTable* grams
    # The character n-grams of the first words, which are mostly the common ones. An empty entry is a miss.
    TermList cache
    Buffer cache_edges  # int32[cached_words + 1]
    Py_ssize_t cached_words

ctypedef struct TermScratch:
    TermList terms
    Py_ssize_t first  # terms before it are too short to count, and only there as parts
    Buffer hashes
    Buffer padded
    Buffer starts
    Buffer gram_ends  # Py_ssize_t[tokens]: the length of `terms` once the token's grams are in


cdef inline int32_t* term_items(const TermList* terms) noexcept nogil:
    return <int32_t*>terms.items.data


cdef inline int32_t* extend_terms(TermList* terms, Py_ssize_t count) except NULL nogil:
    """Add `count` places, and return the first."""
    reserve(&terms.items, (terms.count + count) * sizeof(int32_t))
    terms.count += count
    return term_items(terms) + terms.count - count


cdef inline int32_t hashed_term(const Grammar* grammar, uint64_t hash) noexcept nogil:
    return (hash >> (64 - grammar.hash_bits)) + 1


cdef inline int look_up_strings(
    StringTable* table, bint growing, const char* text, const Py_ssize_t* edges, int span, Py_ssize_t count,
    int32_t kind, int32_t* terms,
) except -1 nogil:
    """String i is the text from `edges[i]` to `edges[i + span]`."""
    cdef StringKey keys[BATCH]
    cdef Py_ssize_t i, size, done = 0
    cdef StringTable local  # no store can alias a local
    cdef int32_t missed[BATCH]
    cdef Py_ssize_t j, misses
    cdef int32_t number
    while done < count:
        allow_interrupt(done)
        size, misses, local = min(count - done, BATCH), 0, table[0]
        for i in range(size):
            keys[i] = string_key(&local, text + edges[i], edges[i + span] - edges[i])
            prefetch_string(&local, keys[i])
        # Most strings are short and in their first slot. Settling those takes no branch.
        for i in range(size):
            number = number_in_first_slot(&local, keys[i])
            terms[i], missed[misses] = kind + number, i
            misses += number == 0
        for j in range(misses):
            i = missed[j]
            if growing:
                number = add_string(table, keys[i], text + edges[i], edges[i + span] - edges[i]) + 1
            else:
                number = find_string(table, keys[i], text + edges[i], edges[i + span] - edges[i]) + 1
            terms[i] = kind + number
        done += size
        edges += size
        terms += size
    return 0


cdef inline int look_up_pairs(
    PairTable* table, bint growing, const int32_t* lefts, const int32_t* rights, Py_ssize_t count,
    int32_t* terms,
) except -1 nogil:
    cdef uint32_t hashes[BATCH]
    cdef Py_ssize_t i, size, done = 0
    cdef PairTable local
    while done < count:
        allow_interrupt(done)
        size = min(count - done, BATCH)
        if growing:
            reserve_pairs(table, table.size + size)
        local = table[0]
        for i in range(size):
            hashes[i] = pair_hash(&local, lefts[i], rights[i])
            if i < AHEAD:
                prefetch_pair(&local, hashes[i])
        for i in range(size):
            if i + AHEAD < size:
                prefetch_pair(&local, hashes[i + AHEAD])
            if growing:
                terms[i] = PAIR_TERM + 1 + add_reserved_pair(&local, hashes[i], lefts[i], rights[i])
            else:
                terms[i] = PAIR_TERM + 1 + find_pair(&local, hashes[i], lefts[i], rights[i])
        if growing:
            table.size = local.size
        done += size
        lefts += size
        rights += size
        terms += size
    return 0


cdef inline int look_up_words(Grammar* grammar, const TokenList* tokens, int32_t* terms) except -1 nogil:
    return look_up_strings(
        grammar.words, grammar.growing, tokens.text.data, token_edges(tokens), 1, tokens.count, 0, terms
    )


cdef inline int add_word_terms(
    Grammar* grammar, const TokenList* tokens, const int32_t* looked_up, TermScratch* work
) except -1 nogil:
    """All words, then all pairs, and so on. `looked_up` has the words' terms, or is NULL."""
    cdef Py_ssize_t i, order, count = tokens.count
    cdef int32_t* terms = extend_terms(&work.terms, count)
    cdef uint64_t* words = NULL
    cdef uint64_t* chains = NULL
    if grammar.hash_bits:
        words = <uint64_t*>reserve(&work.hashes, 2 * count * sizeof(uint64_t))
        chains = words + count
        for i in range(count):
            chains[i] = words[i] = hash_bytes(token_at(tokens, i), token_size(tokens, i), 0)
            terms[i] = hashed_term(grammar, words[i])
    elif looked_up != NULL:
        memcpy(terms, looked_up, count * sizeof(int32_t))
    else:
        look_up_words(grammar, tokens, terms)
    for order in range(2, min(grammar.most_words, tokens.count) + 1):
        count -= 1
        if order == grammar.least_words:
            work.first = work.terms.count
        terms = extend_terms(&work.terms, count)
        if grammar.hash_bits:
            for i in range(count):
                chains[i] = hash_pair(chains[i], words[i + order - 1], 0)
                terms[i] = hashed_term(grammar, chains[i])
        else:
            look_up_pairs(
                grammar.pairs, grammar.growing, terms - count - 1, term_items(&work.terms) + order - 1, count,
                terms,
            )
    if grammar.most_words == 0 or tokens.count < grammar.least_words:
        work.first = work.terms.count
    return 0


cdef inline int add_grams(
    Grammar* grammar, const char* word, Py_ssize_t size, TermScratch* work
) except -1 nogil:
    """The character n-grams of a word with a space on each side."""
    cdef char* padded = <char*>reserve(&work.padded, size + 2)
    cdef Py_ssize_t* starts = <Py_ssize_t*>reserve(&work.starts, (size + 3) * sizeof(Py_ssize_t))
    cdef Py_ssize_t i, n, length = 0
    cdef int32_t* terms
    padded[0] = padded[size + 1] = c" "
    memcpy(padded + 1, word, size)
    for i in range(size + 2):
        starts[length] = i
        length += padded[i] & 0xC0 != 0x80
    starts[length] = size + 2
    for n in range(grammar.least_characters, min(grammar.most_characters, length) + 1):
        terms = extend_terms(&work.terms, length - n + 1)
        if not grammar.hash_bits:
            look_up_strings(
                grammar.grams, grammar.growing, padded, starts, n, length - n + 1, GRAM_TERM, terms
            )
            continue
        for i in range(length - n + 1):
            terms[i] = hashed_term(
                grammar, hash_pair(1, hash_bytes(padded + starts[i], starts[i + n] - starts[i], 0), 0)
            )
    return 0


cdef inline bint is_unspaced(const TokenList* tokens, Py_ssize_t i) noexcept nogil:
    if i == tokens.count or token_at(tokens, i)[0] & 0xE0 != 0xE0:
        return False
    return first_character(token_at(tokens, i), token_size(tokens, i)).flags & IS_UNSPACED != 0


cdef inline int cache_next_word(Grammar* grammar, const int32_t* terms, Py_ssize_t count) except -1 nogil:
    cdef Py_ssize_t word = grammar.cached_words
    cdef int32_t* edges = <int32_t*>reserve(&grammar.cache_edges, (word + 2) * sizeof(int32_t))
    edges[word] = grammar.cache.count
    if count > 0:
        memcpy(extend_terms(&grammar.cache, count), terms, count * sizeof(int32_t))
    edges[word + 1] = grammar.cache.count
    grammar.cached_words += 1
    return 0


cdef inline int fill_cache(Grammar* grammar, TermScratch* work) except -1 nogil:
    """Cache the character n-grams of a fixed vocabulary."""
    cdef Py_ssize_t word
    for word in range(min(grammar.words.size, CACHED_WORDS)):
        work.terms.count = 0
        if string_size(grammar.words, word) <= LONGEST_CACHED:
            add_grams(grammar, string_at(grammar.words, word), string_size(grammar.words, word), work)
        cache_next_word(grammar, term_items(&work.terms), work.terms.count)
    return 0


cdef inline int add_character_terms(
    Grammar* grammar, const TokenList* tokens, bint cached, TermScratch* work
) except -1 nogil:
    """A run of letters of a script without spaces counts as one word.

    With `cached`, the list's first terms must be these tokens' words.
    """
    cdef Py_ssize_t* ends = <Py_ssize_t*>reserve(&work.gram_ends, tokens.count * sizeof(Py_ssize_t))
    cdef const Py_ssize_t* edges = token_edges(tokens)
    cdef const int32_t* cache_edges
    cdef Py_ssize_t i, word, before, count, run_start = 0
    cdef bint unspaced
    for i in range(tokens.count):
        allow_interrupt(i)
        before = work.terms.count
        word = term_items(&work.terms)[i] - 1 if cached else -1
        unspaced = is_unspaced(tokens, i)
        cache_edges = <int32_t*>grammar.cache_edges.data
        count = cache_edges[word + 1] - cache_edges[word] if 0 <= word < grammar.cached_words else 0
        if count > 0 and not unspaced:
            memcpy(
                extend_terms(&work.terms, count), term_items(&grammar.cache) + cache_edges[word],
                count * sizeof(int32_t),
            )
            run_start = i + 1
        elif not (unspaced and is_unspaced(tokens, i + 1)):
            add_grams(grammar, token_at(tokens, run_start), edges[i + 1] - edges[run_start], work)
            run_start = i + 1
        if grammar.growing and word == grammar.cached_words < CACHED_WORDS:
            count = 0 if unspaced or token_size(tokens, i) > LONGEST_CACHED else work.terms.count - before
            cache_next_word(grammar, term_items(&work.terms) + before, count)
        ends[i] = work.terms.count
    return 0


cdef inline void release_grammar(Grammar* grammar) noexcept nogil:
    release(&grammar.cache.items)
    release(&grammar.cache_edges)


cdef inline void release_term_scratch(TermScratch* work) noexcept nogil:
    release(&work.terms.items)
    release(&work.hashes)
    release(&work.padded)
    release(&work.starts)
    release(&work.gram_ends)
