"""Stochastic gradient descent on the mean of costᵢ · loss(xᵢ · W + bias) + ½ · l2 · ‖W‖² (Bottou 2012).

One loop serves every loss, and updates all outputs in one pass over a row. W is stored as `scale` times an
array, so that L2 decay is one multiplication and a step costs O(non-zeros). Averaging keeps
`lags = Σ t · stepₜ`, from which the mean of all weights so far is `W - lags / t` (Daumé 2006).
"""

cimport cython
from libc.math cimport fabsf
from libc.stdint cimport int32_t, uint64_t

from linear_core.linear.losses cimport (
    HINGE, LOGISTIC, MULTICLASS_PERCEPTRON, PERCEPTRON, SOFTMAX, SQUARED_HINGE, lanes_with_loss, margin_loss,
    softmax_loss,
)
from linear_core.linear.problem cimport Problem, class_of, fill_signed_costs, prefetch_example, problem_of
from linear_core.linear.rows cimport Row, row_at, row_work, score_row, update_row
from linear_core.simd.vector cimport LANES, dense_dot, lowest_bit, scale_floats
from linear_core.support.shuffle cimport fill_permutation

import numpy as np


cdef double LEAST_SCALE = 1e-6  # below which `scale` is multiplied in, before float32 loses precision


def permutation(Py_ssize_t count, uint64_t seed):
    order = np.zeros(count, np.int32)
    cdef int32_t[::1] view = order
    if count:
        with nogil:
            fill_permutation(&view[0], count, seed)
    return order


cdef inline float implicit_rate(int loss, float rate, float norm, float margin, float error) noexcept nogil:
    """The rate at which a step has the gradient of its own midpoint, so that no rate can diverge.

    `norm` is ‖x‖², and 0 leaves the rate as it is. A hinge's step stops at the margin. The midpoint is the
    row's mean margin between two visits; the gradient at the step's end would under-fit.
    """
    if loss == HINGE and rate * norm > 1 - margin:
        return (1 - margin) / norm
    if loss == SQUARED_HINGE:
        return rate / (1 + rate * norm)
    if loss == LOGISTIC:  # its second derivative is about the `error` in probability, and at most 1/4
        return rate / (1 + <float>0.5 * rate * norm * min(error, <float>0.25))
    return rate


