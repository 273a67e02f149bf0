"""A trie of the shapes, suffixes and prefixes of words.

Node 0 is the root, and node i + 1 is pair i: (parent, step). A step is a character, the word's edge, or
-1 - the id of a string. One branch is the shape and then the last characters, from the end. The other is
the first characters and then, for a word with case, all of it in lower case.
"""

from libc.stdint cimport int32_t

from linear_core.hashing.lookups cimport look_up_pairs
from linear_core.hashing.pair_table cimport PairTable
from linear_core.hashing.string_table cimport StringKey, StringTable, add_string, find_string, string_key
from linear_core.simd.lanes cimport first_lanes, keep_lanes, lanes_above
from linear_core.simd.vector cimport LANES
from linear_core.support.buffers cimport Buffer, release
from linear_core.tokenizer.text_view cimport next_utf8
from linear_core.tokenizer.token_list cimport TokenList, clear_tokens, release_tokens, token_at, token_size
from linear_core.tokenizer.word_shape cimport add_normal_form, add_shape, starts_character


cdef enum:
    GROUP = 128  # words that go down the trie together, so that none waits for its own last step
    LONGEST_AFFIX = 4  # characters
    DEPTH = LONGEST_AFFIX + 1
    WORD_EDGE = 0x110000
    NO_STEP = WORD_EDGE + 1


ctypedef struct SuffixTrie:
    PairTable* pairs
    StringTable* strings
    # Scratch for one group. Branch b of word w is 2 * w + b.
    int32_t steps[2 * GROUP][DEPTH + 1]
    TokenList derived
    Buffer scratch


cdef inline int32_t string_step(
    SuffixTrie* trie, const char* text, Py_ssize_t size, bint grow
) except 0 nogil:
    cdef StringKey key = string_key(trie.strings, text, size)
    if grow:
        return -1 - add_string(trie.strings, key, text, size)
    cdef int32_t id = find_string(trie.strings, key, text, size)
    return -1 - id if id >= 0 else NO_STEP


cdef inline int list_steps(
    SuffixTrie* trie, const char* word, Py_ssize_t size, bint grow, Py_ssize_t branch
) except -1 nogil:
    """The steps of a branch and the next, up to a NO_STEP. `word` is in normal form, and lies in a Buffer."""
    cdef int32_t* backward = trie.steps[branch]
    cdef int32_t* forward = trie.steps[branch + 1]
    cdef Py_ssize_t i, start, first = 0, last
    cdef bint has_case = False
    clear_tokens(&trie.derived)
    add_shape(&trie.derived, word, size, 1)
    for i in range(token_size(&trie.derived, 0)):
        has_case |= token_at(&trie.derived, 0)[i] | 32 == c"x"
    backward[0] = string_step(trie, token_at(&trie.derived, 0), token_size(&trie.derived, 0), grow)
    if has_case:
        add_normal_form(&trie.derived, word, size, True, &trie.scratch)
        word, size = token_at(&trie.derived, 1), token_size(&trie.derived, 1)
    i, last = 0, size
    while i < LONGEST_AFFIX and last > 0:
        forward[i] = next_utf8(word, &first, size)
        last -= 1
        while not starts_character(word[last]):
            last -= 1
        i, start = i + 1, last
        backward[i] = next_utf8(word, &start, size)
    if i < LONGEST_AFFIX:
        forward[i] = backward[i + 1] = WORD_EDGE
        i += 1
    forward[i] = string_step(trie, word, size, grow) if has_case else NO_STEP
    forward[i + 1] = backward[i + 1] = NO_STEP
    return 0


cdef inline int find_nodes(
    SuffixTrie* trie, const TokenList* words, bint grow, int32_t* deepest
) except -1 nogil:
    """For each of up to GROUP words, the deepest node on each of its two branches."""
    cdef int32_t[2 * GROUP + LANES] going, parents, steps, found
    cdef Py_ssize_t depth, i, kept, count = 2 * words.count
    for i in range(words.count):
        list_steps(trie, token_at(words, i), token_size(words, i), grow, 2 * i)
    for i in range(count):
        going[i], deepest[i] = <int32_t>i, 0
    for depth in range(DEPTH):
        for i in range(count):
            parents[i], steps[i] = deepest[going[i]], trie.steps[going[i]][depth]
        look_up_pairs(trie.pairs, grow, parents, steps, count, 0, found)
        for i in range(count):
            deepest[going[i]] = max(found[i], parents[i])  # a child comes after its parent
            found[i] &= -(trie.steps[going[i]][depth + 1] != NO_STEP)
        kept = 0
        for i from 0 <= i < count by LANES:
            kept += keep_lanes(going + kept, going + i, lanes_above(found + i, 0) & first_lanes(count - i))
        count = kept
    return 0


cdef inline void release_trie_scratch(SuffixTrie* trie) noexcept nogil:
    release_tokens(&trie.derived)
    release(&trie.scratch)
