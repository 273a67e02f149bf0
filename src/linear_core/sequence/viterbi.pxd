"""The best path through a lattice (Viterbi 1967). Rows are shifted to stay near 0, for precision."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memmove

from linear_core.sequence.lattice cimport Lattice, poll_signals, product, scores_into
from linear_core.sequence.tag_rows cimport argmax_of_sum, largest, subtract_largest
from linear_core.sequence.viterbi_pruning cimport LEAST_TAGS, pruned_max_plus
from linear_core.simd.vector cimport (
    LANES, unlikely, vec, vec_add, vec_if_less, vec_load, vec_max, vec_splat, vec_store, vec_sub, vec_sum,
)


cdef inline int viterbi_steps(
    const Lattice* shared, Py_ssize_t stride, float* best, float* scratch, int32_t* path
) except -1 nogil:
    """best[t, j] = emissions[t, j] + max_i best[t - 1, i] + outgoing[i, j]"""
    cdef Lattice lattice = shared[0]  # which no store can alias
    cdef Py_ssize_t t, k, last = lattice.length - 1, cells = 0, retry = 0
    cdef const float* table = lattice.outgoing.scores
    cdef vec top, emitted
    cdef float* row = best
    memmove(best, lattice.emissions, stride * sizeof(float))
    for t in range(1, lattice.length):
        # The shift is that of the row before, so it is found beside the product and not after it.
        # Where no path is left, its floor keeps the rows at -inf rather than NaN.
        top = vec_splat(max(largest(row, stride), <float>-3.4e38))
        if stride < LEAST_TAGS or lattice.bounds == NULL or t < retry:
            product(row, table + (t - 1) * lattice.step, lattice.n_tags, stride, scratch, True)
        elif not pruned_max_plus(row, table, lattice.bounds, lattice.n_tags, stride, scratch):
            product(row, table, lattice.n_tags, stride, scratch, True)
            retry = t + 256 // lattice.n_tags  # with few tags, a failed try is a large part of a step
        row += stride
        for k from 0 <= k < stride by LANES:
            emitted = vec_sub(vec_load(lattice.emissions + t * stride + k), top)
            vec_store(row + k, vec_add(vec_load(scratch + k), emitted))
        poll_signals(&lattice, &cells)
    if not subtract_largest(row, stride) > -INFINITY:
        return False
    path[last] = in_range(&lattice, argmax_of_sum(row, row, stride))
    trace_back(&lattice, stride, best, last, path)
    return True


cdef inline Py_ssize_t in_range(const Lattice* lattice, Py_ssize_t tag) noexcept nogil:
    """Were scores ever NaN, a padding lane could win; paths are used as indices, so it must not."""
    return 0 if unlikely(tag >= lattice.n_tags) else tag


cdef inline Py_ssize_t best_before(
    const Lattice* lattice, Py_ssize_t stride, const float* best, Py_ssize_t t, Py_ssize_t tag
) noexcept nogil:
    """The tag before `tag` at t on the best way to it. Redoing one column beats storing back pointers."""
    return in_range(lattice, argmax_of_sum(best + (t - 1) * stride, scores_into(lattice, t, tag), stride))


cdef inline void trace_back(
    const Lattice* shared, Py_ssize_t stride, const float* best, Py_ssize_t t, int32_t* path
) noexcept nogil:
    """Fill path[:t] with the best way to path[t].

    Each step waits on the last, so the lower half is traced meanwhile from a guess. Paths soon merge, and
    the true one is followed only until it meets that. At 17 states, `kernels.viterbi` gains 10%.
    """
    cdef Lattice lattice = shared[0]  # which no store can alias
    cdef Py_ssize_t i, middle = t // 2, tag = path[t]
    cdef Py_ssize_t guess = in_range(
        &lattice, argmax_of_sum(best + middle * stride, best + middle * stride, stride)
    )
    for i in range(middle, 0, -1):
        path[i] = guess
        guess = best_before(&lattice, stride, best, i, guess)
        path[t] = tag
        tag = best_before(&lattice, stride, best, t, tag)
        t -= 1
    path[0] = guess
    while t > middle or path[t] != tag:
        path[t] = tag
        if t == 0:
            break
        tag = best_before(&lattice, stride, best, t, tag)
        t -= 1


cdef inline int viterbi_in_one_vector(const Lattice* lattice, float* best, int32_t* path) except -1 nogil:
    """`viterbi` for tags that fit one vector, where the time is all in waiting for the step before.

    That wait is long enough to find the way back from every tag. Until the end, path[t] holds all of those
    as octal digits, which a float can add up exactly. At 5 states, `kernels.viterbi` is 2.4 times as fast.
    """
    cdef Py_ssize_t t, i, tag, cells = 0
    cdef Py_ssize_t last = lattice.length - 1, n_tags = lattice.n_tags, step = lattice.step
    cdef const float* table = lattice.outgoing.scores
    cdef const float* emissions = lattice.emissions
    cdef float powers[LANES]
    cdef vec score, arriving, sums, top, digit, digits
    for i in range(LANES):
        powers[i] = 1 << 3 * i
    vec_store(best, vec_load(emissions))
    for t in range(last):
        score, digit, digits = vec_splat(best[t * LANES]), vec_splat(0), vec_splat(0)
        # Where no path is left, the floor keeps the rows at -inf rather than NaN.
        top, sums = vec_max(score, vec_splat(-3.4e38)), vec_add(score, vec_load(table))
        for i in range(1, n_tags):
            score, digit = vec_splat(best[t * LANES + i]), vec_add(digit, vec_load(powers))
            arriving = vec_add(score, vec_load(table + i * LANES))
            digits = vec_if_less(sums, arriving, digit, digits)
            top, sums = vec_max(top, score), vec_max(sums, arriving)
        vec_store(best + (t + 1) * LANES, vec_add(sums, vec_sub(vec_load(emissions + (t + 1) * LANES), top)))
        path[t] = <int32_t>vec_sum(digits)
        table += step
        poll_signals(lattice, &cells)
    if not subtract_largest(best + last * LANES, LANES) > -INFINITY:
        return False
    path[last] = tag = in_range(lattice, argmax_of_sum(best + last * LANES, best + last * LANES, LANES))
    for t in range(last - 1, -1, -1):
        path[t] = tag = path[t] >> 3 * tag & 7
    return True


cdef inline int viterbi(const Lattice* lattice, float* best, float* scratch, int32_t* path) except -1 nogil:
    """Fill `best` and `path`. False if there is no path.

    `best` may be the emissions themselves. Needs one row of scratch.
    """
    cdef float in_registers[3 * LANES]
    if lattice.stride == LANES:
        return viterbi_in_one_vector(lattice, best, path)
    if lattice.stride == 2 * LANES:  # a constant unrolls the loops
        return viterbi_steps(lattice, 2 * LANES, best, in_registers, path)
    if lattice.stride == 3 * LANES:
        return viterbi_steps(lattice, 3 * LANES, best, in_registers, path)
    return viterbi_steps(lattice, lattice.stride, best, scratch, path)
