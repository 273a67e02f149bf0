"""An exact table from pairs of ids to ids 0, 1, 2, ... in order of arrival. `tables.Pairs` owns one.

A bucket is one cache line, searched without a branch. A full one spills into the next.
"""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int32_t, uint32_t, uint64_t

from linear_core.hashing.table_limits cimport check_room
from linear_core.simd.lanes cimport lanes_equal
from linear_core.simd.vector cimport lowest_bit, prefetch, unlikely
from linear_core.support.buffers cimport Buffer, allocate_table, free_table, release, reserve
from linear_core.support.interrupts cimport allow_interrupt


cdef enum:
    SLOTS = 5  # of a bucket
    FULLEST = 3  # pairs a bucket on average, past which the table grows
    REHASHED = 64  # buckets at a time, when the table grows


ctypedef struct Bucket:
    int32_t lefts[SLOTS]
    int32_t rights[SLOTS]
    int32_t numbers[SLOTS]  # id + 1, or 0 when empty
    int32_t used

ctypedef struct PairTable:
    Bucket* buckets
    void* memory  # the allocation, within which the buckets are aligned
    Py_ssize_t n_buckets
    uint64_t seed
    Py_ssize_t size
    Buffer listed  # int32[size, 2]: the pairs in order of id


cdef inline PairTable* pair_table_of(object owner) except NULL:
    """The table inside a `tables.Pairs`, valid while that lives."""
    return <PairTable*>PyCapsule_GetPointer(owner.capsule, "PairTable")


cdef inline uint32_t first_bucket(const PairTable* table, int32_t left, int32_t right) noexcept nogil:
    """A multiplicative hash with two random odd factors, in steps that the compiler can vectorise."""
    cdef uint32_t one = table.seed | 1, other = table.seed >> 32 | 1
    cdef uint32_t mixed = <uint32_t>left * one + <uint32_t>right * other
    mixed = (mixed ^ mixed >> 15) * 0x9E3779B1U
    return <uint64_t>mixed * <uint32_t>table.n_buckets >> 32


cdef inline void prefetch_pair(const PairTable* table, uint32_t first) noexcept nogil:
    prefetch(table.buckets + first)


cdef inline Bucket* pair_slot(
    const PairTable* table, uint32_t first, int32_t left, int32_t right, int* slot
) noexcept nogil:
    """Where the pair is, or the empty slot where it belongs."""
    cdef Bucket* bucket = table.buckets + first
    cdef const int32_t* cells
    while True:
        cells = <const int32_t*>bucket
        slot[0] = lowest_bit(lanes_equal(cells, left) & lanes_equal(cells + SLOTS, right) | 1 << bucket.used)
        if not unlikely(slot[0] == SLOTS):
            return bucket
        bucket = bucket + 1 if bucket + 1 < table.buckets + table.n_buckets else table.buckets


cdef inline int32_t find_pair(
    const PairTable* table, uint32_t first, int32_t left, int32_t right
) noexcept nogil:
    """The pair's id, or -1."""
    cdef int slot
    cdef const Bucket* bucket = pair_slot(table, first, left, right, &slot)
    return bucket.numbers[slot] - 1


cdef inline int32_t put_pair(
    const PairTable* table, uint32_t first, int32_t left, int32_t right, int32_t number
) noexcept nogil:
    """Insert the pair with this number, unless it is there. Return the number that it has. No branch."""
    cdef int slot
    cdef Bucket* bucket = pair_slot(table, first, left, right, &slot)
    cdef int32_t is_new = slot == bucket.used
    number = bucket.numbers[slot] | (-is_new & number)
    bucket.lefts[slot], bucket.rights[slot], bucket.numbers[slot] = left, right, number
    bucket.used += is_new
    return number


cdef inline int rehash_pairs(PairTable* target, const PairTable* source) except -1 nogil:
    # Both tables are in order of hash, so both are read or written in order. The pairs are packed first,
    # since a loop over each bucket's few would be mispredicted.
    cdef int32_t packed[3][REHASHED * SLOTS]
    cdef Py_ssize_t i, k, filled, first
    for first from 0 <= first < source.n_buckets by REHASHED:
        allow_interrupt(4 * first)
        filled = 0
        for i in range(first, min(first + REHASHED, source.n_buckets)):
            for k in range(SLOTS):
                packed[0][filled + k] = source.buckets[i].lefts[k]
                packed[1][filled + k] = source.buckets[i].rights[k]
                packed[2][filled + k] = source.buckets[i].numbers[k]
            filled += source.buckets[i].used
        for i in range(filled):
            put_pair(
                target, first_bucket(target, packed[0][i], packed[1][i]), packed[0][i], packed[1][i],
                packed[2][i],
            )
    return 0


cdef inline int allocate_buckets(PairTable* table, Py_ssize_t count) except -1 nogil:
    table.memory = allocate_table((count + 1) * sizeof(Bucket))
    table.buckets = <Bucket*>(<char*>table.memory + -<size_t>table.memory % sizeof(Bucket))
    table.n_buckets = count
    return 0


cdef inline void free_buckets(PairTable* table) noexcept nogil:
    free_table(table.memory, (table.n_buckets + 1) * sizeof(Bucket))
    table.memory = table.buckets = NULL


cdef inline int reserve_pairs(PairTable* table, Py_ssize_t count) except -1 nogil:
    """Make room for `count` pairs. Sets up a zeroed table that has its seed."""
    check_room(count)
    if count < FULLEST * table.n_buckets:
        return 0
    cdef Py_ssize_t n_buckets = max(2 * table.n_buckets, 2 * count // SLOTS + 16)
    reserve(&table.listed, 2 * sizeof(int32_t) * FULLEST * n_buckets)
    cdef PairTable other = table[0]
    allocate_buckets(&other, n_buckets)
    try:
        rehash_pairs(&other, table)
        table[0], other = other, table[0]
    finally:
        free_buckets(&other)
    return 0


cdef inline int32_t add_pair(
    PairTable* table, uint32_t first, int32_t left, int32_t right
) noexcept nogil:
    """The pair's id, new if need be. `reserve_pairs` must have made room before `first` was found."""
    cdef int32_t* next_listed = <int32_t*>table.listed.data + 2 * table.size
    cdef int32_t number = put_pair(table, first, left, right, table.size + 1)
    next_listed[0], next_listed[1] = left, right
    table.size += number > table.size
    return number - 1


cdef inline void close_pairs(PairTable* table) noexcept nogil:
    free_buckets(table)
    release(&table.listed)
