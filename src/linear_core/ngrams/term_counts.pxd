"""Count the repeats of known terms within one document, in order of first appearance.

Every term has a counter, which is 0 between documents. So counters are made once and lent out, and the
place of a term among them may change from one document to the next.
"""

from libc.stdint cimport UINT16_MAX, int32_t, uint16_t, uint32_t
from libc.stdlib cimport free

from linear_core.hashing.table_limits cimport ID_BITS
from linear_core.simd.vector cimport unlikely
from linear_core.support.buffers cimport Buffer, allocate_zeros, release, reserve
from linear_core.support.interrupts cimport allow_interrupt


cdef enum:
    RUN = 512  # terms counted at a time
    KINDS = 3
    MOST_SPARE = 8


ctypedef fused Counter:
    uint16_t
    uint32_t

ctypedef struct Counters:
    uint32_t* counts
    Py_ssize_t room

# Used only while the GIL is held.
ctypedef struct SpareCounters:
    Counters waiting[MOST_SPARE]
    Py_ssize_t count

ctypedef struct Tally:
    Counters counters
    bint interrupted  # so that some counters are not 0
    uint32_t unknown[KINDS]  # how many terms of the last document were in no table

# Rows back to back: first distinct terms and uint32 counts, then columns and float values in their place.
ctypedef struct Entries:
    Buffer indices
    Buffer values
    Py_ssize_t count


cdef inline void free_counters(Counters* counters) noexcept nogil:
    free(counters.counts)
    counters[0] = Counters(NULL, 0)


cdef inline int lay_out(Tally* tally, const Py_ssize_t* sizes, int32_t* shifts) except -1 nogil:
    """Find what turns a term of each kind into its place. Rounding keeps places still while tables grow."""
    cdef Py_ssize_t kind, total = 0
    for kind in range(KINDS):
        shifts[kind] = total - (kind << ID_BITS)
        total += (sizes[kind] | 0x3FF) + 1
    if unlikely(total > tally.counters.room or tally.interrupted):
        total = max(total, 2 * tally.counters.room * (total > tally.counters.room))
        free_counters(&tally.counters)
        tally.counters = Counters(<uint32_t*>allocate_zeros(total * sizeof(uint32_t)), total)
    return 0


cdef inline void find_places(
    const int32_t* shifts, const int32_t* terms, Py_ssize_t count, int32_t* places
) noexcept nogil:
    cdef int32_t second = shifts[1], third = shifts[2] - shifts[1]
    cdef Py_ssize_t j
    for j in range(count):
        places[j] = terms[j] + (second & -(terms[j] >= 1 << ID_BITS)) + (third & -(terms[j] >= 2 << ID_BITS))


cdef inline Py_ssize_t count_with(
    Counter* counters, const int32_t* shifts, const int32_t* terms, Py_ssize_t count, int32_t* distinct,
    uint32_t* counts, uint32_t* unknown,
) except -1 nogil:
    cdef int32_t places[RUN]
    cdef int32_t before[RUN]
    cdef Py_ssize_t first, j, size, found = 0
    for j in range(KINDS):  # as if seen already, so that unknown terms are never listed
        counters[(j << ID_BITS) + shifts[j]] = 1
    for first from 0 <= first < count by RUN:
        allow_interrupt(first)
        size = min(count - first, <Py_ssize_t>RUN)
        find_places(shifts, terms + first, size, places)
        # In one loop with the next, each count would wait to see where the last term was listed.
        for j in range(size):
            before[j] = counters[places[j]]
            counters[places[j]] = before[j] + 1
        for j in range(size):
            distinct[found] = terms[first + j]
            found += before[j] == 0
    for first from 0 <= first < found by RUN:
        size = min(found - first, <Py_ssize_t>RUN)
        find_places(shifts, distinct + first, size, places)
        for j in range(size):
            counts[first + j] = counters[places[j]]
            counters[places[j]] = 0
    for j in range(KINDS):
        unknown[j] = <Counter>(counters[(j << ID_BITS) + shifts[j]] - 1)
        counters[(j << ID_BITS) + shifts[j]] = 0
    return found


cdef inline int tally_terms(
    Tally* tally, const int32_t* terms, Py_ssize_t count, const Py_ssize_t* sizes, Entries* entries
) except -1 nogil:
    """Add a row to `entries`. `terms` lie in a Buffer, and `sizes` has the largest number of each kind."""
    cdef int32_t shifts[KINDS]
    lay_out(tally, sizes, shifts)
    cdef Py_ssize_t room = 4 * (entries.count + min(count, tally.counters.room))
    cdef int32_t* distinct = <int32_t*>reserve(&entries.indices, room) + entries.count
    cdef uint32_t* counts = <uint32_t*>reserve(&entries.values, room) + entries.count
    tally.interrupted = True
    if count <= UINT16_MAX:  # narrow counters take half as much of the cache
        entries.count += count_with(
            <uint16_t*>tally.counters.counts, shifts, terms, count, distinct, counts, tally.unknown
        )
    else:
        entries.count += count_with(
            tally.counters.counts, shifts, terms, count, distinct, counts, tally.unknown
        )
    tally.interrupted = False
    return 0


cdef inline void borrow_counters(Tally* tally, SpareCounters* spare) noexcept:
    if spare.count:
        spare.count -= 1
        tally.counters = spare.waiting[spare.count]


cdef inline void return_counters(Tally* tally, SpareCounters* spare) noexcept:
    if spare.count < MOST_SPARE and not tally.interrupted:
        spare.waiting[spare.count], tally.counters = tally.counters, Counters(NULL, 0)
        spare.count += 1


cdef inline void release_spare(SpareCounters* spare) noexcept:
    while spare.count:
        spare.count -= 1
        free_counters(&spare.waiting[spare.count])


cdef inline void release_entries(Entries* entries) noexcept nogil:
    release(&entries.indices)
    release(&entries.values)
