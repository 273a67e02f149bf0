"""Terms, and the word n-grams of a token list.

A term is a kind in its top bits, and below them an id + 1 in that kind's table, or 0 if it is unknown. A
longer n-gram is the pair (term of all its words but the last, last word). With hashing there are no tables,
and a term is its column + 1.
"""

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from linear_core.hashing.hashes cimport hash_bytes, hash_pair
from linear_core.hashing.lookups cimport look_up_pairs, look_up_strings
from linear_core.hashing.pair_table cimport PairTable
from linear_core.hashing.string_table cimport StringTable
from linear_core.hashing.table_limits cimport ID_BITS
from linear_core.support.buffers cimport Buffer, release, reserve
from linear_core.tokenizer.token_list cimport TokenList, token_at, token_edges, token_size


cdef enum:
    NUMBER_MASK = (1 << ID_BITS) - 1
    PAIR_TERM = 1 << ID_BITS
    GRAM_TERM = 2 << ID_BITS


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
    Buffer cache_edges  # int32[cached_words + 2], by term
    Py_ssize_t cached_words

ctypedef struct TermScratch:
    TermList terms
    Py_ssize_t first  # terms before it are too short to count, and only there as parts
    Buffer hashes
    TermList fresh  # n-grams of words that are not cached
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


cdef inline int look_up_words(Grammar* grammar, const TokenList* tokens, int32_t* terms) except -1 nogil:
    cdef const Py_ssize_t* edges = token_edges(tokens)
    return look_up_strings(
        grammar.words, grammar.growing, tokens.text.data, edges, edges + 1, tokens.count, 0, terms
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
                PAIR_TERM, terms,
            )
    if grammar.most_words == 0 or tokens.count < grammar.least_words:
        work.first = work.terms.count
    return 0


cdef inline void release_grammar(Grammar* grammar) noexcept nogil:
    release(&grammar.cache.items)
    release(&grammar.cache_edges)


cdef inline void release_term_scratch(TermScratch* work) noexcept nogil:
    release(&work.terms.items)
    release(&work.hashes)
    release(&work.fresh.items)
    release(&work.padded)
    release(&work.starts)
    release(&work.gram_ends)
