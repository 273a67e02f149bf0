"""One step of dual coordinate descent for each loss, and a row's terms of the objective and the gap.

With W = Σᵢ xᵢᵀ αᵢ, a step maximises the dual over one row's α exactly. `norm` is ‖xᵢ‖², intercept included,
and `curvature` is cost · norm. With m for a margin, the duality gap is Σᵢ loss(mᵢ) + loss*(-αᵢ) + αᵢmᵢ,
and no term is negative (Shalev-Shwartz & Zhang 2013).
"""

from libc.math cimport exp, fabs, log

from linear_core.linear.losses cimport HINGE, LOGISTIC, margin_loss
from linear_core.simd.vector cimport (
    LANES, lowest_bit, nonzero_lanes, scale_floats, vec, vec_add, vec_div, vec_exp, vec_fma, vec_if_less,
    vec_largest, vec_load, vec_max, vec_min, vec_mul, vec_splat, vec_store, vec_sub, vec_sum,
)


cdef enum:
    NEWTON_STEPS = 40


ctypedef struct GapSums:
    double objective  # with ‖w‖² taken as Σ αᵢmᵢ
    double gap


cdef inline double logistic_step(double p, double logit, double margin, double curvature) noexcept nogil:
    """The new p = α / cost: σ(t) at the root of t + margin + curvature · (σ(t) - p). `logit` is logit(p)."""
    cdef double t = logit - (logit + margin) / (1 + curvature * p * (1 - p)), sigmoid = 0, step = 0
    # Mirrored so that the root is negative: the function is convex there, and Newton's method cannot cycle.
    cdef bint mirrored = margin + curvature * (0.5 - p) < 0
    cdef int _
    if mirrored:
        t, margin, p = -t, -margin, 1 - p
    for _ in range(NEWTON_STEPS):
        t = min(t, 0.0)
        sigmoid = exp(t)
        sigmoid /= 1 + sigmoid
        step = (t + margin + curvature * (sigmoid - p)) / (1 + curvature * sigmoid * (1 - sigmoid))
        t -= step
        if curvature * step * step < 1e-3 and fabs(step) < 0.05:
            sigmoid -= step * sigmoid * (1 - sigmoid)
            break
    return 1 - sigmoid if mirrored else sigmoid


cdef inline vec logistic_steps(
    const float* costs, const float* scores, const float* duals, float norm, bint descends, GapSums* terms
) noexcept nogil:
    """The best duals for LANES outputs (Yu, Huang & Lin 2011). Costs and duals have their target's sign."""
    cdef float best[LANES]
    cdef float sign, cost, margin, alpha, derivative
    cdef double loss, p, log_yes, log_no
    cdef Py_ssize_t k
    cdef int lanes = nonzero_lanes(vec_load(costs))
    vec_store(best, vec_load(duals))
    terms[0] = GapSums(0, 0)
    while lanes:
        k = lowest_bit(lanes)
        lanes &= lanes - 1
        sign = 1 if costs[k] > 0 else -1
        cost, margin, alpha = sign * costs[k], sign * scores[k], sign * duals[k]
        loss = cost * <double>margin_loss(LOGISTIC, margin, &derivative)
        terms.objective += loss + 0.5 * alpha * margin
        p, log_yes, log_no = <double>alpha / cost, 0, 0
        if 0 < p < 1:
            log_yes, log_no = log(p), log(1 - p)
        terms.gap += loss + cost * (p * log_yes + (1 - p) * log_no) + <double>alpha * margin
        if descends:
            best[k] = <float>(costs[k] * logistic_step(p, log_yes - log_no, margin, <double>cost * norm))
    return vec_load(best)


