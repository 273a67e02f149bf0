"""The default model: an SVM with a share of Naive Bayes, tuned and calibrated on held-out training rows."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from linear_core.base.options import seed_of
from linear_core.base.records import record
from linear_core.datasets.copies import Copies
from linear_core.datasets.folds import N_FOLDS, HeldRows, held_out_rows
from linear_core.datasets.scaling import rescaled, without_unseen_columns
from linear_core.models.regularised import LinearSVM
from linear_core.runtime import memory
from linear_core.runtime.arrays import Floats, stride_for
from linear_core.runtime.progress import progress_bar
from linear_core.runtime.threads import unwatched
from linear_core.solvers.dual_cd import solve_dual
from linear_core.solvers.exact import solve_exactly
from linear_core.solvers.problem import Problem, Stopping
from linear_core.solvers.weights import Weights
from linear_core.text.class_statistics import add_naive_bayes
from linear_core.text.reweighting import Reweighting
from linear_core.text.tuning import MANY_OUTPUTS, candidate_costs, choose
from linear_core.validation.labels import Doubles, Labels
from linear_core.validation.matrices import CheckedRows

_ENOUGH_HELD_OUT = 1800  # rows, after which no more folds are trained
_LARGEST_FOLD = 10_000
_ENOUGH_LABELLED = 20_000  # the same for several labels a row, since each needs its own threshold
_TOLERANCE = 0.01  # of the objective: the rest changes hardly any answer
_WELL_CONDITIONED = 30  # C times a row's squared length, up to which dual descent needs few passes


@record
class Tuned:
    model: LinearSVM
    factors: Floats | None
    choices: dict[str, Any]


class Recipe:
    """`model` carries the options that are not tuned. `repeats` says how many texts each row stands for."""

    def __init__(
        self,
        model: LinearSVM,
        rows: CheckedRows,
        labels: Labels,
        weights: Doubles,
        copies: Copies,
        reweighting: Reweighting | None,
        repeats: Doubles | None = None,
    ) -> None:
        self._model, self._rows, self._labels, self._reweighting = model, rows, labels, reweighting
        # Rows that all come three times say no more than they would once.
        self._copies, self._count, self._given = copies, copies.usual_count(), weights
        mean = weights[weights > 0].mean() if weights.any() else 1.0
        self._weights = weights * (1 if repeats is None else repeats) / (mean * copies.usual_count(repeats))
        self._targets = labels.targets(self._weights, model.class_weight)
        self._values = np.empty_like(rows.data) if reweighting else None
        self._length = float(np.sqrt(rows.squared_norms.mean(dtype=np.float64))) or 1.0
        self._blends = not (labels.multilabel or rows.has_negative)

    def run(self) -> Tuned:
        labels, model = self._labels, self._model
        model._check_options()
        model._check_classes(model._batch(self._rows, labels, self._weights, unwatched))
        what = f"training {len(labels.classes):,} classes on {len(labels):,} texts"
        size = 4 * stride_for(labels.n_outputs) * (3 * len(labels) + self._rows.n_columns)
        memory.require(size, what, "use fewer classes, or train with fit_stream")
        costs, folds = candidate_costs(labels, self._length), self._held_out_folds()
        with progress_bar(model.progress, "tuning", len(folds) * len(costs), "fits") as advance:
            held, svm, bayes = self._cross_validate(folds, costs, advance)
        held_labels = labels.take(held)
        targets = held_labels.targets(
            np.concatenate([[], *(fold.weights for fold in folds)]), model.class_weight
        )
        choice = choose(held_labels, targets.costs, svm, bayes, self._reweighting is not None)

        rows, factors = self._reweighted(self._weights, final=True)
        model.set_params(C=choice.cost, tol=_TOLERANCE).fit(rows, labels, self._weights)
        if choice.multiplier:
            add_naive_bayes(model.weights_, choice.multiplier, rows, self._length, labels, self._weights)
        model.calibrate_on(choice.scores, targets)
        return Tuned(model, factors, choice.described())

    def _held_out_folds(self) -> list[HeldRows]:
        labels = self._labels
        enough = _ENOUGH_HELD_OUT // (4 if labels.n_outputs > MANY_OUTPUTS else 1)
        enough = _ENOUGH_LABELLED if labels.multilabel else enough
        counted, n_folds = (
            self._given * (self._targets.costs > 0),
            max(N_FOLDS, len(labels) // _LARGEST_FOLD),
        )
        return held_out_rows(
            labels, self._copies, counted, n_folds, enough, seed_of(self._model.random_state)
        )

    def _cross_validate(
        self, folds: list[HeldRows], costs: list[float], advance: Callable[[int], object]
    ) -> tuple[Any, dict[float, Floats], Floats]:
        """The held-out rows, their scores under the SVM at each C, and those under Naive Bayes."""
        model, n_outputs = self._model, self._labels.n_outputs
        empty = np.zeros((0, n_outputs), np.float32)
        svm: defaultdict[float, list[Floats]] = defaultdict(lambda: [empty])
        bayes = [empty]
        for fold in folds:
            held = fold.held
            rows, duals = self._reweighted(self._weights * ~held)[0], None
            for cost in costs:
                targets = dataclasses.replace(self._targets, costs=cost * self._targets.costs * ~held)
                scores, duals = self._solve(Problem(rows, targets), fold.scored, duals)
                svm[cost].append(scores)
                advance(1)
            bayes.append(np.zeros_like(scores))
            if self._blends:
                form = Weights.zeros(rows.n_columns, n_outputs)
                add_naive_bayes(form, 1, rows, self._length, self._labels, self._weights * ~held)
                bayes[-1] = form.scores(rows, model.n_jobs, fold.scored)
                del form
        order = np.concatenate([np.zeros(0, np.intp), *(fold.scored for fold in folds)])
        return order, {cost: np.concatenate(svm[cost]) for cost in costs}, np.concatenate(bayes)

    def _solve(self, problem: Problem, held: Any, duals: Floats | None) -> tuple[Floats, Floats | None]:
        """Roughly, since only the held-out scores are wanted."""
        model = self._model
        if problem.targets.costs.mean() * self._length**2 > _WELL_CONDITIONED:
            stopping = Stopping(_TOLERANCE, seed=seed_of(model.random_state))
            form = solve_exactly(problem, stopping, model.n_jobs, unwatched).form
            return form.scores(problem.rows, model.n_jobs, held), None
        stopping = Stopping(tol=0.05, max_passes=30, seed=seed_of(model.random_state), certify=False)
        solution = solve_dual(problem, stopping, duals, model.n_jobs)[0]
        assert solution.held_out_scores is not None
        return solution.held_out_scores[held], solution.duals

    def _reweighted(self, weights: Doubles, final: bool = False) -> tuple[CheckedRows, Floats | None]:
        """The rows as a model trained with these weights sees them, and the columns' factors."""
        rows, values = self._rows, self._values
        if self._reweighting is None or values is None:
            return rows if final else without_unseen_columns(rows, weights), None
        factors = self._reweighting.plain_factors
        if not self._labels.multilabel:
            values.fill(1)
            presence, counted = dataclasses.replace(rows, data=values), (weights > 0) / self._count
            factors = self._reweighting.factors(presence, self._labels, counted, final)
        return rescaled(rows, factors, values, self._model.n_jobs), factors
