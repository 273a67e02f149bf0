"""The CRF's expected counts: over all tags where they are few, and over a sample where they are many."""

from libc.stdint cimport int32_t, uint64_t

from linear_core.sequence.tag_rows cimport multiply_rows, scale_row, sum_row
from linear_core.sequence.trellis cimport REGISTERS, Lattice, product
from linear_core.simd.vector cimport (
    LANES, vec, vec_add, vec_fma, vec_if_less, vec_load, vec_mul, vec_splat, vec_store, vec_sum,
)


cdef enum:
    FEW_TAGS = 3 * LANES
    MOST_FOLLOWED = 64
    SCALAR_COST = 11  # tags that vectors cover in the time of one picked out alone


cdef inline bint subtract_expected(
    const Lattice* lattice, Py_ssize_t stride, const float* entering, float* alpha, float* flows
) noexcept nogil:
    """Turn the emissions, given as factors, into minus the marginals. On underflow, False and no flows.

    `entering` has the factors into the first token. flows[i, j] falls by the marginals of the steps from i to
    j, over their factor. Each row's scale is folded into the next one's emissions, so beta needs none.
    """
    cdef float beta[REGISTERS * LANES]
    cdef float ahead[REGISTERS * LANES]
    cdef Py_ssize_t t, i, k, n_tags = lattice.n_tags, length = lattice.length
    cdef float* factors = lattice.emissions
    cdef const float* outgoing = lattice.outgoing.factors
    cdef const float* incoming = lattice.incoming.factors
    cdef float total = 1
    cdef vec mass
    multiply_rows(entering, factors, stride, alpha)
    for t in range(length):
        total = sum_row(alpha, stride)
        if not total > 1e-20:
            return False
        if t + 1 < length:
            product(alpha, outgoing, n_tags, stride, ahead, False)
            factors += stride
            alpha += stride
            scale_row(factors, 1 / total, stride, factors)
            multiply_rows(ahead, factors, stride, alpha)
    for k in range(stride):
        beta[k] = 1 / total
    for t in range(length - 1, -1, -1):
        for k from 0 <= k < stride by LANES:  # a tag that no path reaches could grow without bound
            vec_store(
                beta + k, vec_if_less(vec_splat(1e-30), vec_load(alpha + k), vec_load(beta + k), vec_splat(0))
            )
        multiply_rows(factors, beta, stride, ahead)
        multiply_rows(alpha, beta, stride, factors)
        scale_row(factors, -1, stride, factors)
        if t == 0:
            break
        product(ahead, incoming, n_tags, stride, beta, False)
        factors -= stride
        alpha -= stride
        for i in range(n_tags):
            mass = vec_splat(-alpha[i])
            for k from 0 <= k < stride by LANES:
                vec_store(
                    flows + i * stride + k,
                    vec_fma(mass, vec_load(ahead + k), vec_load(flows + i * stride + k)),
                )
    return True


cdef inline float add_flows(
    const float* outgoing, const float* ahead, Py_ssize_t stride, const int32_t* listed, float mass,
    float* flows,
) noexcept nogil:
    """flows += mass · outgoing ∘ ahead, and return outgoing · ahead.

    Unless NULL, `listed` has the number of places where `ahead` is not 0, and then those places.
    """
    cdef Py_ssize_t k
    cdef float one, total = 0
    cdef vec flow, sums = vec_splat(0)
    if listed != NULL and listed[0] * SCALAR_COST < stride:
        for k in listed[1:listed[0] + 1]:
            one = outgoing[k] * ahead[k]
            total += one
            flows[k] += mass * one
        return total
    for k from 0 <= k < stride by LANES:
        flow = vec_mul(vec_load(outgoing + k), vec_load(ahead + k))
        sums = vec_add(sums, flow)
        vec_store(flows + k, vec_fma(flow, vec_splat(mass), vec_load(flows + k)))
    return vec_sum(sums)


cdef inline void thin(
    float* alpha, float* factors, Py_ssize_t stride, Py_ssize_t gold, uint64_t noise
) noexcept nogil:
    """Gather the mass of unlikely tags into a few of them, at random and without bias.

    Early in training every tag has some mass, and following all would cost n_tags² a token. This is
    systematic resampling below a threshold, after Fearnhead & Clifford 2003.
    """
    cdef float share = 1.0 / MOST_FOLLOWED, kept = alpha[gold], gathered = share * (noise >> 40) / 16777216
    cdef float small[LANES]
    cdef float total
    cdef vec masses, zero = vec_splat(0)
    cdef Py_ssize_t first, k
    alpha[gold] = 0
    for first from 0 <= first < stride by LANES:
        masses = vec_load(alpha + first)
        vec_store(small, vec_if_less(masses, vec_splat(share), masses, zero))
        vec_store(alpha + first, vec_if_less(masses, vec_splat(share), zero, masses))
        total = vec_sum(vec_load(small))
        if gathered + total <= share:
            gathered += total
            continue
        for k in range(LANES):
            gathered += small[k]
            if gathered > share and small[k] > 1e-9:
                gathered -= share
                factors[first + k] *= share / small[k]
                alpha[first + k] = share
    alpha[gold] = kept
