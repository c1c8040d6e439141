"""Predicts each row from the folds that lack it, for a run of Cs.

Each problem of each fold walks its whole path in its turn, and leaves only its votes. So memory
follows the threads, and not the folds times the classes.
"""

import sys
import threading
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from fastmaxent.core.blas import single_threaded_blas
from fastmaxent.core.machine import require_memory
from fastmaxent.core.threads import Jobs
from fastmaxent.core.types import Floats, Integers
from fastmaxent.liblinear.statement import Statement
from fastmaxent.liblinear.targets import Targets
from fastmaxent.model import layout
from fastmaxent.training import one_class
from fastmaxent.training.design import design_of
from fastmaxent.training.driver import Status
from fastmaxent.training.options import Progress
from fastmaxent.training.paths.path import path
from fastmaxent.training.preparation import Solution, prepare_task
from fastmaxent.training.progress import reporter


class Folds:
    """Rows are dealt to the folds in a seeded order, with no regard to their classes."""

    def __init__(self, statement: Statement, n_folds: int) -> None:
        self.statement, self.n_folds = statement, n_folds
        n_rows = len(statement.targets.y)
        draws = np.frombuffer(Random(0).randbytes(8 * n_rows), "<u8")
        self.fold_of = draws.argsort() % n_folds
        self.shortfalls: list[float] = []  # the gap of each solve that did not converge

    def predictions(self, Cs: Sequence[float], p: float) -> Floats:
        """For each C, which must rise, a prediction for every row."""
        statement, y = self.statement, self.statement.targets.y
        if statement.param.solver.kind == "one-class":
            return self._inliers()[None]
        n_tasks, votes = len(statement.targets.tasks(p)), _Votes(len(Cs), len(y))
        jobs, n_jobs = Jobs(statement.options.n_threads), self.n_folds * n_tasks
        options = replace(statement.options, C=Cs[-1], n_threads=max(1, jobs.n_threads // n_jobs))
        design = design_of(statement.checked, options, 1, np.ones(len(y)))

        def walk(job: int) -> None:
            fold, k = divmod(job, n_tasks)
            kept, held = self._rows(fold)
            targets = Targets(y[kept], statement.param)
            for make in targets.tasks(p)[k : k + 1]:  # a fold may lack some classes
                task = make()
                task = task._replace(rows=kept if task.rows is None else kept[task.rows])
                prepared = prepare_task(design, task, options)
                for step, solution in enumerate(path(prepared, Cs, options, report)):
                    if jobs.has_failed:
                        return
                    votes.cast(step, held, *_vote(targets, k, self._scores(solution, held)))

        def report(progress: Progress) -> bool:
            with votes.lock:
                show(progress)
            return jobs.has_failed

        is_watched = len(Cs) > 1 and not statement.param.quiet and sys.stderr.isatty()
        bar = reporter(replace(options, verbose=is_watched), n_jobs * len(Cs))
        with single_threaded_blas(), bar as show:
            jobs.map(walk, n_jobs)
        return votes.predictions

    def _inliers(self) -> Floats:
        statement, predictions = self.statement, np.empty(len(self.fold_of))
        checked = statement.checked
        for kept, held in map(self._rows, range(self.n_folds)):
            matrix, lengths = checked.matrix.take(kept), checked.squared_lengths[kept]
            own = replace(checked, matrix=matrix, squared_lengths=lengths)
            solution = one_class.solve(own, statement.param.nu, statement.options)
            predictions[held] = np.where(self._scores(solution, held)[:, 0] > 0, 1, -1)
        return predictions

    def _rows(self, fold: int) -> tuple[Integers, Integers]:
        return np.flatnonzero(self.fold_of != fold), np.flatnonzero(self.fold_of == fold)

    def _scores(self, solution: Solution, rows: Integers) -> Floats:
        if solution.status is not Status.CONVERGED:
            self.shortfalls.append(solution.history[-1].gap)
        weights = layout.expanded(solution.weights, solution.column_map)
        return self.statement.checked.matrix.take(rows).scores(weights, solution.intercept)


def _vote(targets: Targets, k: int, scores: Floats) -> tuple[Floats, Floats]:
    """What task k predicts for each row, and how strongly."""
    labels, first = targets.labels, scores[:, 0]
    if labels is None:
        return first, first
    if len(labels) == 2:
        return np.where(first > 0, float(labels[0]), float(labels[1])), first
    return labels[k + scores.argmax(axis=1)].astype(np.float64), scores.max(axis=1)


class _Votes:
    """The strongest wins. A tie goes to the lower label, whichever thread comes first."""

    def __init__(self, n_steps: int, n_rows: int) -> None:
        require_memory(16 * n_steps * n_rows, f"Scoring {n_rows:,} rows at {n_steps} values of C")
        self.predictions = np.zeros((n_steps, n_rows))
        self.strengths, self.lock = np.full((n_steps, n_rows), -np.inf), threading.Lock()

    def cast(self, step: int, rows: Integers, predictions: Floats, strengths: Floats) -> None:
        with self.lock:
            leaders, best = self.predictions[step, rows], self.strengths[step, rows]
            wins = (strengths > best) | ((strengths == best) & (predictions < leaders))
            self.predictions[step, rows] = np.where(wins, predictions, leaders)
            self.strengths[step, rows] = np.maximum(strengths, best)
