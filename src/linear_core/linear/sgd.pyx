"""One loop of stochastic gradient descent for every loss, with all outputs in one pass over a row.

The weights are `scale · W`, so L2 decay is one multiplication and a step costs O(non-zeros). Averaging keeps
`lags = Σ t · stepₜ`, from which the mean of all weights so far is `W - lags / t` (Daumé 2006).
"""

from libc.math cimport fabsf
from libc.stdint cimport int32_t, uint64_t

from linear_core.linear.losses cimport (
    HINGE, LOGISTIC, PERCEPTRON, RIVAL, SOFTMAX, SQUARED_HINGE, lanes_with_loss, log_softmax, margin_loss,
)
from linear_core.linear.rows cimport (
    Matrix, Row, dense_dot, matrix_of, row_at, row_work, score_row, update_row,
)
from linear_core.linear.targets cimport Targets, class_of, fill_signed_costs, targets_of
from linear_core.simd.vector cimport LANES, lowest_bit, prefetch
from linear_core.support.shuffle cimport fill_permutation

import numpy as np


cdef double LEAST_SCALE = 1e-6


def permutation(Py_ssize_t count, uint64_t seed):
    order = np.zeros(count, np.int32)
    cdef int32_t[::1] view = order
    if count:
        with nogil:
            fill_permutation(&view[0], count, seed)
    return order


cdef inline float midpoint_size(float size, float norm, float error) noexcept nogil:
    """For a log loss, whose curvature is about the error in probability, and at most 1/4."""
    return size / (1 + <float>0.5 * size * norm * min(error, <float>0.25))


