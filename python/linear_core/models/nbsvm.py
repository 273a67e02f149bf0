"""An SVM on features scaled by their Naive Bayes log-count ratio (Wang & Manning 2012)."""

import dataclasses
from collections.abc import Callable

import numpy as np

from linear_core.base.options import real_number, seed_of
from linear_core.estimator.base import State
from linear_core.models.base import Batch, Learned
from linear_core.models.counts import TRACE, Counts
from linear_core.models.new_classes import NewClasses
from linear_core.models.regularised import Regularised, report_of
from linear_core.runtime import memory
from linear_core.runtime.arrays import Floats, stored_array
from linear_core.runtime.threads import Advance, map_in_order, thread_count
from linear_core.solvers.problem import Loss, Problem, Solution
from linear_core.solvers.sgd import Stream
from linear_core.solvers.weights import FEWER_FEATURES, Weights
from linear_core.validation.labels import ClassWeight, Labels

_Outcome = tuple[Solution, State, str | None]  # with the stream's sums, and any shortfall
_LEAST_BETA = 0.01  # below which float32 weights say too little of their SVM to give it back


def log_count_ratio(pair: Counts, alpha: float) -> Floats:
    """log((p / ‖p‖₁) / (q / ‖q‖₁)), with p and q the smoothed counts of the second and the first class."""
    ratio = np.empty((pair.n_features, 1), np.float32)
    pair.write_log_odds(ratio, 0, np.ones(2), max(alpha, TRACE))
    return ratio[:, 0]


