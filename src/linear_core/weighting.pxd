"""From a document's term counts to its row: value = f(count) · scale[column] / norm."""

from libc.math cimport fabs, log, sqrt
from libc.stdint cimport int32_t, uint32_t

from linear_core.table_limits cimport ID_BITS
from linear_core.terms cimport NUMBER_MASK
from linear_core.vector cimport unlikely


cdef enum:
    COUNT, PRESENCE, LOGARITHM

cdef enum:
    NO_NORM, L1_NORM, L2_NORM

cdef enum:
    SMALL_COUNTS = 64


ctypedef struct Weighting:
    Py_ssize_t bases[3]  # where each kind of term starts in `columns`
    const int32_t* columns  # -1 for a term without one; NULL where a term is its column + 1
    const float* scales  # NULL for 1
    int frequency
    int norm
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


cdef inline int32_t column_of(const Weighting* weighting, int32_t term) noexcept nogil:
    return term - 1 if weighting.columns == NULL else weighting.columns[term_index(weighting.bases, term)]


cdef inline bint scale_row(
    const int32_t* columns, float* values, Py_ssize_t count, const float* scales, int norm
) noexcept nogil:
    """Return whether the row now has norm 1."""
    cdef Py_ssize_t j
    cdef double total = 0
    cdef float inverse
    if scales != NULL and norm == L2_NORM:
        for j in range(count):
            values[j] *= scales[columns[j]]
            total += <double>values[j] * values[j]
    else:
        if scales != NULL:
            for j in range(count):
                values[j] *= scales[columns[j]]
        if norm != NO_NORM:
            for j in range(count):
                total += fabs(values[j]) if norm == L1_NORM else <double>values[j] * values[j]
    if total > 0:
        inverse = 1 / (sqrt(total) if norm == L2_NORM else total)
        for j in range(count):
            values[j] *= inverse
    return total > 0


cdef inline Py_ssize_t weigh_terms(
    const Weighting* weighting, const int32_t* terms, const uint32_t* counts, Py_ssize_t count,
    int32_t* columns, float* values,
) noexcept nogil:
    """Write the row and return its length. The outputs may overlap the inputs if they start no later."""
    cdef Py_ssize_t j, kept = 0
    cdef uint32_t repeats
    # A pass of its own lets the cache misses overlap.
    for j in range(count):
        columns[j] = column_of(weighting, terms[j])
    for j in range(count):
        if unlikely(columns[j] < 0):
            continue
        columns[kept], repeats = columns[j], counts[j]
        if unlikely(repeats >= SMALL_COUNTS):
            values[kept] = term_frequency(weighting.frequency, repeats)
        else:
            values[kept] = weighting.small_counts[repeats]
        kept += 1
    scale_row(columns, values, kept, weighting.scales, weighting.norm)
    return kept
