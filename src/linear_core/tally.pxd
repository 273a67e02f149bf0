"""Count the repeats within one document, in order of first appearance, with a table that stays in cache."""

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memset

from linear_core.buffers cimport Buffer, release, reserve
from linear_core.interrupts cimport allow_interrupt


cdef enum:
    RUN = 1024  # terms hashed at a time


ctypedef struct TallySlot:
    int32_t term
    uint32_t count

ctypedef struct Tally:
    Buffer slots
    Buffer terms  # int32[count]
    Buffer counts  # uint32[count]
    Py_ssize_t count


cdef inline const int32_t* tallied_terms(const Tally* tally) noexcept nogil:
    return <int32_t*>tally.terms.data


cdef inline const uint32_t* tallied_counts(const Tally* tally) noexcept nogil:
    return <uint32_t*>tally.counts.data


cdef inline int tally_terms(
    Tally* tally, const int32_t* terms, Py_ssize_t count, Py_ssize_t most_distinct, uint32_t multiplier
) except -1 nogil:
    """`multiplier` is odd and random, so that no text can be made to collide."""
    most_distinct = min(count, most_distinct)
    cdef int bits = 4
    while <Py_ssize_t>1 << bits < (4 if bits < 16 else 2) * most_distinct:
        bits += 1
    cdef TallySlot* slots = <TallySlot*>reserve(&tally.slots, sizeof(TallySlot) << bits)
    cdef int32_t* distinct = <int32_t*>reserve(&tally.terms, most_distinct * sizeof(int32_t))
    cdef uint32_t* counts = <uint32_t*>reserve(&tally.counts, most_distinct * sizeof(uint32_t))
    cdef uint32_t positions[RUN]
    cdef uint32_t position, mask = (<uint64_t>1 << bits) - 1
    cdef TallySlot slot
    cdef int32_t term
    cdef Py_ssize_t j, size, done = 0, found = 0
    memset(slots, 0, sizeof(TallySlot) << bits)
    while done < count:
        allow_interrupt(done)
        size = min(count - done, RUN)
        for j in range(size):
            position = <uint32_t>terms[j] * multiplier
            positions[j] = (position ^ position >> 15) * multiplier >> (32 - bits)
        for j in range(size):
            term, position = terms[j], positions[j]
            # A product, so that "found" and "empty" share one branch, which is then easy to predict.
            while <uint64_t><uint32_t>(slots[position].term ^ term) * slots[position].count != 0:
                position = (position + 1) & mask
            slot = slots[position]
            slots[position] = TallySlot(term, slot.count + 1)
            counts[found] = position
            found += slot.count == 0
        terms += size
        done += size
    for j in range(found):
        slot = slots[counts[j]]
        distinct[j], counts[j] = slot.term, slot.count
    tally.count = found
    return 0


cdef inline void release_tally(Tally* tally) noexcept nogil:
    release(&tally.slots)
    release(&tally.terms)
    release(&tally.counts)
