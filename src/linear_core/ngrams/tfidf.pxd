"""From a document's term counts to its row: value = f(count) · scale[column] / norm."""

from libc.math cimport NAN, fabs, log, sqrt
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

from linear_core.hashing.table_limits cimport ID_BITS
from linear_core.linear.weights cimport vec_gather
from linear_core.ngrams.term_counts cimport KINDS
from linear_core.ngrams.word_ngrams cimport GRAM_TERM, NUMBER_MASK, PAIR_TERM
from linear_core.simd.lanes cimport first_lanes, keep_lanes, lanes_above
from linear_core.simd.vector cimport (
    LANES, unlikely, vec, vec_fma, vec_load, vec_mul, vec_splat, vec_store, vec_sum,
)


cdef enum:
    COUNT, PRESENCE, LOGARITHM

cdef enum:
    NO_NORM, L1_NORM, L2_NORM

cdef enum:
    SMALL_COUNTS = 64
    RUN = 512  # terms weighed at a time


# The squared norm is at least `least`, and at least `coverage` of what it would be with the unknown terms.
ctypedef struct NormFloor:
    float least
    float coverage
    float unknown_squares[KINDS]  # the squared value of an unknown term of each kind

ctypedef struct Weighting:
    Py_ssize_t bases[3]  # where each kind of term starts in `columns`
    const int32_t* columns  # -1 for a term without one; NULL where all terms have one, in their order
    const float* scales  # NULL for 1
    int frequency
    int norm
    NormFloor floor  # zeros for none
    float small_counts[SMALL_COUNTS]


cdef inline float term_frequency(int frequency, uint32_t count) noexcept nogil:
    if frequency == PRESENCE:
        return 1
    return count if frequency == COUNT else 1 + log(count)


cdef inline void set_frequency(Weighting* weighting, int frequency) noexcept nogil:
    cdef int count
    weighting.frequency = frequency
    for count in range(1, SMALL_COUNTS):
        weighting.small_counts[count] = term_frequency(frequency, count)


cdef inline Py_ssize_t term_index(const Py_ssize_t* bases, int32_t term) noexcept nogil:
    return bases[term >> ID_BITS] + (term & NUMBER_MASK)


cdef inline void find_columns(
    const Weighting* weighting, const int32_t* terms, Py_ssize_t count, int32_t* columns
) noexcept nogil:
    cdef int32_t term, before
    cdef int32_t words = weighting.bases[1] - 1, pairs = weighting.bases[2] - weighting.bases[1] - 1
    cdef Py_ssize_t j
    if weighting.columns != NULL:
        for j in range(count):
            columns[j] = weighting.columns[term_index(weighting.bases, terms[j])]
        return
    for j in range(count):
        term = terms[j]
        before = (words & -(term >= PAIR_TERM)) + (pairs & -(term >= GRAM_TERM))
        columns[j] = before + (term & NUMBER_MASK) - 1


cdef inline void find_frequencies(
    const Weighting* weighting, const uint32_t* counts, Py_ssize_t count, float* amounts
) noexcept nogil:
    cdef uint32_t largest = 0
    cdef Py_ssize_t j
    for j in range(count):
        amounts[j] = weighting.small_counts[counts[j] % SMALL_COUNTS]
    for j in range(count):
        largest |= counts[j]
    for j in range(count if unlikely(largest >= SMALL_COUNTS) else 0):
        if counts[j] >= SMALL_COUNTS:
            amounts[j] = term_frequency(weighting.frequency, counts[j])


cdef inline double share_of_norm(int norm, double value) noexcept nogil:
    return value * value if norm == L2_NORM else fabs(value)


cdef inline double floored(
    const NormFloor* floor, const uint32_t* unknown, double squared_norm
) noexcept nogil:
    """`unknown` counts the text's unknown terms of each kind."""
    cdef double whole = squared_norm
    cdef Py_ssize_t kind
    for kind in range(KINDS):
        whole += <double>unknown[kind] * floor.unknown_squares[kind]
    return max(squared_norm, floor.coverage * whole, floor.least)