@cython.final
cdef class SGD:
    """Trains `weights` and `bias` in place, with `implicit_rate` if `implicit`.

    `bias_rate` multiplies the bias's whole step, so it changes the path and not the optimum.
    """

    cdef tuple arrays
    cdef Problem problem
    cdef float[:, ::1] weights, lags, scratch
    cdef float[::1] bias, bias_lags
    cdef Py_ssize_t stride
    cdef bint implicit
    cdef float bias_rate
    cdef double l2
    cdef public double scale, steps_taken
    cdef public double squared_gradients  # Σ ‖gradient‖², if `implicit`
    cdef readonly Py_ssize_t updates  # steps that changed the weights

    def __init__(
        self, tuple problem, float[:, ::1] weights, float[::1] bias, double l2=0, float bias_rate=1,
        bint implicit=False, tuple lags=None,
    ):
        self.arrays, self.problem = problem, problem_of(problem)
        self.weights, self.bias, self.stride = weights, bias, len(bias)
        self.lags, self.bias_lags = lags or (None, None)
        self.scratch = np.zeros((3, max(self.stride, <Py_ssize_t>LANES)), np.float32)
        self.l2, self.bias_rate, self.implicit = l2, bias_rate * self.problem.fit_intercept, implicit
        self.scale = 1

    def run(self, const int32_t[::1] order, double rate, double rate_change, Py_ssize_t work):
        """Step through these rows until the work is used up. Return their count, and Σ cost · loss."""
        cdef Py_ssize_t position = 0, i, last = order.shape[0] - 1
        cdef double total = 0
        cdef Row following, upcoming
        with nogil:
            while position <= last and work > 0:
                prefetch_example(&self.problem, order[min(position + 4, last)])
                i = order[position]
                if self.problem.costs[i] > 0:
                    following = row_at(&self.problem.matrix, order[min(position + 1, last)])
                    upcoming = row_at(&self.problem.matrix, order[min(position + 2, last)])
                    total += self.step(i, following, upcoming, rate + rate_change * position)
                work -= row_work(row_at(&self.problem.matrix, i), self.stride)
                position += 1
        return position, total

    def apply_scale(self):
        """Multiply `scale` into the weights, which then are W."""
        with nogil:
            self.reset_scale()

    cdef void reset_scale(self) noexcept nogil:
        if self.scale != 1:
            scale_floats(&self.weights[0, 0], self.weights.shape[0] * self.stride, <float>self.scale)
        self.scale = 1

    cdef inline double step(self, Py_ssize_t i, Row following, Row upcoming, double rate) noexcept nogil:
        """W ← (1 - rate · l2) · W + xᵀ · steps, where steps = -rate · cost · ∂loss/∂scores."""
        cdef Row x = row_at(&self.problem.matrix, i)
        cdef float* scores = &self.scratch[0, 0]
        cdef float* steps = &self.scratch[1, 0]
        cdef float norm = self.problem.squared_norms[i] + self.bias_rate if self.implicit else 0
        cdef float scale = <float>self.scale, bias_decay = <float>(self.bias_rate * rate * self.l2)
        cdef bint changed = False
        cdef double loss
        cdef Py_ssize_t k

        for k in range(self.stride):
            scores[k] = steps[k] = 0
        score_row(&self.weights[0, 0], self.stride, x, following, upcoming, scores)
        for k in range(self.stride):
            scores[k] = scale * scores[k] + self.bias[k]

        if self.problem.loss == SOFTMAX:
            loss = self.softmax_steps(i, <float>rate, norm, scores, steps)
        elif self.problem.loss == MULTICLASS_PERCEPTRON:
            loss = self.perceptron_steps(i, <float>rate, scores, steps)
        else:
            loss = self.one_vs_rest_steps(i, <float>rate, norm, scores, steps)
        if rate > 0:
            self.squared_gradients += norm / (rate * rate) * dense_dot(steps, steps, self.stride)

        self.scale *= 1 - rate * self.l2
        if self.scale < LEAST_SCALE:
            self.reset_scale()
        scale = <float>(1 / self.scale)
        for k in range(self.stride):
            self.bias[k] += self.bias_rate * steps[k] - bias_decay * self.bias[k]
            changed |= steps[k] != 0
            steps[k] *= scale
        if changed:
            update_row(&self.weights[0, 0], self.stride, x, steps)
            if self.lags is not None:
                self.add_to_lags(x, steps)
        self.steps_taken += 1
        self.updates += changed
        return loss

    cdef inline void add_to_lags(self, Row x, float* steps) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.stride):
            steps[k] *= <float>self.steps_taken
            self.bias_lags[k] += self.bias_rate * steps[k]
        update_row(&self.lags[0, 0], self.stride, x, steps)

    # Each of these fills row i's `steps`, and returns its cost times its loss.

    cdef inline double one_vs_rest_steps(
        self, Py_ssize_t i, float rate, float norm, const float* scores, float* steps
    ) noexcept nogil:
        cdef float* costs = &self.scratch[2, 0]
        cdef float sign, cost, margin, derivative
        cdef double total = 0
        cdef Py_ssize_t first, k
        cdef int lanes, loss = self.problem.loss
        fill_signed_costs(&self.problem, i, 0, self.problem.n_outputs, costs)
        for first from 0 <= first < self.stride by LANES:
            lanes = lanes_with_loss(loss, costs + first, scores + first)
            while lanes:
                k = first + lowest_bit(lanes)
                lanes &= lanes - 1
                sign, cost = 1 if costs[k] > 0 else -1, fabsf(costs[k])
                margin = sign * scores[k]
                total += cost * <double>margin_loss(loss, margin, &derivative)
                steps[k] = -sign * implicit_rate(loss, rate * cost, norm, margin, -derivative) * derivative
        return total

    cdef inline double softmax_steps(
        self, Py_ssize_t i, float rate, float norm, float* scores, float* steps
    ) noexcept nogil:
        cdef Py_ssize_t gold = class_of(&self.problem, i)
        cdef double cost = self.problem.costs[i]
        cdef float loss = softmax_loss(scores, self.problem.n_outputs, self.stride, gold, steps)
        scale_floats(steps, self.stride, -implicit_rate(LOGISTIC, rate * <float>cost, norm, 0, -steps[gold]))
        return cost * loss

    cdef inline double perceptron_steps(
        self, Py_ssize_t i, float rate, const float* scores, float* steps
    ) noexcept nogil:
        """Toward the gold class and away from the best other one, unless the gold class is ahead."""
        cdef Py_ssize_t k, gold = class_of(&self.problem, i), other = gold == 0
        cdef float derivative, loss
        for k in range(self.problem.n_outputs):
            if k != gold and scores[k] > scores[other]:
                other = k
        loss = margin_loss(PERCEPTRON, scores[gold] - scores[other], &derivative)
        steps[other] = rate * <float>self.problem.costs[i] * derivative
        steps[gold] = -steps[other]
        return self.problem.costs[i] * loss
