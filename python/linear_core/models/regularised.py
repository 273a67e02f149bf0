"""Classifiers that minimise penalty + C · Σ loss: logistic regression and the SVM."""

import dataclasses

from linear_core.base.options import one_of, real_number, seed_of, whole_number
from linear_core.estimator.base import State
from linear_core.limits import LEAST_COST, MAX_COST
from linear_core.models.base import Batch, Classifier, Learned, copied
from linear_core.models.new_classes import NewClasses
from linear_core.runtime.threads import Advance
from linear_core.solvers.problem import Loss, Problem, Solution, Stopping
from linear_core.solvers.sgd import Stream, solve_sgd
from linear_core.solvers.weights import Weights
from linear_core.validation.labels import ClassWeight, Labels

_EPOCHS = {"auto": 10_000, "sgd": 200}
_L1_RATIOS = {"l2": 0.0, "l1": 1.0, "elasticnet": 0.5}
_HINGES = {"squared_hinge": Loss.SQUARED_HINGE, "hinge": Loss.HINGE}


def report_of(*solutions: Solution) -> State:
    return {
        "converged_": all(solution.converged for solution in solutions),
        "n_iter_": max(solution.passes for solution in solutions),
        "objective_": sum(solution.objective for solution in solutions),
    }


class Regularised(Classifier):
    """After `fit`, `converged_`, `n_iter_` and `objective_` tell how the solver ended."""

    C: float
    solver: str
    penalty: str | None
    l1_ratio: float | None
    max_epochs: int | None
    tol: float | None

    converged_: bool
    n_iter_: int
    objective_: float

    def _loss(self, labels: Labels) -> Loss:
        raise NotImplementedError

    def _check_options(self) -> None:
        super()._check_options()
        real_number("C", self.C, 1 / MAX_COST, MAX_COST)
        one_of("solver", self.solver, _EPOCHS)
        self._max_epochs()
        if self.tol is not None:
            real_number("tol", self.tol, 0, 1, above=True)
        self._l1_ratio()

    def _max_epochs(self) -> int:
        if self.max_epochs is None:
            return _EPOCHS[self.solver]
        return whole_number("max_epochs", self.max_epochs, 1, 2**31 - 1)

    def _l1_ratio(self) -> float:
        named = None if self.penalty is None else _L1_RATIOS[one_of("penalty", self.penalty, _L1_RATIOS)]
        if self.l1_ratio is None:
            return named or 0.0
        ratio = real_number("l1_ratio", self.l1_ratio, 0, 1)
        if self.penalty in ("l1", "l2") and ratio != named:
            raise ValueError(
                f"penalty={self.penalty!r} contradicts l1_ratio={ratio:g}: give only one of them"
            )
        return ratio

    def _problem(self, batch: Batch) -> Problem:
        targets = batch.labels.targets(batch.weights, self.class_weight)
        costs = float(self.C) * targets.costs
        if 0 < costs.max() < LEAST_COST:
            raise ValueError(f"C times every row's weight is below {LEAST_COST:g}: raise C or the weights")
        targets = dataclasses.replace(targets, costs=costs * (costs >= LEAST_COST))
        return Problem(batch.rows, targets, self._loss(batch.labels), self.fit_intercept, self._l1_ratio())

    def _solve(self, problem: Problem, advance: Advance, n_jobs: int | None) -> tuple[Solution, str | None]:
        """The solution, and what to tell the caller if it falls short."""
        name = type(self).__name__
        if self.solver == "sgd":
            solution, starved = solve_sgd(
                problem, self._max_epochs(), self.tol, seed_of(self.random_state), advance
            )
            if starved:
                return solution, (
                    f"{name} did not converge: some columns are too small beside others for solver='sgd'. "
                    "Scale the columns alike, or use solver='auto'"
                )
        else:
            from linear_core.solvers.exact import solve_exactly  # slow to import, and only for training

            stopping = Stopping(self.tol or Stopping.tol, self._max_epochs(), seed_of(self.random_state))
            solution = solve_exactly(problem, stopping, n_jobs, advance)
        if solution.converged or (self.tol is None and self.solver == "sgd"):
            return solution, None
        return solution, (
            f"{name} did not converge in {solution.passes} epochs: raise max_epochs or tol, lower C, "
            "or scale the columns alike"
        )

    def _train(self, batch: Batch) -> Learned:
        problem = self._problem(batch)
        solution, shortfall = self._solve(problem, batch.advance, self.n_jobs)
        return Learned(solution.form, vars(Stream.after(problem)), report_of(solution), shortfall)

    def _train_further(self, batch: Batch, before: Learned | None) -> Learned:
        problem = self._problem(batch)
        before = before or Learned(Weights.zeros(batch.rows.n_columns, batch.labels.n_outputs))
        form, stream = copied(before.form), Stream(**before.progress)
        stream.learn(problem, form, seed_of(self.random_state), batch.advance)
        return Learned(form, vars(stream))

    def _with_classes(self, before: Learned, new: NewClasses) -> Learned:
        return Learned(new.weights(before.form), before.progress)

    def _checked_progress(self, progress: State) -> State:
        return {name: real_number(name, progress[name], 0, 1e200) for name in vars(Stream())}


class LogisticRegression(Regularised):
    """Minimises ½‖w‖² + C · Σ -log P(label | x): the sigmoid for two classes, softmax for more.

    `penalty="l1"` or `l1_ratio` replaces that share of the penalty by ‖w‖₁. `solver="auto"` stops within
    `tol` of the least objective; `"sgd"` stops when epochs gain less than `tol`, or with None runs them all.
    """

    probabilistic = True

    def __init__(
        self,
        C: float = 1.0,
        solver: str = "auto",
        *,
        penalty: str | None = None,
        l1_ratio: float | None = None,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
        calibrate: bool = False,
        max_epochs: int | None = None,
        tol: float | None = 1e-3,
        n_jobs: int | None = 1,
        random_state: int | None = 0,
        progress: bool = False,
    ) -> None:
        self._keep(locals())

    def _loss(self, labels: Labels) -> Loss:
        return Loss.LOGISTIC if labels.multilabel or labels.n_outputs == 1 else Loss.SOFTMAX


class LinearSVM(Regularised):
    """Minimises ½‖w‖² + C · Σ max(0, 1 - margin)², one class against the rest.

    `loss="hinge"` leaves out the square. The other options are those of `LogisticRegression`.
    """

    compares_outputs, handicap = False, 1.0
    loss: str

    def __init__(
        self,
        C: float = 1.0,
        loss: str = "squared_hinge",
        solver: str = "auto",
        *,
        penalty: str | None = None,
        l1_ratio: float | None = None,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
        calibrate: bool = False,
        max_epochs: int | None = None,
        tol: float | None = 1e-3,
        n_jobs: int | None = 1,
        random_state: int | None = 0,
        progress: bool = False,
    ) -> None:
        self._keep(locals())

    def _loss(self, labels: Labels) -> Loss:
        return _HINGES[one_of("loss", self.loss, _HINGES)]
