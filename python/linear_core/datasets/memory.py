"""Data in memory: one block, which has folds, exact solvers and warm starts."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from linear_core.base.records import record
from linear_core.datasets.base import Dataset, Split
from linear_core.datasets.blocks import Block, Blocks, Item, Result
from linear_core.datasets.copies import Copies, Fingerprints
from linear_core.datasets.folds import held_out_rows
from linear_core.runtime import memory
from linear_core.runtime.arrays import Floats, stride_for
from linear_core.solvers.problem import Problem, Stopping
from linear_core.solvers.settings import ADVICE, Learned, SolverSettings, report_of
from linear_core.solvers.sgd import SGDState, solve_sgd
from linear_core.validation.labels import ClassWeight, Doubles

_EPOCHS = {"auto": 10_000, "sgd": 200}
_WELL_CONDITIONED = 30  # C times a row's squared length, up to which dual descent needs few passes


class OneBlock(Blocks[Item]):
    thread_safe = True

    def __init__(self, item: Item) -> None:
        self._item = item

    def mapped(self, function: Callable[[Item], Result]) -> "OneBlock[Result]":
        return OneBlock(function(self._item))

    def gathered(self) -> list[Item]:
        return [self._item]

    def solve(self: "OneBlock[Problem]", settings: SolverSettings) -> Learned:
        problem, epochs = self._item, settings.max_epochs or _EPOCHS[settings.solver]
        if settings.solver == "sgd":
            return solve_sgd([problem], epochs, settings, "for solver='sgd'", "use solver='auto'")
        from linear_core.solvers.exact import solve_exactly  # slow to import, and only for training

        stopping = Stopping(settings.tol or Stopping.tol, epochs, settings.seed)
        solution = solve_exactly(problem, stopping, settings.n_jobs, settings.advance)
        report = report_of(solution.converged, solution.passes, solution.objective)
        shortfall = None if solution.converged else f"did not converge in {solution.passes} epochs: {ADVICE}"
        return Learned(solution.weights, SGDState.after(problem).state(), report, shortfall)


@record
class MemoryDataset(Dataset):
    """`repeats` says how many exact copies were merged into each row, and so into its weight."""

    rough_tolerance = 0.01  # a duality gap overstates the distance to the optimum

    seed: int
    copies: Callable[[], Copies]
    repeats: Doubles | float

    @classmethod
    def of(
        cls,
        block: Block,
        seed: int = 0,
        prints: Callable[[], Fingerprints] | None = None,
        repeats: Doubles | float = 1.0,
    ) -> "MemoryDataset":
        """`prints` gives the fingerprints of the texts that the rows were made of, if a split needs them."""

        @functools.cache
        def copies() -> Copies:
            return Copies.among(prints() if prints else Fingerprints.of(block.rows), block.labels)

        shape = block.rows.n_rows, block.rows.n_columns
        return cls(OneBlock(block), block.labels, block.weights, *shape, seed, copies, repeats)

    def splits(self, n_folds: int, enough: float, class_weight: ClassWeight) -> list[Split]:
        (block,), labels = self.blocks, self.labels
        weights = self.weights / self.repeats * (labels.targets(self.weights, class_weight).costs > 0)
        splits = []
        for fold in held_out_rows(labels, self.copies(), weights, n_folds, enough, self.seed):
            training = replace(block, weights=block.weights * ~fold.held, scored=fold.scored)
            splits.append(
                Split(replace(self, blocks=OneBlock(training)), labels.take(fold.scored), fold.weights)
            )
        return splits

    def usual_copies(self) -> float:
        return self.copies().usual_count()

    def usual_weight(self) -> float:
        return float((self.weights / self.repeats)[self.weights > 0].mean())

    def held_out_path(
        self, problems: Sequence[Callable[[Block], Problem]], settings: SolverSettings
    ) -> Iterator[Floats]:
        """Each problem starts from the duals of the last."""
        from linear_core.solvers.dual_cd import solve_dual

        what = f"training {len(self.labels.classes):,} classes on {self.n_rows:,} texts"
        size = 4 * stride_for(self.labels.n_outputs) * (3 * self.n_rows + self.n_features)
        memory.require(size, what, "use fewer classes, or train with fit_stream")
        (block,), duals = self.blocks, None
        for problem_of in problems:
            problem = problem_of(block)
            if (
                problem.targets.costs.mean() * block.rows.squared_norms.mean(dtype=np.float64)
                > _WELL_CONDITIONED
            ):
                yield from super().held_out_path(
                    [problem_of], replace(settings, max_epochs=Stopping.max_passes)
                )
                continue
            stopping = Stopping(tol=0.05, max_passes=30, seed=settings.seed, exact_gap=False)
            solution = solve_dual(problem, stopping, duals, settings.n_jobs)[0]
            assert solution.held_out_scores is not None
            scores, duals = solution.held_out_scores[block.scored], solution.duals
            del solution  # its weights would lie beside those of the next
            yield scores
