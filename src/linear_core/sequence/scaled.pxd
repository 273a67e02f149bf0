"""Forward-backward on probabilities, with no exp or log between one step and the next (Rabiner 1989).

Only for a shared table whose scores all lie within WIDEST_RANGE. A tag can then gain at most e^(2 · 20) from
its two neighbours, so one whose emission is e^-60 of the best is negligible. With a wider table, or forbidden
steps, such a tag may be the only way through: `trellis.forward` and `trellis.backward` handle those.
"""

from libc.math cimport INFINITY, log

from linear_core.sequence.tag_rows cimport dot_rows, exp_row, largest, multiply_rows, scale_row, sum_row
from linear_core.sequence.trellis cimport Lattice, poll_signals, product
from linear_core.simd.vector cimport LANES, vec, vec_if_less, vec_load, vec_mul, vec_splat, vec_store


cdef enum:
    WIDEST_RANGE = 20


cdef inline double exponentiate(const Lattice* lattice, Py_ssize_t stride) noexcept nogil:
    """Turn the emissions into factors whose largest is 1, and return the sum of the shifts."""
    cdef Py_ssize_t t, k
    cdef double shifts = 0
    cdef float top
    cdef float* row
    cdef vec factors
    for t in range(lattice.length):
        row = lattice.emissions + t * stride
        top = largest(row, stride)
        shifts += top
        exp_row(row, top, stride, row)
        for k from 0 <= k < stride by LANES:
            factors = vec_load(row + k)
            vec_store(row + k, vec_if_less(factors, vec_splat(1e-26), vec_splat(0), factors))
    return shifts


cdef inline double scaled_passes(
    const Lattice* lattice, Py_ssize_t stride, float* alpha, float* scratch
) except? 1e300 nogil:
    """Each row is scaled by the sum of the one before, which is found beside the product and not after it."""
    cdef Py_ssize_t t, k, n_tags = lattice.n_tags, cells = 0
    cdef double log_partition = exponentiate(lattice, stride), scales = 1
    cdef float* beta = scratch
    cdef float* ahead = scratch + stride
    cdef float* row = alpha
    cdef float* factors
    cdef float total
    cdef vec scale
    if not -INFINITY < log_partition < INFINITY:
        return log_partition
    scale_row(lattice.emissions, 1, stride, alpha)
    for t in range(1, lattice.length):
        total = sum_row(row, stride)
        product(row, lattice.outgoing.factors, n_tags, stride, row + stride, False)
        row += stride
        factors, scale = lattice.emissions + t * stride, vec_splat(1 / total)
        for k from 0 <= k < stride by LANES:
            vec_store(row + k, vec_mul(vec_mul(vec_load(row + k), scale), vec_load(factors + k)))
        scales *= total
        if not 1e-200 < scales < 1e200:
            log_partition, scales = log_partition + log(scales), 1
        poll_signals(lattice, &cells)
    log_partition += log(scales * sum_row(row, stride))
    log_partition += (lattice.length - 1) * <double>lattice.outgoing.shift

    for k in range(stride):
        beta[k] = 1
    for t in range(lattice.length - 1, -1, -1):
        factors, row = lattice.emissions + t * stride, alpha + t * stride
        multiply_rows(factors, beta, stride, ahead)
        scale_row(row, 1 / dot_rows(row, beta, stride), stride, factors)
        multiply_rows(factors, beta, stride, factors)
        total = sum_row(ahead, stride)
        product(ahead, lattice.incoming.factors, n_tags, stride, beta, False)
        scale_row(beta, 1 / total, stride, beta)
        poll_signals(lattice, &cells)
    return log_partition


cdef inline double scaled_marginals(const Lattice* lattice, float* alpha, float* scratch) except? 1e300 nogil:
    """Replace the emissions with the marginals, and return the log partition. Needs two rows of scratch."""
    cdef float rows[2 * LANES]
    if lattice.stride == LANES:  # a constant stride, and scratch that nothing aliases, keep rows in registers
        return scaled_passes(lattice, LANES, alpha, rows)
    return scaled_passes(lattice, lattice.stride, alpha, scratch)
