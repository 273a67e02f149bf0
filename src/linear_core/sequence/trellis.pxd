"""The recurrences of a first-order chain, over score tables and scratch rows alone (Rabiner 1989).

A path scores Σ emissions[t, y_t] + Σ outgoing_t[y_t-1, y_t]; start and end scores are part of the first and
last emissions. Every stored row is shifted to stay near 0, so precision does not depend on the length.
"""

from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t
from libc.string cimport memmove

from linear_core.sequence.contenders cimport LEAST_TAGS, contenders_product
from linear_core.sequence.tag_rows cimport (
    add_rows, argmax_of_sum, exp_row, largest, softmax_of_sum, subtract_largest,
)
from linear_core.simd.vector cimport (
    LANES, unlikely, vec, vec_add, vec_exp, vec_fma, vec_if_less, vec_largest, vec_load, vec_max, vec_splat,
    vec_store, vec_sub, vec_sum,
)
from linear_core.support.interrupts cimport check_signals


cdef extern from "simd/logarithm.h" nogil:
    vec vec_log(vec x) noexcept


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


cdef inline vec log_sum_columns(
    const float* x, const float* table, Py_ssize_t n_tags, Py_ssize_t stride
) noexcept nogil:
    """log Σ_i exp(x[i] + table[i, j]) for LANES columns, each shifted by its own largest term."""
    cdef float tops[LANES]
    cdef vec terms, total = vec_splat(0)
    cdef Py_ssize_t i
    block_product(x, table, n_tags, stride, tops, 1, True)
    cdef vec shift = vec_max(vec_load(tops), vec_splat(-3.4e38))
    for i in range(n_tags):
        terms = vec_add(vec_splat(x[i]), vec_load(table + i * stride))
        total = vec_add(total, vec_exp(vec_sub(terms, shift)))
    return vec_add(vec_load(tops), vec_log(vec_max(total, vec_splat(1))))


cdef inline void log_product(
    const Lattice* lattice, const Table* table, Py_ssize_t t, const float* x, float* scratch, float* out
) noexcept nogil:
    """out[j] = log Σ_i exp(x[i] + table_t[i, j]), for x whose largest is 0.

    One product of exponentials serves every column whose sum is far above what underflow can lose.
    """
    cdef Py_ssize_t k, stride = lattice.stride
    cdef vec sums
    if table.factors != NULL:
        exp_row(x, 0, stride, scratch)
        product(scratch, table.factors, lattice.n_tags, stride, out, False)
    for k from 0 <= k < stride by LANES:
        if table.factors != NULL:
            sums = vec_load(out + k)
            if vec_largest(vec_sub(vec_splat(1e-27), sums)) < 0:
                vec_store(out + k, vec_add(vec_log(sums), vec_splat(table.shift)))
                continue
        vec_store(
            out + k, log_sum_columns(x, table.scores + (t - 1) * lattice.step + k, lattice.n_tags, stride)
        )


cdef inline int normalise_locally(const Lattice* lattice, float* scratch) except -1 nogil:
    """Make each step a softmax over the next tag. Needs two rows of scratch.

    The normaliser log Z_t(previous) depends on one tag only, so it comes off that tag's emission.
    """
    cdef Py_ssize_t t, k, stride = lattice.stride, cells = 0
    cdef float* previous
    cdef vec log_z
    for t in range(1, lattice.length):
        previous = lattice.emissions + (t - 1) * stride
        log_product(lattice, &lattice.incoming, t, previous + stride, scratch + stride, scratch)
        for k from 0 <= k < stride by LANES:
            log_z = vec_load(scratch + k)
            vec_store(
                previous + k,
                vec_if_less(vec_splat(-INFINITY), log_z, vec_sub(vec_load(previous + k), log_z), log_z),
            )
        poll_signals(lattice, &cells)
    return 0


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
    the true one is followed only until it meets that.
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


cdef inline int viterbi_rows(
    const Lattice* shared, Py_ssize_t stride, float* best, float* scratch, int32_t* path
) except -1 nogil:
    cdef Lattice lattice = shared[0]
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
        elif not contenders_product(row, table, lattice.bounds, lattice.n_tags, stride, scratch):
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


