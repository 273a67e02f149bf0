"""The CRF's expected counts where tags are few: forward-backward over all of them, with no branch."""

from linear_core.tag_rows cimport multiply_rows, scale_row, sum_row
from linear_core.trellis cimport REGISTERS, Lattice, product
from linear_core.vector cimport LANES, vec, vec_fma, vec_if_less, vec_load, vec_splat, vec_store


cdef enum:
    FEW_TAGS = 3 * LANES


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