cdef class Stepper:
    """Trains a form in place. A step is -rate · (cost · ∇loss + l2 · weights).

    `bias_rate` multiplies the bias's whole step, so it changes the path and not the optimum. With `guarded`,
    a step takes the slope at its own midpoint, and a hinge's ends at the margin, so that no rate can diverge.
    The midpoint is the row's mean margin between visits: the slope at the step's end would under-fit.
    """

    cdef object owner
    cdef Matrix matrix
    cdef Targets targets
    cdef const float[::1] norms
    cdef float[:, ::1] weights, lags, scratch
    cdef float[::1] bias, bias_lags
    cdef Py_ssize_t stride
    cdef int loss
    cdef bint guarded
    cdef float bias_rate
    cdef double l2
    cdef public double scale, steps_taken
    cdef public double energy  # Σ ‖gradient‖², when guarded
    cdef readonly Py_ssize_t updates

    def __init__(self, problem, form, double l2=0, float bias_rate=1, bint guarded=False, lags=None):
        self.owner = problem
        self.matrix, self.targets = matrix_of(problem.rows), targets_of(problem.targets)
        self.norms, self.loss = problem.rows.squared_norms, problem.loss
        self.weights, self.bias, self.stride = form.coef, form.bias, len(form.bias)
        self.lags = None if lags is None else lags.coef
        self.bias_lags = None if lags is None else lags.bias
        self.scratch = np.zeros((3, max(self.stride, <Py_ssize_t>LANES)), np.float32)
        self.l2, self.bias_rate, self.guarded = l2, bias_rate * problem.fit_intercept, guarded
        self.scale = 1

    def run(self, const int32_t[::1] order, double rate, double slope, Py_ssize_t work):
        """Step through these rows until the work is used up. Return their count, and Σ cost · loss."""
        cdef Py_ssize_t position = 0, i, last = order.shape[0] - 1
        cdef double total = 0
        cdef Row following, upcoming
        with nogil:
            while position <= last and work > 0:
                self.prefetch_state(order[min(position + 4, last)])
                i = order[position]
                if self.targets.costs[i] > 0:
                    following = row_at(&self.matrix, order[min(position + 1, last)])
                    upcoming = row_at(&self.matrix, order[min(position + 2, last)])
                    total += self.step(i, following, upcoming, rate + slope * position)
                work -= row_work(row_at(&self.matrix, i), self.stride)
                position += 1
        return position, total

    cpdef void settle(self) noexcept:
        """Fold `scale` into the weights."""
        with nogil:
            self.fold_scale()

    cdef void fold_scale(self) noexcept nogil:
        cdef float* weights = &self.weights[0, 0]
        cdef float scale = <float>self.scale
        cdef Py_ssize_t j
        if scale != 1:
            for j in range(self.weights.shape[0] * self.stride):
                weights[j] *= scale
        self.scale = 1

    cdef inline void prefetch_state(self, Py_ssize_t i) noexcept nogil:
        if self.matrix.csr.indptr != NULL:
            prefetch(self.matrix.csr.indptr + i)
        prefetch(self.targets.starts + i)
        prefetch(self.targets.costs + i)
        prefetch(&self.norms[i])

    cdef inline double step(self, Py_ssize_t i, Row following, Row upcoming, double rate) noexcept nogil:
        cdef Row row = row_at(&self.matrix, i)
        cdef float* scores = &self.scratch[0, 0]
        cdef float* steps = &self.scratch[1, 0]
        cdef float norm = self.norms[i] + self.bias_rate if self.guarded else 0
        cdef float scale = <float>self.scale, decay = <float>(self.bias_rate * rate * self.l2)
        cdef bint changed = False
        cdef double loss
        cdef Py_ssize_t k
        for k in range(self.stride):
            scores[k] = steps[k] = 0
        score_row(&self.weights[0, 0], self.stride, row, following, upcoming, scores)
        for k in range(self.stride):
            scores[k] = scale * scores[k] + self.bias[k]
        if self.loss == SOFTMAX:
            loss = self.softmax_steps(i, <float>rate, norm, scores, steps)
        elif self.loss == RIVAL:
            loss = self.rival_steps(i, <float>rate, scores, steps)
        else:
            loss = self.margin_steps(i, <float>rate, norm, scores, steps)

        if rate > 0:
            self.energy += norm / (rate * rate) * dense_dot(steps, steps, self.stride)
        self.scale *= 1 - rate * self.l2
        if self.scale < LEAST_SCALE:
            self.fold_scale()
        scale = <float>(1 / self.scale)
        for k in range(self.stride):
            self.bias[k] += self.bias_rate * steps[k] - decay * self.bias[k]
            changed |= steps[k] != 0
            steps[k] *= scale
        if changed:
            update_row(&self.weights[0, 0], self.stride, row, steps)
        if changed and self.lags is not None:
            for k in range(self.stride):
                steps[k] *= <float>self.steps_taken
                self.bias_lags[k] += self.bias_rate * steps[k]
            update_row(&self.lags[0, 0], self.stride, row, steps)
        self.steps_taken += 1
        self.updates += changed
        return loss

    cdef inline double margin_steps(
        self, Py_ssize_t i, float rate, float norm, const float* scores, float* steps
    ) noexcept nogil:
        cdef float* costs = &self.scratch[2, 0]
        cdef float sign, margin, descent, size
        cdef double total = 0
        cdef Py_ssize_t first, k
        cdef int lanes
        fill_signed_costs(&self.targets, i, 0, self.targets.n_outputs, costs)
        for first from 0 <= first < self.stride by LANES:
            lanes = lanes_with_loss(self.loss, costs + first, scores + first)
            while lanes:
                k = first + lowest_bit(lanes)
                lanes &= lanes - 1
                sign = 1 if costs[k] > 0 else -1
                margin, size = sign * scores[k], rate * fabsf(costs[k])
                total += fabsf(costs[k]) * <double>margin_loss(self.loss, margin, &descent)
                if self.loss == HINGE and size * norm > 1 - margin:
                    size = (1 - margin) / norm
                elif self.loss == SQUARED_HINGE:
                    size /= 1 + size * norm
                elif self.loss == LOGISTIC:
                    size = midpoint_size(size, norm, descent)
                steps[k] = sign * size * descent
        return total

    cdef inline double softmax_steps(
        self, Py_ssize_t i, float rate, float norm, float* scores, float* steps
    ) noexcept nogil:
        cdef Py_ssize_t k, gold = class_of(&self.targets, i)
        cdef float size = rate * <float>self.targets.costs[i]
        log_softmax(scores, self.targets.n_outputs, self.stride, steps)
        steps[gold] -= 1
        size = midpoint_size(size, norm, -steps[gold])
        for k in range(self.stride):
            steps[k] *= -size
        return -self.targets.costs[i] * scores[gold]

    cdef inline double rival_steps(
        self, Py_ssize_t i, float rate, const float* scores, float* steps
    ) noexcept nogil:
        """Toward the right class and away from the best of the others, unless the right one is ahead."""
        cdef Py_ssize_t k, gold = class_of(&self.targets, i), rival = gold == 0
        cdef float descent, loss
        for k in range(self.targets.n_outputs):
            if k != gold and scores[k] > scores[rival]:
                rival = k
        loss = margin_loss(PERCEPTRON, scores[gold] - scores[rival], &descent)
        steps[gold] = rate * <float>self.targets.costs[i] * descent
        steps[rival] = -steps[gold]
        return self.targets.costs[i] * loss
