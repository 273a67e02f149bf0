"""What a model asks of whichever solver suits its data, and what it gets back."""

from dataclasses import field
from typing import Any

from linear_core.base.records import record
from linear_core.runtime.threads import Advance, unwatched
from linear_core.solvers.dense_weights import DenseWeights

ADVICE = "raise max_epochs or tol, lower C, or scale the columns alike"


@record
class SolverSettings:
    """A model's options of these names. With `max_epochs` None, each solver has its own limit."""

    solver: str
    tol: float | None
    max_epochs: int | None
    seed: int
    n_jobs: int | None
    advance: Advance = unwatched


@record
class Learned:
    """Weights without calibration offsets, and the `state` from which `partial_fit` goes on."""

    weights: DenseWeights
    state: dict[str, Any] = field(default_factory=dict)
    report: dict[str, Any] = field(default_factory=dict)  # `converged_`, `n_iter_` and `objective_`
    shortfall: str | None = None  # if the solver stopped early: the warning, after the model's name


def report_of(converged: bool, iterations: int, objective: float) -> dict[str, Any]:
    return {"converged_": converged, "n_iter_": iterations, "objective_": objective}
