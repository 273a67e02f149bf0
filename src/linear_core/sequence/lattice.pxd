"""The scores of a first-order chain, and the product of a row and a table that each recurrence is made of.

A path scores Σ emissions[t, y_t] + Σ outgoing_t[y_t-1, y_t]. Start and end scores are part of the first and
last emissions, and a tag that is not allowed has the emission -inf.
"""

from libc.math cimport INFINITY

from linear_core.simd.vector cimport (
    LANES, unlikely, vec, vec_add, vec_fma, vec_load, vec_max, vec_splat, vec_store,
)
from linear_core.support.interrupts cimport check_signals


cdef enum:
    REGISTERS = 4  # vectors of a result kept in registers during one walk down a table
    CELLS_BETWEEN_SIGNALS = 1 << 26


ctypedef struct Table:
    const float* scores  # [n_tags, stride] for each step; -inf past the last tag
    const float* factors  # exp(scores - shift) with 1 past the last tag, or NULL
    float shift

ctypedef struct Lattice:
    Py_ssize_t n_tags
    Py_ssize_t stride
    Py_ssize_t length  # at least 1
    float* emissions  # [length, stride]
    Table outgoing  # [previous, next]
    Table incoming  # [next, previous]
    Py_ssize_t step  # floats from one step's table to the next; 0 when all steps share one
    const float* bounds  # of a shared outgoing table, from `row_bounds`; or NULL


cdef inline int poll_signals(const Lattice* lattice, Py_ssize_t* cells) except -1 nogil:
    """Count one step's work, and let Ctrl-C through in a sequence too long to be one slice."""
    cells[0] += lattice.n_tags * lattice.stride + 256
    if unlikely(cells[0] > CELLS_BETWEEN_SIGNALS):
        cells[0] = 0
        check_signals()
    return 0


cdef inline const float* scores_into(const Lattice* lattice, Py_ssize_t t, Py_ssize_t tag) noexcept nogil:
    """For each tag at t - 1, the score of going on to `tag` at t."""
    return lattice.incoming.scores + (t - 1) * lattice.step + tag * lattice.stride


cdef inline void transpose(
    const float* table, Py_ssize_t n_tags, Py_ssize_t stride, float* out, float padding=-INFINITY
) noexcept nogil:
    cdef Py_ssize_t i, j
    for j in range(n_tags):
        for i in range(n_tags):
            out[j * stride + i] = table[i * stride + j]
        for i in range(n_tags, stride):
            out[j * stride + i] = padding


cdef inline vec combine(vec x, vec cell, vec result, bint maximum) noexcept nogil:
    if maximum:
        return vec_max(vec_add(x, cell), result)
    return vec_fma(x, cell, result)


cdef inline void block_product(
    const float* x, const float* table, Py_ssize_t n_tags, Py_ssize_t stride, float* out, int vectors,
    bint maximum,
) noexcept nogil:
    # `vectors` and `maximum` are constants at each call, so the inner loop unrolls into registers.
    cdef vec even[REGISTERS]
    cdef vec odd[REGISTERS]  # two results hide the latency of each step
    cdef Py_ssize_t i, v
    for v in range(vectors):
        even[v] = odd[v] = vec_splat(-INFINITY if maximum else 0)
    for i from 0 <= i < n_tags - 1 by 2:
        for v in range(vectors):
            even[v] = combine(vec_splat(x[i]), vec_load(table + v * LANES), even[v], maximum)
            odd[v] = combine(vec_splat(x[i + 1]), vec_load(table + stride + v * LANES), odd[v], maximum)
        table += 2 * stride
    if n_tags % 2:
        for v in range(vectors):
            even[v] = combine(vec_splat(x[n_tags - 1]), vec_load(table + v * LANES), even[v], maximum)
    for v in range(vectors):
        vec_store(out + v * LANES, vec_max(even[v], odd[v]) if maximum else vec_add(even[v], odd[v]))


cdef inline void product(
    const float* x, const float* table, Py_ssize_t n_tags, Py_ssize_t stride, float* out, bint maximum
) noexcept nogil:
    """out[j] = max_i x[i] + table[i, j] if `maximum`, else Σ_i x[i] · table[i, j]"""
    cdef Py_ssize_t k = 0
    while stride - k >= REGISTERS * LANES:
        block_product(x, table + k, n_tags, stride, out + k, REGISTERS, maximum)
        k += REGISTERS * LANES
    if stride - k == 3 * LANES:
        block_product(x, table + k, n_tags, stride, out + k, 3, maximum)
    elif stride - k == 2 * LANES:
        block_product(x, table + k, n_tags, stride, out + k, 2, maximum)
    elif stride - k == LANES:
        block_product(x, table + k, n_tags, stride, out + k, 1, maximum)
