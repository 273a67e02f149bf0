"""Each loss and its derivative. A margin is the score times +1 for a positive output, or -1."""

from libc.math cimport expf, fabsf, log, logf

from linear_core.simd.vector cimport (
    LANES, nonzero_lanes, scale_floats, vec, vec_add, vec_exp, vec_if_less, vec_largest, vec_load, vec_max,
    vec_splat, vec_store, vec_sub, vec_sum,
)


# The numbering of `solvers.problem.Loss`. The last two compare the outputs; the others take each alone.
cdef enum:
    HINGE = 0
    SQUARED_HINGE = 1
    LOGISTIC = 2
    PERCEPTRON = 3
    SOFTMAX = 4
    MULTICLASS_PERCEPTRON = 5


cdef inline float margin_loss(int loss, float margin, float* derivative) noexcept nogil:
    """Return the loss, and set its derivative by the margin, which is never positive."""
    cdef float slack = max(1 - margin, <float>0), tail
    if loss == HINGE:
        derivative[0] = -(margin < 1)
        return slack
    if loss == SQUARED_HINGE:
        derivative[0] = -2 * slack
        return slack * slack
    if loss == PERCEPTRON:
        derivative[0] = -(margin <= 0)
        return max(-margin, <float>0)
    tail = expf(-fabsf(margin))
    derivative[0] = -(tail if margin > 0 else <float>1) / (1 + tail)
    return <float>log(1 + <double>tail) + max(-margin, <float>0)  # as precise as log1pf, and much quicker


cdef inline int lanes_with_loss(int loss, const float* signed_costs, const float* scores) noexcept nogil:
    """A bit for each of LANES outputs, which is 0 where `margin_loss` times the cost is sure to be 0."""
    cdef vec zero = vec_splat(0), costs = vec_load(signed_costs), margins = vec_load(scores)
    if loss == LOGISTIC:
        return nonzero_lanes(costs)
    margins = vec_if_less(zero, costs, margins, vec_sub(zero, margins))
    return nonzero_lanes(vec_if_less(margins, vec_splat(1), costs, zero))


cdef inline void log_softmax(
    float* scores, Py_ssize_t n_outputs, Py_ssize_t stride, float* probabilities
) noexcept nogil:
    """Turn scores into log probabilities, and fill `probabilities`. Padding gets probability 0."""
    cdef vec top = vec_splat(-1e30), total = vec_splat(0), power, shift
    cdef float normaliser
    cdef Py_ssize_t k
    for k in range(n_outputs, stride):
        scores[k] = -1e30
    for k from 0 <= k < stride by LANES:
        top = vec_max(top, vec_load(scores + k))
    top = vec_splat(vec_largest(top))
    for k from 0 <= k < stride by LANES:
        power = vec_exp(vec_sub(vec_load(scores + k), top))
        vec_store(probabilities + k, power)
        total = vec_add(total, power)
    normaliser = vec_sum(total)
    scale_floats(probabilities, stride, 1 / normaliser)
    shift = vec_splat(logf(normaliser))
    for k from 0 <= k < stride by LANES:
        vec_store(scores + k, vec_sub(vec_sub(vec_load(scores + k), top), shift))


cdef inline float softmax_loss(
    float* scores, Py_ssize_t n_outputs, Py_ssize_t stride, Py_ssize_t gold, float* gradient
) noexcept nogil:
    """Return -log P(gold). Its gradient by the scores is P - one_hot(gold). The scores are overwritten."""
    log_softmax(scores, n_outputs, stride, gradient)
    gradient[gold] -= 1
    return -scores[gold]
