"""Count the repeats within one document, in order of first appearance, with a table that stays in cache."""

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memset

from linear_core.buffers cimport Buffer, release, reserve
from linear_core.interrupts cimport allow_interrupt


cdef enum:
    ROOMY_BITS = 13  # a table up to this size is kept an eighth full, so that most probes are the only one
    RUN = 1 << 16


ctypedef struct Tally:
    Buffer slots  # uint32: places in `distinct`, or 0
    Buffer distinct  # int32[1 + count]
    Buffer counts  # uint32[1 + count]
    Py_ssize_t count


cdef inline const int32_t* tallied_terms(const Tally* tally) noexcept nogil:
    return <int32_t*>tally.distinct.data + 1


cdef inline const uint32_t* tallied_counts(const Tally* tally) noexcept nogil:
    return <uint32_t*>tally.counts.data + 1


cdef inline int tally_terms(
    Tally* tally, const int32_t* terms, Py_ssize_t count, Py_ssize_t most_distinct, uint64_t multiplier
) except -1 nogil:
    """`multiplier` is odd and random, so that no text can be made to collide."""
    most_distinct = min(count, most_distinct)
    cdef int bits = 4
    while <Py_ssize_t>1 << bits < (6 if bits < ROOMY_BITS else 3) * most_distinct:
        bits += 1
    cdef uint32_t* slots = <uint32_t*>reserve(&tally.slots, sizeof(uint32_t) << bits)
    cdef int32_t* distinct = <int32_t*>reserve(&tally.distinct, (most_distinct + 1) * sizeof(int32_t))
    cdef uint32_t* counts = <uint32_t*>reserve(&tally.counts, (most_distinct + 1) * sizeof(uint32_t))
    cdef uint64_t position, mask = (<uint64_t>1 << bits) - 1
    cdef uint32_t place, is_new, found = 0
    cdef int32_t term
    cdef Py_ssize_t j, done = 0
    memset(slots, 0, sizeof(uint32_t) << bits)
    memset(counts, 0, (most_distinct + 1) * sizeof(uint32_t))
    while done < count:
        allow_interrupt(done)
        for j in range(done, min(done + RUN, count)):
            # An empty slot points at place 0. With the term there too, one test covers "found" and "new".
            distinct[0] = term = terms[j]
            position = term * multiplier
            position = (position ^ position >> 32) * multiplier >> (64 - bits)
            while distinct[slots[position]] != term:
                position = (position + 1) & mask
            place = slots[position]
            is_new = place == 0
            found += is_new
            place |= -is_new & found
            slots[position] = place
            distinct[place] = term
            counts[place] += 1
        done += RUN
    tally.count = found
    return 0


cdef inline void release_tally(Tally* tally) noexcept nogil:
    release(&tally.slots)
    release(&tally.distinct)
    release(&tally.counts)
