"""The path routine, on problems large enough for its guesses and its screen."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastmaxent.core.checks import checked_matrix
from fastmaxent.model import layout
from fastmaxent.training.driver import Status
from fastmaxent.training.losses.band import BandLoss
from fastmaxent.training.losses.log import LogLoss
from fastmaxent.training.parameters import Parameters
from fastmaxent.training.paths import screening
from fastmaxent.training.paths.grid import grid_for
from fastmaxent.training.paths.merging import merged
from fastmaxent.training.paths.path import path
from fastmaxent.training.preparation import Task, prepare
from fastmaxent.training.reduction import solve
from tests import data, reference

LOSSES = {
    "log": lambda y, costs: LogLoss(y, costs, int(y.max()) + 1),
    "hinge": lambda y, costs: BandLoss.hinge(y, costs, squared=False),
    "squared_hinge": lambda y, costs: BandLoss.hinge(y, costs, squared=True),
    "regression": lambda y, costs: BandLoss.around(y + costs, 0.1, costs, squared=True),
}


def stated(X, y, loss="log", **parameters):
    costs = np.random.default_rng(0).uniform(0.5, 2, len(y))
    options = Parameters(**parameters).options(0)
    return checked_matrix(X, 1), LOSSES[loss](y.astype(np.int32), costs), options


def assert_path_is_optimal(checked, loss, options, Cs, offsets=None):
    """Against cold fits, and with the objective measured anew from the weights."""
    prepared = prepare(checked, loss, options, offsets=offsets)
    solutions = list(path(prepared, Cs, options))
    for C, solution in list(zip(Cs, solutions, strict=True))[2::3]:
        tight = replace(options, C=C, tol=1e-6)
        optimum = solve(checked, [lambda: Task(loss, offsets=offsets)], tight).history[-1].objective
        here = prepared.at(C, options.l1_ratio)
        objective, last = here.unit * here.start(solution).objective, solution.history[-1]
        assert objective == pytest.approx(last.objective, rel=1e-9)
        assert objective <= optimum * (1 + last.gap + 1e-12)
    assert all(s.status is Status.CONVERGED and s.history[-1].gap <= 1e-4 for s in solutions)
    return solutions


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize(("n_classes", "fit_intercept"), [(2, True), (2, False), (4, True)])
def test_every_point_is_certified(n_classes, fit_intercept, l1_ratio):
    problem = stated(
        *data.text(500, 3000, n_classes), C=20, l1_ratio=l1_ratio, fit_intercept=fit_intercept
    )
    assert_path_is_optimal(*problem, np.geomspace(0.02, 20, 12))


@pytest.mark.parametrize(
    ("loss", "l1_ratio"),
    [("hinge", 0), ("squared_hinge", 0), ("squared_hinge", 1), ("regression", 0)],
)
def test_other_losses(loss, l1_ratio):
    problem = stated(*data.text(500, 3000), loss, C=4, l1_ratio=l1_ratio)
    assert_path_is_optimal(*problem, 2.0 ** np.arange(-9, 3))


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_offsets_and_standardized_dense_columns_with_a_timestamp(l1_ratio):
    X, y = data.table(150, 600)
    X[:, 0] = 1.7e9 + 1000 * (y + X[:, 0])
    offsets = np.random.default_rng(1).standard_normal((150, 1))
    problem = stated(X, y, C=1, l1_ratio=l1_ratio, standardize=True)
    assert_path_is_optimal(*problem, np.geomspace(0.01, 1, 9), offsets)


def test_many_points_under_l2_need_no_solver():
    solutions = assert_path_is_optimal(*stated(*data.text(), C=8), 2.0 ** np.arange(-12, 4))
    assert sum(s.history[-1].solver == "extrapolation" for s in solutions) >= 4


def test_a_long_path_by_newtons_method_keeps_its_scores_true():
    X, y = data.table(3000, 60)
    Cs = np.geomspace(1e-8, 100, 60)
    checked, loss, options = stated(X, y, C=100, solver="newton", tol=1e-9)
    for C, solution in zip(Cs, path(prepare(checked, loss, options), Cs, options), strict=True):
        objective = reference.Objective(X, y, loss.costs, C)
        measured = objective(np.r_[solution.weights, solution.intercept[None]])
        assert measured == pytest.approx(solution.history[-1].objective, rel=1e-10)


def test_the_final_check_catches_what_the_screen_missed(monkeypatch):
    problem, Cs = stated(*data.text(500, 3000), C=10, l1_ratio=1), np.geomspace(0.1, 10, 6)
    monkeypatch.setattr(screening, "LIKELY", 3)
    assert_path_is_optimal(*problem, Cs)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0.3, 1])
def test_the_grid_starts_where_the_first_weight_enters(n_classes, l1_ratio):
    X, y = data.table(n_classes=n_classes)
    checked, loss, options = stated(X, y, l1_ratio=l1_ratio)
    prepared = prepare(checked, loss, options)
    first = grid_for(prepared, 10, [l1_ratio]).Cs[0]
    below, above = path(prepared, [0.999 * first, 1.001 * first], options)
    assert not layout.stored(below.weights).any()
    assert np.count_nonzero(layout.stored(above.weights)) == 1


@pytest.mark.parametrize(("l1_ratio", "power"), [(0, 2), (1, 1)])
def test_the_grid_follows_the_scale_of_the_columns(l1_ratio, power):
    X, y = data.table()
    plain, large = (grid_for(prepare(*stated(s * X, y)), None, [l1_ratio]).Cs for s in (1, 100))
    assert_allclose(large * 100**power, plain)


@pytest.mark.parametrize("form", [lambda X: X, lambda X: X.sign(), lambda X: X.toarray()])
def test_selecting_columns_from_a_view_of_rows(form):
    X = form(data.text(40, 200)[0])
    rows, chosen = np.array([30, 2, 2, 17]), np.array([0, 3, 4, 50, 199])
    copy = checked_matrix(X, 1).matrix.take(rows).select(chosen, n_spare=1)
    expected = np.c_[reference.dense(X)[rows][:, chosen], np.zeros(4)]
    assert_array_equal(copy.scores(np.eye(6), np.zeros(6)), expected)


@pytest.mark.parametrize("form", ["plain", "ones", "stored zeros", "no lone column"])
def test_merging_keeps_scores_and_penalty(form):
    X, rows = data.text(60, 3000)[0], np.arange(50)[::-1]
    if form == "ones":
        X = X.sign()
    elif form == "stored zeros":
        X.data[np.arange(X.nnz) % 7 > 0] = 0
    elif form == "no lone column":
        rows = rows.repeat(2)
    merging = merged(checked_matrix(X, 1).matrix.take(rows))
    rng = np.random.default_rng(0)
    columns = merging.matrix.scores(np.eye(size := merging.matrix.n_columns), np.zeros(size))
    weights = columns.T @ rng.standard_normal((len(rows), 3))  # as those of any optimum are
    whole = merging.expanded(weights)
    assert size < 1000
    assert_allclose(X[rows] @ whole, columns @ weights, atol=1e-10)
    assert np.linalg.norm(whole) == pytest.approx(np.linalg.norm(weights))
