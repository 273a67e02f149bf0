"""An exact table from pairs of ids to ids 0, 1, 2, ... in order of arrival. `tables.Pairs` owns one."""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int32_t, uint32_t, uint64_t

from linear_core.buffers cimport Buffer, allocate_table, free_table, release, reserve
from linear_core.hashes cimport hash_pair
from linear_core.interrupts cimport allow_interrupt
from linear_core.table_limits cimport check_room
from linear_core.vector cimport prefetch, unlikely


cdef enum:
    LEAST_BITS = 8
    LEAST_SLOTS = 256


ctypedef struct PairSlot:
    int32_t left
    int32_t right
    int32_t number  # id + 1, or 0 when empty

ctypedef struct PairTable:
    PairSlot* slots
    int shift  # a hash's top 32 - shift bits pick its slot
    uint32_t mask
    uint64_t seed
    Py_ssize_t size
    Buffer listed  # int32[size, 2]: the pairs in order of id


cdef inline PairTable* pair_table_of(object owner) except NULL:
    """The table inside a `tables.Pairs`, valid while that lives."""
    return <PairTable*>PyCapsule_GetPointer(owner.capsule, "PairTable")


cdef inline uint32_t pair_hash(const PairTable* table, int32_t left, int32_t right) noexcept nogil:
    return hash_pair(<uint64_t><uint32_t>left << 32 | <uint32_t>right, 0, table.seed) >> 32


cdef inline void prefetch_pair(const PairTable* table, uint32_t hash) noexcept nogil:
    cdef const PairSlot* slot = table.slots + (hash >> table.shift)
    prefetch(slot)
    prefetch(<const char*>slot + 2 * sizeof(PairSlot) - 1)


cdef inline PairSlot* pair_slot(
    const PairTable* table, uint32_t hash, int32_t left, int32_t right
) noexcept nogil:
    cdef uint32_t position = hash >> table.shift
    cdef PairSlot* slot
    cdef uint32_t difference
    while True:
        slot = table.slots + position
        # A product, so that "found" and "empty" share one branch, which is then easy to predict.
        difference = (slot.left ^ left) | (slot.right ^ right)
        if <uint64_t>difference * <uint32_t>slot.number == 0:
            return slot
        position = (position + 1) & table.mask


cdef inline int32_t find_pair(
    const PairTable* table, uint32_t hash, int32_t left, int32_t right
) noexcept nogil:
    """The pair's id, or -1."""
    return pair_slot(table, hash, left, right).number - 1


cdef inline int copy_slots(PairTable* target, const PairSlot* slots, Py_ssize_t count) except -1 nogil:
    # Packing some entries first spares the second loop a branch that is taken half of the time.
    cdef PairSlot packed[LEAST_SLOTS]
    cdef PairSlot slot
    cdef Py_ssize_t i, filled, done = 0
    while done < count:
        allow_interrupt(done)
        filled = 0
        for i in range(done, done + LEAST_SLOTS):
            packed[filled] = slots[i]
            filled += slots[i].number != 0
        for i in range(filled):
            slot = packed[i]
            pair_slot(target, pair_hash(target, slot.left, slot.right), slot.left, slot.right)[0] = slot
        done += LEAST_SLOTS
    return 0


cdef inline int reserve_pairs(PairTable* table, Py_ssize_t count) except -1 nogil:
    """Make the slots at most half full with `count` pairs. Sets up a zeroed table that has its seed."""
    cdef Py_ssize_t old_count = table.mask + 1 if table.slots != NULL else 0
    cdef int bits = LEAST_BITS
    if 2 * count <= old_count and old_count != 0:
        return 0
    check_room(count)
    while (<Py_ssize_t>1 << bits) < 2 * count:
        bits += 1
    reserve(&table.listed, sizeof(int32_t) << bits)
    cdef PairTable other = table[0]
    other.slots = <PairSlot*>allocate_table(sizeof(PairSlot) << bits)
    other.shift = 32 - bits
    other.mask = (<uint32_t>1 << bits) - 1
    try:
        copy_slots(&other, table.slots, old_count)
        table[0], other = other, table[0]
    finally:
        free_table(other.slots, (<size_t>other.mask + 1) * sizeof(PairSlot))
    return 0


cdef inline int32_t add_reserved_pair(
    PairTable* table, uint32_t hash, int32_t left, int32_t right
) noexcept nogil:
    """`add_pair` without a branch, once `reserve_pairs` has made room."""
    cdef PairSlot* slot = pair_slot(table, hash, left, right)
    cdef int32_t is_new = slot.number == 0
    cdef int32_t* next_listed = <int32_t*>table.listed.data + 2 * table.size
    next_listed[0], next_listed[1] = left, right
    table.size += is_new
    slot[0] = PairSlot(left, right, slot.number | (-is_new & <int32_t>table.size))
    return slot.number - 1


cdef inline int32_t add_pair(PairTable* table, uint32_t hash, int32_t left, int32_t right) except -1 nogil:
    """The pair's id, new if need be."""
    if unlikely(2 * table.size > table.mask):
        reserve_pairs(table, table.size + 1)
    return add_reserved_pair(table, hash, left, right)


cdef inline void close_pairs(PairTable* table) noexcept nogil:
    free_table(table.slots, (<size_t>table.mask + 1) * sizeof(PairSlot))
    table.slots = NULL
    release(&table.listed)