cdef inline int viterbi_few(const Lattice* lattice, float* best, int32_t* path) except -1 nogil:
    """`viterbi` for tags that fit one vector, where the time is all in waiting for the step before.

    That wait is long enough to find the way back from every tag. Until the end, path[t] holds all of those
    as octal digits, which a float can add up exactly.
    """
    cdef Py_ssize_t t, i, tag, cells = 0
    cdef Py_ssize_t last = lattice.length - 1, n_tags = lattice.n_tags, step = lattice.step
    cdef const float* table = lattice.outgoing.scores
    cdef const float* emissions = lattice.emissions
    cdef float places[LANES]
    cdef vec score, arriving, sums, top, digit, digits
    for i in range(LANES):
        places[i] = 1 << 3 * i
    vec_store(best, vec_load(emissions))
    for t in range(last):
        score, digit, digits = vec_splat(best[t * LANES]), vec_splat(0), vec_splat(0)
        # Where no path is left, the floor keeps the rows at -inf rather than NaN.
        top, sums = vec_max(score, vec_splat(-3.4e38)), vec_add(score, vec_load(table))
        for i in range(1, n_tags):
            score, digit = vec_splat(best[t * LANES + i]), vec_add(digit, vec_load(places))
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
    """best[t, j] = emissions[t, j] + max_i best[t - 1, i] + outgoing[i, j]. False if there is no path.

    `best` may be the emissions themselves. Needs one row of scratch.
    """
    cdef float in_registers[3 * LANES]
    if lattice.stride == LANES:
        return viterbi_few(lattice, best, path)
    if lattice.stride == 2 * LANES:  # a constant unrolls the loops
        return viterbi_rows(lattice, 2 * LANES, best, in_registers, path)
    if lattice.stride == 3 * LANES:
        return viterbi_rows(lattice, 3 * LANES, best, in_registers, path)
    return viterbi_rows(lattice, lattice.stride, best, scratch, path)


cdef inline double path_score(const Lattice* lattice, const int32_t* path) noexcept nogil:
    cdef double score = lattice.emissions[path[0]]
    cdef Py_ssize_t t
    for t in range(1, lattice.length):
        score += <double>lattice.emissions[t * lattice.stride + path[t]]
        score += <double>scores_into(lattice, t, path[t])[path[t - 1]]
    return score


cdef inline double forward(const Lattice* lattice, float* alpha, float* scratch) except? 1e300 nogil:
    """alpha[t, j] = emissions[t, j] + log Σ_i exp(alpha[t - 1, i] + outgoing[i, j]).

    Returns the log partition, -inf if there is no path. Needs one row of scratch.
    """
    cdef Py_ssize_t t, stride = lattice.stride, cells = 0
    cdef float* row = alpha
    memmove(alpha, lattice.emissions, stride * sizeof(float))
    cdef double log_partition = subtract_largest(alpha, stride)
    for t in range(1, lattice.length):
        log_product(lattice, &lattice.outgoing, t, row, scratch, row + stride)
        row += stride
        add_rows(row, lattice.emissions + t * stride, stride, row)
        log_partition += subtract_largest(row, stride)
        poll_signals(lattice, &cells)
    return log_partition + log(exp_row(row, 0, stride, scratch))


cdef inline int backward(const Lattice* lattice, const float* alpha, float* scratch) except -1 nogil:
    """beta[t - 1, i] = log Σ_j exp(outgoing[i, j] + emissions[t, j] + beta[t, j]).

    Replaces the emissions with the marginals, softmax(alpha + beta). Needs three rows of scratch.
    """
    cdef Py_ssize_t t, k, stride = lattice.stride, cells = 0
    cdef float* beta = scratch
    cdef float* ahead = scratch + stride
    for k in range(stride):
        beta[k] = 0
    for t in range(lattice.length - 1, -1, -1):
        add_rows(beta, lattice.emissions + t * stride, stride, ahead)
        softmax_of_sum(alpha + t * stride, beta, stride, lattice.emissions + t * stride)
        if t > 0:
            subtract_largest(ahead, stride)
            log_product(lattice, &lattice.incoming, t, ahead, scratch + 2 * stride, beta)
            subtract_largest(beta, stride)
            poll_signals(lattice, &cells)
    return 0
