"""Guesses a path's next point from the last few."""

from collections.abc import Sequence

import numpy as np

from fastmaxent.core.types import Floats
from fastmaxent.core.weights import as_array, entries, from_entries
from fastmaxent.training.cholesky import solve_intercept
from fastmaxent.training.problem import Point, Problem

NEWTON_STEPS, HALVINGS = 5, 4
SETTLED = 1e-5  # a step that gains this share of the objective leaves about its square


def along_line(problem: Problem, earlier: Point, last: Point, length: float) -> Point:
    """For L1: on from `last` by `length` times the last move. Weights stop at zero and bounds."""
    columns, classes, values = entries(last.weights)
    old_columns, old_classes, old_values = entries(earlier.weights)
    keys = columns * problem.width + classes, old_columns * problem.width + old_classes
    _, places, old_places = np.intersect1d(*keys, assume_unique=True, return_indices=True)
    ahead = (1 + length) * values
    ahead[places] -= length * old_values[old_places]
    ahead = problem.penalty.take(columns, classes).clipped(ahead * (ahead * values > 0))
    weights = from_entries(columns, classes, ahead, problem.shape)
    return problem.point(weights, last.intercept + length * (last.intercept - earlier.intercept))


def within_span(problem: Problem, origin: Point, points: Sequence[Point]) -> Point:
    """For L2: the best mixture of the points' weights, by Newton's method. `origin` has none.

    Scores mix as weights do, so the matrix is never read.
    """
    loss = problem.loss
    weights = [as_array(point.weights) for point in points]
    parts = np.array([p.scores - origin.scores - (p.intercept - origin.intercept) for p in points])
    gram = np.zeros((len(points), len(points)))
    for i, j in zip(*np.triu_indices(len(points)), strict=True):
        gram[i, j] = gram[j, i] = problem.penalty.l2 * np.vdot(weights[i], weights[j])

    shares, intercept = np.eye(len(points))[-1], points[-1].intercept
    scores, residuals = points[-1].scores, points[-1].residuals
    objective = points[-1].loss + gram[-1, -1] / 2
    for _ in range(NEWTON_STEPS):
        step, shift = _newton_step(problem, parts, gram, shares, residuals)
        for length in 0.5 ** np.arange(HALVINGS):
            trial = shares + length * step
            trial_scores = scores + length * (np.tensordot(step, parts, 1) + shift)
            value, trial_residuals = loss.evaluate(trial_scores)
            if (gain := objective - value - trial @ gram @ trial / 2) >= -1e-15 * objective:
                break
        else:
            break
        shares, intercept = trial, intercept + length * shift
        scores, residuals, objective = trial_scores, trial_residuals, objective - gain
        if gain < SETTLED * objective:
            break
    return problem.point(_mixture(weights, shares), intercept, scores)


def _newton_step(
    problem: Problem, parts: Floats, gram: Floats, shares: Floats, residuals: Floats
) -> tuple[Floats, Floats]:
    """That of the shares, and that of the intercept."""
    loss, flat = problem.loss, parts.reshape(len(parts), -1)
    bends = np.empty((len(parts) + 1, *residuals.shape))  # and last, the residuals
    for part, bend in zip(parts, bends, strict=False):
        loss.hessian_product(residuals, part, bend)
    bends[-1] = residuals
    totals = loss.costs @ bends
    bends *= loss.costs[:, None]
    system = flat @ bends.reshape(len(bends), -1).T + np.c_[gram, gram @ shares]
    follow = np.zeros(totals.T.shape)
    if problem.fit_intercept:  # its best step is linear in the shares' step
        follow = -solve_intercept(loss.intercept_hessian(residuals), totals.T)
        system += totals[:-1] @ follow
    scales = np.sqrt(np.abs(system.diagonal())) + 1e-150
    # The points are nearly parallel. Cutting the rank keeps the shares, and so rounding, small.
    hessian = system[:, :-1] / scales / scales[:, None]
    step = -np.linalg.lstsq(hessian, system[:, -1] / scales, 1e-11)[0] / scales
    return step, follow @ np.append(step, 1)


def _mixture(arrays: Sequence[Floats], shares: Floats) -> Floats:
    """By Horner's rule, which needs no array beside the result."""
    shares = np.where(np.abs(shares) > 1e-100, shares, 1e-100)
    total = arrays[0] * (shares[0] / shares[1] if len(shares) > 1 else shares[0])
    for array, share, following in zip(arrays[1:], shares[1:], [*shares[2:], 1], strict=False):
        total += array
        total *= share / following
    return total
