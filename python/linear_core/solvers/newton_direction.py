"""The direction of a Newton step, which minimises the objective's quadratic model. Two ways to find it."""

import numpy as np
from numpy.typing import NDArray

from linear_core._core import l1_cd
from linear_core.runtime.threads import Advance
from linear_core.solvers.block_matrix import BlockMatrix, CscMatrix
from linear_core.solvers.smooth_losses import Expansion
from linear_core.validation.labels import Doubles
from linear_core.validation.matrices import SLICE_WORK

_MOST_CG_STEPS = 200


def by_conjugate_gradients(
    X: BlockMatrix,
    loss: Expansion,
    gradient: Doubles,
    active: NDArray[np.bool_],
    l1: float,
    damping: float,
    tolerances: tuple[float, float],
    advance: Advance,
) -> Doubles:
    """Solve (XᵀHX + ridge) · d = -gradient for the `active` weights (Lin, Weng & Keerthi 2008).

    The `tolerances` are on the residual: on its norm relative to the first, and on its squared norm.
    """
    curved = loss.diagonal.max(axis=1) > 0
    if loss.softmax is None and not curved.all():
        X, loss = X.rows(curved), Expansion(0, loss.gradient[curved], loss.diagonal[curved])
    diagonal = X.transposed_times(loss.diagonal, power=2)
    # Without damping, a pure L1 penalty on a flat loss would leave the Hessian singular.
    ridge = (1 - l1) + (damping + 1e-12 * l1) * (diagonal + l1)
    # Mostly the penalty's diagonal: with the whole of the loss's, convergence is slower.
    preconditioner = active / (0.01 * diagonal + ridge)
    direction, residual = np.zeros_like(gradient), -gradient
    search = preconditioner * residual
    size = first_size = float(np.vdot(residual, search))
    for _ in range(_MOST_CG_STEPS):
        if size <= tolerances[0] ** 2 * first_size or np.vdot(residual, residual) <= tolerances[1]:
            break
        product = X.transposed_times(loss.hessian_times(X.times(search))) + ridge * search
        curvature = float(np.vdot(search, product))
        if curvature <= 0:
            break
        direction += size / curvature * search
        residual -= size / curvature * product
        last_size, size = size, float(np.vdot(residual, preconditioner * residual))
        search = preconditioner * residual + size / last_size * search
        advance(1)
    return direction


def by_coordinate_descent(
    X: CscMatrix,
    loss: Expansion,
    gradient: Doubles,
    weights: Doubles,
    active: NDArray[np.bool_],
    l1: float,
    damping: float,
    advance: Advance,
) -> tuple[Doubles, int]:
    """With the L1 penalty in the model (Yuan, Ho & Lin 2012). Also returns the number of passes."""
    diagonal, rank_one, trial = loss.diagonal, None, weights.copy()
    if loss.softmax is not None:
        costs, p = loss.softmax
        diagonal, rank_one = costs * p, np.ascontiguousarray((np.sqrt(costs) * p).T)
    flat = np.flatnonzero(active), gradient.ravel(), weights.ravel(), trial.ravel()
    solver = l1_cd.L1CD(X, *flat, np.ascontiguousarray(diagonal.T), rank_one, l1, damping)
    while solver.advance(SLICE_WORK):
        advance(1)
    return trial - weights, solver.passes
