"""Newton's method with the whole Hessian (IRLS), for narrow problems. Scales do not matter to it.

The intercept is the weight of a last column of ones. Weights are ordered by column, then class.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from fastmaxent.core.machine import require_memory
from fastmaxent.core.types import Floats
from fastmaxent.core.weights import entries
from fastmaxent.training import cholesky
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers.gram_lasso import lasso_step
from fastmaxent.training.solvers.newton_steps import newton_steps
from fastmaxent.training.solvers.protocol import Goal, Step

FEW_COLUMNS = 200
SAMPLE = 0.1  # of the rows
SAMPLED_WORK, SAMPLED_ROWS = 2e6, 150  # the least, for a step and a weight, that repay a sample


def step_work(problem: Problem, n_columns: int) -> float:
    """With a Hessian over that many of the columns."""
    width, size = problem.width, (n_columns + 1) * problem.width
    grams = problem.loss.hessian_work(problem.matrix)
    factorisations = 5 if problem.penalty.l1 else 1  # of part of the Hessian, but many
    return grams + factorisations * size**3 / 100 + 5 * size**2 + 3 * problem.matrix.work(width)


def working_set_size(n_held: int) -> int:
    """The most columns that a step under L1 moves, when that many have a weight."""
    return int(1.5 * n_held) + FEW_COLUMNS


def is_tall(problem: Problem) -> bool:
    """Whether it pays to start on a sample."""
    fewest = SAMPLED_ROWS * (problem.matrix.n_columns + 1) * problem.width
    return problem.matrix.n_rows > fewest and problem.loss.strata is not None


def solve(problem: Problem, start: Point, goal: Goal) -> Iterator[Step]:
    work = step_work(problem, problem.matrix.n_columns)
    if work > SAMPLED_WORK and is_tall(problem) and not entries(start.weights)[2].any():
        start = min(start, _fit_sample(problem, start, goal), key=lambda point: point.objective)
    selects = problem.penalty.l1 and not problem.matrix.is_dense and problem.shape[0] > FEW_COLUMNS
    direction = _direction_in_working_set if selects else _direction
    return newton_steps(problem, start, goal, lambda *state: (direction(*state), work))


def _fit_sample(problem: Problem, start: Point, goal: Goal) -> Point:
    """On tall data, a sample of the rows takes the first, rough steps as well as all of them."""
    strata, matrix = problem.loss.strata, problem.matrix
    assert strata is not None
    counts = np.bincount(strata) + 1e-9
    shares = np.minimum(SAMPLE * matrix.n_rows / len(counts) / counts, 1)  # rare classes go whole
    draws = np.random.default_rng(goal.random.getrandbits(64)).random(matrix.n_rows)
    rows = np.flatnonzero(draws < shares[strata])
    sample = problem.take(rows)
    costs = sample.loss.costs * (SAMPLE / shares[strata[rows]])
    sample = replace(sample, loss=replace(sample.loss, costs=costs))
    point = sample.point(start.weights, start.intercept, start.scores[rows])
    for step in islice(solve(sample, point, goal._replace(tol=0)), 8):
        point, earlier = step.point, point
        if point.objective > 0.95 * earlier.objective:
            break
    return problem.point(point.weights, point.intercept)


def _direction_in_working_set(problem: Problem, point: Point, gradient: Floats) -> Floats:
    """Under L1, only the columns that have a weight, and those that most want one, need move."""
    assert isinstance(point.weights, np.ndarray)
    urges = np.abs(gradient[:-1]).max(axis=1) / problem.penalty.l1
    urges[is_held := point.weights.any(axis=1)] = np.inf
    n_near = min(int(np.sum(urges > 0.8)), working_set_size(int(is_held.sum()))) or 1
    columns = np.sort(np.argpartition(-urges, n_near - 1)[:n_near])
    narrow = problem.select(columns)
    step, places = np.zeros_like(gradient), np.append(columns, -1)
    point = replace(point, weights=point.weights[columns])
    step[places] = _direction(narrow, point, gradient[places])
    return step


def _direction(problem: Problem, point: Point, gradient: Floats) -> Floats:
    assert isinstance(point.weights, np.ndarray)
    require_memory(32 * gradient.size**2, f"A Hessian of {gradient.size:,} weights")
    hessian, width = problem.loss.hessian(problem.matrix, point.residuals), problem.width
    n_weights = point.weights.size
    size = n_weights + width * problem.fit_intercept
    step = np.zeros(gradient.size)
    if problem.penalty.l1:
        step[:size] = lasso_step(
            hessian[:size, :size],
            gradient.ravel()[:size],
            point.weights,
            problem.penalty,
            point.objective,
        )
    else:
        bend, n_blocks = problem.penalty.bend(point.weights), len(gradient)
        gradient[:-1] += bend.gradient
        blocks = np.einsum("jkjl->jkl", hessian.reshape(n_blocks, width, n_blocks, width))
        np.einsum("jkk->jk", blocks)[:-1] += bend.diagonal
        if bend.u is not None and bend.v is not None:
            blocks[:-1] -= bend.u[:, :, None] * bend.v[:, None]
        if width > 1:
            # Adding one number to all of a column's classes changes no probability: stiffen that.
            shifting = blocks if problem.penalty.is_centred else blocks[-1:]
            shifting += np.einsum("jkk->j", shifting)[:, None, None] / width**2
        step[:size] = cholesky.solve(hessian[:size, :size], -gradient.ravel()[:size])
    return step.reshape(-1, width)
