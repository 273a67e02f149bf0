import numpy as np

from linear_core.solvers.line_search import backtrack, least_subgradient


def square(weights, length):
    return float(weights @ weights), length


def test_the_first_length_that_gains_enough_is_taken():
    start = np.array([1.0])
    step = backtrack(square, start, 1.0, 2 * start, -4 * start, [1, 0.5, 0.25, 0.125], False)
    assert (step.length, step.extra, step.objective, step.weights.tolist()) == (0.25, 0.25, 0, [0])
    assert backtrack(square, start, 1.0, 2 * start, start, [1, 0.5], False) is None


def test_an_orthant_wise_step_stops_weights_at_zero():
    start, subgradient, direction = np.array([[2.0, 0, 0], [4, 1, -1], [-3, 0.5, 0.5]])
    assert backtrack(square, start, 4.0, subgradient, direction, [1], True).weights.tolist() == [0, 0, 0.5]


def test_the_least_subgradient_is_zero_where_the_penalty_can_cancel_the_gradient():
    gradient, weights = np.array([[0.5, -3, 0.5, 0.5], [0, 0, 1, -1]])
    assert least_subgradient(gradient, weights, 1).tolist() == [0, -2, 1.5, -0.5]