class NBSVM(Regularised):
    """With r the log-count ratio and w a squared-hinge SVM on r ∘ x, the weights are r ∘ ((1 - β) w̄ + β w).

    w̄ is the mean magnitude of w, and the bias is scaled by β too. Each class has its own r, against the rest.
    The paper gives it presence features. `objective_` is that of the SVMs.
    """

    nonnegative_input = True
    compares_outputs, handicap = False, 1.0
    penalty = l1_ratio = None
    alpha: float
    beta: float

    def __init__(
        self,
        alpha: float = 1.0,
        beta: float = 0.25,
        C: float = 1.0,
        *,
        solver: str = "auto",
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

    def _check_options(self) -> None:
        super()._check_options()
        real_number("alpha", self.alpha, 0, 1e30)
        real_number("beta", self.beta, 0, 1)

    def _loss(self, labels: Labels) -> Loss:
        return Loss.SQUARED_HINGE

    def _train(self, batch: Batch) -> Learned:
        def solve(problem: Problem, _: int, advance: Advance) -> _Outcome:
            solution, shortfall = self._solve(problem, advance, n_jobs=1)
            return solution, vars(Stream.after(problem)), shortfall

        learned, outcomes = self._each_output(batch, None, solve, keep_svms=self.beta < _LEAST_BETA)
        shortfall = next((shortfall for _, shortfall in outcomes if shortfall), None)
        report = report_of(*(solution for solution, _ in outcomes))
        return dataclasses.replace(learned, report=report, shortfall=shortfall)

    def _train_further(self, batch: Batch, before: Learned | None) -> Learned:
        n_features, labels = batch.rows.n_columns, batch.labels
        earlier = None if before is None else _svms(before, labels.multilabel)

        def step(problem: Problem, k: int, advance: Advance) -> _Outcome:
            stream = Stream(**before.progress["stream"]) if before else Stream()
            svm = Weights.zeros(n_features, 1)
            if earlier is not None:
                svm.coef[:, 0], svm.bias[0] = earlier.coef[:, k], earlier.bias[k]
            stream.learn(problem, svm, seed_of(self.random_state), advance)
            return Solution(svm, 0.0, False, 1), vars(stream), None

        return self._each_output(batch, before, step, keep_svms=True)[0]

    def _each_output(
        self,
        batch: Batch,
        before: Learned | None,
        improve: Callable[[Problem, int, Advance], _Outcome],
        keep_svms: bool,
    ) -> tuple[Learned, list[tuple[Solution, str | None]]]:
        """Let `improve` train each output's SVM on its own scaling of the rows, and interpolate.

        SVMs take as much room as the model. Unless they are kept, `_svms` works them out from it again.
        """
        whole, labels, beta = self._problem(batch), batch.labels, float(self.beta)
        rows, threads = whole.rows, thread_count(self.n_jobs)
        memory.require(4 * len(rows.data) * min(threads, labels.n_outputs), "scaling X", FEWER_FEATURES)
        counts = Counts.of(batch, before)
        pair = counts.against_rest(labels.multilabel)
        form, means = Weights.zeros(rows.n_columns, labels.n_outputs), np.zeros(labels.n_outputs)
        svms = Weights.zeros(rows.n_columns, labels.n_outputs) if keep_svms else None

        def train(k: int) -> _Outcome:
            ratio = np.zeros(rows.n_columns, np.float32)
            if len(counts.rows) > 1:
                ratio = log_count_ratio(pair(k), self.alpha)
            problem = dataclasses.replace(whole, rows=rows.scaled(ratio), targets=whole.targets.column(k))
            solution, stream, shortfall = improve(problem, k, batch.advance)
            weights, bias = solution.form.coef[:, 0], solution.form.bias[0]
            if svms is not None:
                svms.coef[:, k], svms.bias[k] = weights, bias
            means[k] = mean = np.abs(weights).mean()
            form.coef[:, k], form.bias[k] = ratio * ((1 - beta) * mean + beta * weights), beta * bias
            return (
                dataclasses.replace(solution, form=form, duals=None, held_out_scores=None),
                stream,
                shortfall,
            )

        outcomes = list(map_in_order(train, range(labels.n_outputs), threads))
        streams = [stream for _, stream, _ in outcomes]
        mean_stream = {name: float(np.mean([stream[name] for stream in streams])) for name in streams[0]}
        kept = {"alpha": float(self.alpha), "beta": beta, "means": means} if svms is None else svms
        return Learned(form, _progress(counts, kept, mean_stream)), [(s, why) for s, _, why in outcomes]

    def _with_classes(self, before: Learned, new: NewClasses) -> Learned:
        labels = new.labels
        counts = Counts.kept_in(before.progress, before.form.n_features).with_classes(new.positions, labels)
        # Each SVM has its own scaling of the columns, so their mean would mean nothing.
        unblended = dataclasses.replace(new, handicap=new.handicap / max(self.beta, _LEAST_BETA))
        svms = unblended.weights(_svms(before, labels.multilabel), from_mean=False)
        if len(new.positions) == 2 and not labels.multilabel:
            # The first class's ratio is the negative of the second's, which already turns its scores round.
            svms.coef[:, new.positions[0]] *= -1
        return Learned(before.form, _progress(counts, svms, before.progress["stream"]))

    def _widened_progress(self, n_features: int) -> State:
        progress = self._progress_state
        svms = _svms(Learned(self._uncalibrated_form(), progress), self.multilabel_).widened(n_features)
        return _progress(Counts.kept_in(progress, n_features), svms, progress["stream"])

    def _checked_progress(self, progress: State) -> State:
        counts = Counts.restored(progress, len(self.classes_) + self.multilabel_, self.weights_.n_features)
        stream = super()._checked_progress(progress["stream"])
        if "blend" not in progress:
            svms = self.weights_.restored_twin(progress["svm_weights"], progress["svm_bias"])
            return _progress(counts, svms, stream)
        if len(counts.rows) < 2:
            raise ValueError("its weights blend the counts of one class")
        saved, shape = progress["blend"], (self.weights_.n_outputs,)
        blend = {
            "alpha": real_number("alpha", saved["alpha"], 0, 1e30),
            "beta": real_number("beta", saved["beta"], _LEAST_BETA, 1),
            "means": stored_array("means", saved["means"], np.float64, shape, (0, 1e30)),
        }
        return _progress(counts, blend, stream)


def _progress(counts: Counts, svms: Weights | State, stream: State) -> State:
    """`svms` are the SVMs themselves, or how they were blended into the model's weights."""
    if isinstance(svms, Weights):
        return counts.to_keep() | {"svm_weights": svms.coef, "svm_bias": svms.bias, "stream": stream}
    return counts.to_keep() | {"blend": svms, "stream": stream}


def _svms(learned: Learned, multilabel: bool) -> Weights:
    form, progress = learned.form, learned.progress
    counts = Counts.kept_in(progress, form.n_features)
    if "blend" not in progress:
        return Weights(progress["svm_weights"], progress["svm_bias"], form.n_outputs)
    alpha, beta, means = (progress["blend"][name] for name in ("alpha", "beta", "means"))
    svms, pair = Weights.zeros(form.n_features, form.n_outputs), counts.against_rest(multilabel)
    for k in range(form.n_outputs):
        ratio = log_count_ratio(pair(k), alpha)
        # A feature whose ratio is 0 was never shown to the SVM, so its weight there is 0.
        shown = ratio != 0
        svms.coef[shown, k] = (form.coef[shown, k] / ratio[shown] - (1 - beta) * means[k]) / beta
    svms.bias[:] = form.bias / beta
    return svms