cdef inline vec hinge_steps(
    int loss, const float* signed_costs, const float* scores, const float* duals, float norm, GapSums* terms
) noexcept nogil:
    """The same for either hinge (Hsieh et al. 2008). The gap is written so that no terms cancel.

    Hinge:          α ← clip(α + (1 - m) / norm, 0, cost)
    Squared hinge:  α ← max(α + (2 · cost · (1 - m) - α) / (2 · cost · norm + 1), 0)
    """
    cdef vec zero = vec_splat(0), one = vec_splat(1)
    cdef vec signs = vec_if_less(zero, vec_load(signed_costs), one, vec_splat(-1))
    cdef vec costs = vec_mul(signs, vec_load(signed_costs)), alphas = vec_mul(signs, vec_load(duals))
    cdef vec margins = vec_mul(signs, vec_load(scores)), shortfall = vec_sub(one, margins)
    cdef vec slack = vec_max(shortfall, zero), losses = vec_mul(costs, slack), gaps, best, twice
    if loss == HINGE:
        gaps = vec_mul(vec_sub(costs, alphas), slack)
        best = vec_min(vec_add(alphas, vec_div(shortfall, vec_splat(max(norm, <float>1e-30)))), costs)
    else:
        twice = vec_add(costs, costs)
        gaps = vec_sub(vec_mul(twice, slack), alphas)
        gaps = vec_mul(gaps, vec_div(gaps, vec_max(vec_add(twice, twice), vec_splat(1e-37))))
        losses = vec_mul(losses, slack)
        best = vec_div(vec_sub(vec_mul(twice, shortfall), alphas), vec_fma(twice, vec_splat(norm), one))
        best = vec_add(alphas, best)
    terms.objective = vec_sum(vec_fma(vec_mul(alphas, vec_splat(0.5)), margins, losses))
    terms.gap = vec_sum(vec_fma(alphas, vec_sub(slack, shortfall), gaps))
    return vec_mul(signs, vec_max(best, zero))


cdef inline float softmax_step(
    const float* old_p, float* log_p, float* p, float* rhs, Py_ssize_t stride, float curvature
) noexcept nogil:
    """Solve log p + curvature · p + ν = rhs under Σp = 1, and return the entropy of p.

    On entry `p` and `log_p` are the model's probabilities. `rhs` is scratch for log_p + curvature · old_p.
    Newton's method on (log p, ν) has a diagonal system with one border, so an iteration is O(classes).
    """
    cdef vec q = vec_splat(curvature), one = vec_splat(1), zero = vec_splat(0)
    cdef vec now, weight, residual, weighted, weights, total, change, moved, updated
    cdef float nu = 0, mass
    cdef Py_ssize_t k
    cdef int _
    for k from 0 <= k < stride by LANES:
        vec_store(rhs + k, vec_fma(q, vec_load(old_p + k), vec_load(log_p + k)))
    for _ in range(NEWTON_STEPS):
        # ν = (Σ weight · residual + Σp - 1) / Σ weight, where weight = p / (1 + curvature · p)
        weighted = weights = total = zero
        for k from 0 <= k < stride by LANES:
            now = vec_load(p + k)
            weight = vec_div(now, vec_fma(q, now, one))
            residual = vec_sub(vec_load(rhs + k), vec_fma(q, now, vec_load(log_p + k)))
            weighted = vec_fma(weight, residual, weighted)
            weights = vec_add(weights, weight)
            total = vec_add(total, now)
        nu = (vec_sum(weighted) + (vec_sum(total) - 1)) / vec_sum(weights)
        # log p += (residual - ν) / (1 + curvature · p)
        moved = total = zero
        for k from 0 <= k < stride by LANES:
            now = vec_load(p + k)
            residual = vec_sub(vec_load(rhs + k), vec_fma(q, now, vec_load(log_p + k)))
            change = vec_div(vec_sub(residual, vec_splat(nu)), vec_fma(q, now, one))
            updated = vec_min(vec_add(vec_load(log_p + k), change), zero)
            vec_store(log_p + k, updated)
            updated = vec_exp(updated)
            vec_store(p + k, updated)
            total = vec_add(total, updated)
            moved = vec_max(moved, vec_mul(vec_sub(updated, now), change))
        if vec_largest(moved) * (1 + curvature) < 1e-3:
            break
    mass = vec_sum(total)
    scale_floats(p, stride, 1 / mass)
    total = zero
    for k from 0 <= k < stride by LANES:
        total = vec_fma(vec_load(p + k), vec_load(log_p + k), total)
    return <float>log(mass) - vec_sum(total)