cdef inline bint scale_row(
    const int32_t* columns, float* values, Py_ssize_t count, const float* scales, int norm,
    const NormFloor* floor, const uint32_t* unknown,
) noexcept nogil:
    """Return whether the row was divided by its norm. With `unknown`, that norm has a floor."""
    cdef Py_ssize_t j, k, whole = count - count % LANES
    cdef double sums[LANES]
    cdef double total = 0
    cdef float inverse
    if scales != NULL:
        for j from 0 <= j < whole by LANES:
            vec_store(values + j, vec_mul(vec_load(values + j), vec_gather(scales, columns + j)))
        for j in range(whole, count):
            values[j] *= scales[columns[j]]
    if norm == NO_NORM:
        return False
    memset(sums, 0, sizeof(sums))
    for j from 0 <= j < whole by LANES:
        for k in range(LANES):
            sums[k] += share_of_norm(norm, values[j + k])
    for j in range(whole, count):
        total += share_of_norm(norm, values[j])
    for k in range(LANES if whole else 0):
        total += sums[k]
    if total > 0:
        if unknown != NULL:
            total = floored(floor, unknown, total)
        inverse = 1 / (sqrt(total) if norm == L2_NORM else total)
        for j in range(count):
            values[j] *= inverse
    return total > 0


cdef inline Py_ssize_t weigh_terms(
    const Weighting* weighting, const int32_t* terms, const uint32_t* counts, Py_ssize_t count,
    const uint32_t* unknown, int32_t* columns, float* values,
) noexcept nogil:
    """Write the row and return its length. The outputs may overlap the inputs if they start no later."""
    cdef int32_t found[RUN + LANES]
    cdef float amounts[RUN + LANES]
    cdef Py_ssize_t j, size, first, gained, kept = 0
    cdef int chosen
    for first from 0 <= first < count by RUN:
        size = gained = min(count - first, <Py_ssize_t>RUN)
        find_columns(weighting, terms + first, size, found)
        find_frequencies(weighting, counts + first, size, amounts)
        if weighting.columns != NULL:
            gained = 0
            for j from 0 <= j < size by LANES:
                chosen = lanes_above(found + j, -1) & first_lanes(size - j)
                keep_lanes(found + gained, found + j, chosen)
                gained += keep_lanes(amounts + gained, amounts + j, chosen)
        memcpy(columns + kept, found, gained * sizeof(int32_t))
        memcpy(values + kept, amounts, gained * sizeof(float))
        kept += gained
    scale_row(columns, values, kept, weighting.scales, weighting.norm, &weighting.floor, unknown)
    return kept


cdef inline bint is_plain_tfidf(const Weighting* weighting) noexcept nogil:
    return weighting.columns == NULL and weighting.scales != NULL and weighting.norm == L2_NORM


cdef inline float weighed_dot(
    const Weighting* weighting, const int32_t* terms, const uint32_t* counts, Py_ssize_t count,
    const uint32_t* unknown, const float* weights,
) noexcept nogil:
    """w · the row that `weigh_terms` would write, where `is_plain_tfidf`. Both tables are read in one walk.

    Not finite where float32 would not do for the sums, or the row is empty.
    """
    cdef int32_t found[RUN + LANES]
    cdef float amounts[RUN + LANES]
    cdef Py_ssize_t j, size, first
    cdef double dot = 0, norm = 0
    cdef vec values, dots, squares
    for first from 0 <= first < count by RUN:
        size = min(count - first, <Py_ssize_t>RUN)
        find_columns(weighting, terms + first, size, found)
        find_frequencies(weighting, counts + first, size, amounts)
        for j in range(size, size + LANES):
            found[j], amounts[j] = 0, 0
        dots = squares = vec_splat(0)
        for j from 0 <= j < size by LANES:
            values = vec_mul(vec_load(amounts + j), vec_gather(weighting.scales, found + j))
            dots = vec_fma(values, vec_gather(weights, found + j), dots)
            squares = vec_fma(values, values, squares)
        dot += vec_sum(dots)
        norm += vec_sum(squares)
    return <float>(dot / sqrt(floored(&weighting.floor, unknown, norm))) if norm > 1e-20 else NAN
