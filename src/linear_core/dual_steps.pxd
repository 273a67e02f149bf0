"""One step of dual coordinate descent for each loss, and a row's share of the duality gap.

With W = Σᵢ xᵢᵀ αᵢ, a step maximises the dual over one row's α exactly. `norm` is ‖xᵢ‖², intercept included.
The gap is Σᵢ loss(mᵢ) + loss*(-αᵢ) + αᵢmᵢ, and no term is negative (Shalev-Shwartz & Zhang 2013).
"""

from libc.math cimport exp, fabs, log

from linear_core.losses cimport HINGE, SQUARED_HINGE, scale_lanes
from linear_core.vector cimport (
    LANES, vec, vec_add, vec_div, vec_exp, vec_fma, vec_largest, vec_load, vec_max, vec_min, vec_mul,
    vec_splat, vec_store, vec_sub, vec_sum,
)


cdef enum:
    NEWTON_STEPS = 40


cdef inline double entropy_term(double p) noexcept nogil:
    return -p * log(p) if p > 0 else 0


cdef inline double dual_value(int loss, double alpha, double cost) noexcept nogil:
    """-loss*(-α), for α ≥ 0 and the loss weighted by `cost`."""
    if loss == HINGE:
        return alpha
    if loss == SQUARED_HINGE:
        return alpha - alpha * alpha / (4 * cost)
    return cost * (entropy_term(alpha / cost) + entropy_term(1 - alpha / cost))


cdef inline double logistic_step(double p, double margin, double stiffness) noexcept nogil:
    """Return σ(t) at the root of t + margin + stiffness · (σ(t) - p)."""
    # Mirrored so that the root is negative: the function is convex there, and Newton's method cannot cycle.
    cdef bint mirrored = margin + stiffness * (0.5 - p) < 0
    cdef double t, sigmoid = 0, step = 0
    cdef int _
    if mirrored:
        margin, p = -margin, 1 - p
    t = -margin
    for _ in range(NEWTON_STEPS):
        t = min(t, 0.0)
        sigmoid = exp(t)
        sigmoid /= 1 + sigmoid
        step = (t + margin + stiffness * (sigmoid - p)) / (1 + stiffness * sigmoid * (1 - sigmoid))
        t -= step
        if stiffness * step * step < 1e-3 and fabs(step) < 0.05:
            sigmoid -= step * sigmoid * (1 - sigmoid)
            break
    return 1 - sigmoid if mirrored else sigmoid


cdef inline float margin_step(int loss, float alpha, float margin, float cost, float norm) noexcept nogil:
    """The best α ≥ 0 (Hsieh et al. 2008 for the hinges; Yu, Huang & Lin 2011 for the logistic loss)."""
    if loss == HINGE:
        return min(max(alpha + (1 - margin) / max(norm, <float>1e-30), <float>0), cost)
    if loss == SQUARED_HINGE:
        return max(alpha + (2 * cost * (1 - margin) - alpha) / (2 * cost * norm + 1), <float>0)
    return <float>(cost * logistic_step(alpha / cost, margin, <double>cost * norm))


cdef inline float softmax_step(
    const float* before, float* logs, float* after, float* goals, Py_ssize_t stride, float stiffness
) noexcept nogil:
    """Solve log p + stiffness · (p - before) = logs - ν with Σp = 1, and return the entropy of p.

    On entry `logs` and `after` hold the model's log probabilities and probabilities; `after` receives p.
    Newton's method on (log p, ν) has a diagonal system with one border, so an iteration is O(classes).
    """
    cdef vec q = vec_splat(stiffness), one = vec_splat(1), zero = vec_splat(0)
    cdef vec p, damping, residual, pull, give, total, change, moved, shift
    cdef float nu = 0, mass
    cdef Py_ssize_t k
    cdef int _
    for k from 0 <= k < stride by LANES:
        vec_store(goals + k, vec_fma(q, vec_load(before + k), vec_load(logs + k)))
    for _ in range(NEWTON_STEPS):
        pull = give = total = zero
        for k from 0 <= k < stride by LANES:
            p = vec_load(after + k)
            damping = vec_div(p, vec_fma(q, p, one))
            residual = vec_sub(vec_load(goals + k), vec_fma(q, p, vec_load(logs + k)))
            pull = vec_fma(damping, residual, pull)
            give = vec_add(give, damping)
            total = vec_add(total, p)
        nu = (vec_sum(pull) + (vec_sum(total) - 1)) / vec_sum(give)
        moved = total = zero
        for k from 0 <= k < stride by LANES:
            p = vec_load(after + k)
            residual = vec_sub(vec_load(goals + k), vec_fma(q, p, vec_load(logs + k)))
            change = vec_div(vec_sub(residual, vec_splat(nu)), vec_fma(q, p, one))
            shift = vec_min(vec_add(vec_load(logs + k), change), zero)
            vec_store(logs + k, shift)
            shift = vec_exp(shift)
            vec_store(after + k, shift)
            total = vec_add(total, shift)
            moved = vec_max(moved, vec_mul(vec_sub(shift, p), change))
        if vec_largest(moved) * (1 + stiffness) < 1e-3:
            break
    mass = vec_sum(total)
    scale_lanes(after, stride, 1 / mass)
    total = zero
    for k from 0 <= k < stride by LANES:
        total = vec_fma(vec_load(after + k), vec_load(logs + k), total)
    return <float>log(mass) - vec_sum(total)
