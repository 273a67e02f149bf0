"""One step of dual coordinate descent for each loss, and a row's share of the duality gap.

With W = Σᵢ xᵢᵀ αᵢ, a step maximises the dual over one row's α exactly. `norm` is ‖xᵢ‖², intercept included.
The gap is Σᵢ loss(mᵢ) + loss*(-αᵢ) + αᵢmᵢ, and no term is negative (Shalev-Shwartz & Zhang 2013).
"""

from libc.math cimport exp, fabs, log

from linear_core.linear.losses cimport HINGE, LOGISTIC, margin_loss, nonzero_lanes, scale_lanes
from linear_core.simd.vector cimport (
    LANES, lowest_bit, vec, vec_add, vec_div, vec_exp, vec_fma, vec_if_less, vec_largest, vec_load, vec_max,
    vec_min, vec_mul, vec_splat, vec_store, vec_sub, vec_sum,
)


cdef enum:
    NEWTON_STEPS = 40


ctypedef struct Shares:
    double objective  # with ‖w‖² taken as Σ αᵢmᵢ
    double gap


cdef inline double logistic_step(double p, double logit, double margin, double stiffness) noexcept nogil:
    """Return σ(t) at the root of t + margin + stiffness · (σ(t) - p). `logit` is that of p, if it has one."""
    cdef double t = logit - (logit + margin) / (1 + stiffness * p * (1 - p)), sigmoid = 0, step = 0
    # Mirrored so that the root is negative: the function is convex there, and Newton's method cannot cycle.
    cdef bint mirrored = margin + stiffness * (0.5 - p) < 0
    cdef int _
    if mirrored:
        t, margin, p = -t, -margin, 1 - p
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


cdef inline vec logistic_steps(
    const float* costs, const float* scores, const float* duals, float norm, bint descends, Shares* shares
) noexcept nogil:
    """The best duals for LANES outputs (Yu, Huang & Lin 2011). Costs and duals have their target's sign."""
    cdef float best[LANES]
    cdef float sign, cost, margin, alpha, descent
    cdef double loss, p, log_yes, log_no
    cdef Py_ssize_t k
    cdef int lanes = nonzero_lanes(vec_load(costs))
    vec_store(best, vec_load(duals))
    shares[0] = Shares(0, 0)
    while lanes:
        k = lowest_bit(lanes)
        lanes &= lanes - 1
        sign = 1 if costs[k] > 0 else -1
        cost, margin, alpha = sign * costs[k], sign * scores[k], sign * duals[k]
        loss = cost * <double>margin_loss(LOGISTIC, margin, &descent)
        shares.objective += loss + 0.5 * alpha * margin
        p, log_yes, log_no = <double>alpha / cost, 0, 0
        if 0 < p < 1:
            log_yes, log_no = log(p), log(1 - p)
        shares.gap += loss + cost * (p * log_yes + (1 - p) * log_no) + <double>alpha * margin
        if descends:
            best[k] = <float>(costs[k] * logistic_step(p, log_yes - log_no, margin, <double>cost * norm))
    return vec_load(best)


cdef inline vec hinge_steps(
    int loss, vec signed_costs, vec scores, vec duals, float norm, Shares* shares
) noexcept nogil:
    """The same for either hinge (Hsieh et al. 2008). The gap is written so that no terms cancel."""
    cdef vec zero = vec_splat(0), signs = vec_if_less(zero, signed_costs, vec_splat(1), vec_splat(-1))
    cdef vec costs = vec_mul(signs, signed_costs), alphas = vec_mul(signs, duals)
    cdef vec margins = vec_mul(signs, scores), short = vec_sub(vec_splat(1), margins)
    cdef vec slack = vec_max(short, zero), losses = vec_mul(costs, slack), gaps, best, twice
    if loss == HINGE:
        gaps = vec_mul(vec_sub(costs, alphas), slack)
        best = vec_min(vec_add(alphas, vec_div(short, vec_splat(max(norm, <float>1e-30)))), costs)
    else:
        twice = vec_add(costs, costs)
        gaps = vec_sub(vec_mul(twice, slack), alphas)
        gaps = vec_mul(gaps, vec_div(gaps, vec_max(vec_add(twice, twice), vec_splat(1e-37))))
        losses = vec_mul(losses, slack)
        best = vec_div(vec_sub(vec_mul(twice, short), alphas), vec_fma(twice, vec_splat(norm), vec_splat(1)))
        best = vec_add(alphas, best)
    shares.objective = vec_sum(vec_fma(vec_mul(alphas, vec_splat(0.5)), margins, losses))
    shares.gap = vec_sum(vec_fma(alphas, vec_sub(slack, short), gaps))
    return vec_mul(signs, vec_max(best, zero))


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
