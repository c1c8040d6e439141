"""Factors, bounds, groups, powers, limits and offsets, against a SciPy oracle."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import fastmaxent as fm
from tests.data import table, text
from tests.penalised import Penalised, choice_loss, class_loss

N_ROWS, N_COLUMNS = 300, 45  # too large to be solved to full precision whatever `tol` says
FACTORS = np.resize([0, 0.3, 1, 4, 1, 2, 1], N_COLUMNS)
BOX = np.resize([-0.1, 0, -np.inf, -1], N_COLUMNS), np.resize([np.inf, 0.2, 0], N_COLUMNS)
PENALTIES = {
    "ridge factors": {"penalty_factor": FACTORS},
    "lasso factors": {"penalty_factor": FACTORS, "l1_ratio": 1},
    "non-negative": {"bounds": (0, None), "fit_intercept": False},
    "boxed net": {"bounds": BOX, "penalty_factor": FACTORS, "l1_ratio": 0.5},
    "bounds alone": {"bounds": (-0.2, 0.1), "C": np.inf},
    "group lasso": {"grouped": True, "l1_ratio": 1, "penalty_factor": FACTORS},
    "positive groups": {"grouped": True, "l1_ratio": 0.7, "bounds": (0, None)},
    "power 1.5": {"p_norm": 1.5, "penalty_factor": FACTORS},
    "boxed power 3": {"p_norm": 3, "bounds": BOX},
    "grouped power": {"p_norm": 1.5, "grouped": True},
}
FORMS = "dense", "sparse", "standardized", "mostly empty"


def oracle_for(X, y, weights=None, **parameters):
    loss = class_loss(y, np.ones(len(y)) if weights is None else weights)
    return Penalised(X, loss, y.max() + (y.max() > 1), **parameters)


def spread(values, filler):
    """With 99 more columns after each."""
    if not np.ndim(values):
        return values
    wide = np.full((*np.shape(values), 100), filler, float)
    wide[..., 0] = values
    return wide.reshape(*np.shape(values)[:-1], -1)


def assert_certified(objective, gap, value, optimum, tol):
    assert objective == pytest.approx(value, rel=1e-10)
    assert -1e-7 < value / optimum - 1 <= gap + 1e-12
    assert gap <= tol


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", PENALTIES)
def test_the_gap_bounds_the_error_of_every_solver(name, n_classes):
    case = list(PENALTIES).index(name) + n_classes
    parameters, form = {"C": 0.3} | PENALTIES[name], FORMS[case % 4]
    X, y = table(N_ROWS, N_COLUMNS, n_classes, density=0.4, seed=case)
    rng, units = np.random.default_rng(case), 1
    weights = rng.integers(4, size=N_ROWS) if case % 3 else np.ones(N_ROWS)
    offset = rng.normal(size=(N_ROWS, 1 if n_classes == 2 else 3))
    if form == "standardized":
        X = X * rng.choice([0.3, 5], N_COLUMNS) + 1
        units = np.sqrt(np.cov(X.T, aweights=weights, bias=True).diagonal())
    oracle = oracle_for(X, y, weights, offset=offset, units=units, **parameters)
    optimum, step = oracle.optimum(), 100 if form == "mostly empty" else 1
    if step > 1:
        lower, upper = parameters.get("bounds", (None, None))
        X, parameters["bounds"] = spread(X, 0), (spread(lower, -1), spread(upper, 1))
        parameters["penalty_factor"] = spread(parameters.get("penalty_factor"), 0)
    X = sp.csr_array(X) if form in ("sparse", "mostly empty") else X

    descends = not ("p_norm" in parameters or "grouped" in parameters or name == "bounds alone")
    for solver in ["auto", "newton", "newton-cg"] + ["cd"] * descends:
        for tol in (3e-2, 1e-8):
            settings = {"solver": solver, "tol": tol, "standardize": form == "standardized"}
            clf = fm.LogisticRegression(**parameters, **settings)
            clf.fit(X, y, weights, offset.squeeze())
            value = oracle(clf.coef_.T[::step], clf.intercept_)
            gap = tol if name == "bounds alone" else clf.gap_  # which is then an estimate
            assert_certified(clf.objective_, gap, value, optimum, tol)
            assert np.count_nonzero(clf.coef_) == np.count_nonzero(clf.coef_[:, ::step])


@pytest.mark.parametrize("name", ["lasso factors", "boxed net", "power 1.5"])
def test_each_class_against_the_rest(name):
    X, y = table(N_ROWS, N_COLUMNS, 3)
    clf = fm.LogisticRegression(multiclass="ovr", **PENALTIES[name]).fit(X, y)
    oracles = [oracle_for(X, 1 * (y == k), **PENALTIES[name]) for k in range(3)]
    value = sum(own(clf.coef_[[k]].T, clf.intercept_[k]) for k, own in enumerate(oracles))
    assert_certified(clf.objective_, clf.gap_, value, sum(o.optimum() for o in oracles), 1e-4)


@pytest.mark.parametrize("name", ["lasso factors", "boxed power 3", "boxed net", "power 1.5"])
def test_candidates(name):
    X, chosen = table(4 * 150, N_COLUMNS)[0], np.random.default_rng(0).integers(4, size=150)
    oracle = Penalised(X, choice_loss(chosen, 4), 1, fit_intercept=False, **PENALTIES[name])
    optimum = oracle.optimum()
    data = sp.csr_array(X), np.eye(4)[chosen].ravel(), np.arange(600) // 4
    for solver, tol in [("auto", 1e-2), ("newton", 1e-8), ("newton-cg", 1e-8)]:
        clf = fm.ConditionalMaxent(solver=solver, tol=tol, **PENALTIES[name]).fit(*data)
        assert_certified(clf.objective_, clf.gap_, oracle.of(clf.model_), optimum, tol)


@pytest.mark.parametrize(("n_classes", "seed"), [(3, 2), (3, 4), (4, 5)])
def test_a_faint_lasso_still_settles_what_a_softmax_leaves_open(n_classes, seed):
    factors = np.random.default_rng(seed).choice([0, 0.01, 1, 1], 5)
    clf = fm.LogisticRegression(1e6, l1_ratio=1, penalty_factor=factors, max_iter=20)
    clf.fit(*table(200, 5, n_classes, seed=seed))
    assert clf.gap_ < 1e-10
    signs = np.sign(clf.coef_[:, factors > 0])
    assert (np.abs(signs.sum(axis=0)) <= (signs == 0).sum(axis=0)).all()  # 0 is a median


def test_a_group_leaves_every_class_together():
    clf = fm.LogisticRegression(0.1, l1_ratio=1, grouped=True).fit(*table(N_ROWS, N_COLUMNS, 4))
    assert set(np.count_nonzero(clf.coef_, axis=0)) == {0, 4}


def test_a_power_below_one_ends_at_a_stationary_point_below_the_lasso():
    X, y = table(200, 30)
    oracle = oracle_for(X, y, p_norm=0.5)
    clf = fm.LogisticRegression(p_norm=0.5, tol=1e-12).fit(X, y)
    lasso = fm.LogisticRegression(l1_ratio=1).fit(X, y)
    assert clf.objective_ == pytest.approx(oracle.of(clf.model_))
    assert clf.objective_ < oracle.of(lasso.model_)
    assert clf.gap_ == np.inf
    held = np.flatnonzero(w := clf.coef_[0])
    assert 0 < len(held) < np.count_nonzero(lasso.coef_)
    pulls = X[:, held].T @ (y - clf.predict_proba(X)[:, 1])
    assert_allclose(pulls, 0.5 * np.sign(w[held]) / np.sqrt(np.abs(w[held])), rtol=1e-3)


@pytest.mark.parametrize(("n_classes", "C"), [(2, 1), (2, np.inf), (3, 1)])
def test_a_limit_finds_the_best_subset_of_an_easy_problem(n_classes, C):
    X, y = table(150, 6, n_classes)
    clf = fm.LogisticRegression(C, max_nonzero=2, grouped=True).fit(X, y)
    best = min(oracle_for(X[:, pair], y, C=C).optimum() for pair in combinations(range(6), 2))
    assert clf.coef_.any(axis=0).sum() == 2
    assert clf.objective_ == pytest.approx(oracle_for(X, y, C=C).of(clf.model_))
    assert clf.objective_ == pytest.approx(best)


@pytest.mark.filterwarnings("error")
def test_a_dropped_trial_that_separates_is_no_cause_for_a_warning():
    X, y = table(30, 25, density=1, seed=6)
    clf = fm.LogisticRegression(np.inf, max_nonzero=3).fit(X, y)
    kept = X[:, clf.coef_[0] != 0]
    assert clf.objective_ == pytest.approx(oracle_for(kept, y, C=np.inf).optimum())


def test_a_limit_counts_weights_and_keeps_bounds():
    clf = fm.LogisticRegression(max_nonzero=7, bounds=(0, 0.5)).fit(*table(200, 12, 3))
    assert np.count_nonzero(clf.coef_) == 7
    assert clf.coef_.min() == 0 < clf.coef_.max() <= 0.5


@pytest.mark.parametrize("form", ["frame", "dicts", "series", "numbers"])
def test_columns_can_be_named(form):
    X, y = table(100, 3, density=1)
    plain = fm.LogisticRegression(0.1, penalty_factor=[1, 0, 5], bounds=([-np.inf, -np.inf, 0], 1))
    frame, (b, c) = pd.DataFrame(X, columns=list("abc")), (1, 2) if form == "numbers" else "bc"
    factors = (pd.Series if form == "series" else dict)({c: 5, b: 0})
    data = frame.to_dict("records") if form == "dicts" else frame
    named = fm.LogisticRegression(0.1, penalty_factor=factors, bounds=({c: 0}, 1)).fit(data, y)
    assert_allclose(named.predict_proba(data), plain.fit(X, y).predict_proba(X), atol=1e-6)
    summary = named.summary(data, y)
    assert summary.log_likelihood == pytest.approx(plain.summary(X, y).log_likelihood)


@pytest.mark.parametrize("limit", [{"bounds": (0, None)}, {"max_nonzero": 2}])
def test_a_summary_withholds_errors_under_a_limit(limit):
    X, y = table()
    choices = X, y, np.arange(len(y)) // 4
    for kind, data in [(fm.LogisticRegression, (X, y)), (fm.ConditionalMaxent, choices)]:
        summary = kind(np.inf, **limit).fit(*data).summary(*data)
        assert summary.covariance is None
        assert "bounds or max_nonzero" in summary.notes[0]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"penalty_factor": [1, 1]}, r"3 columns, but penalty_factor has shape \(2,\)"),
        ({"penalty_factor": [1, -1, 1]}, "not -1.0 for column 1"),
        ({"penalty_factor": [1, 1, np.nan]}, "not nan for column 2"),
        ({"penalty_factor": "high"}, "penalty_factor must hold numbers"),
        ({"penalty_factor": {"age": 0}}, "'age', which is no column"),
        ({"penalty_factor": {3: 0}}, "3, which is no column"),
        ({"penalty_factor": {0: [1, 2]}}, "one number for each"),
        ({"bounds": 0}, "a pair"),
        ({"bounds": (1, 2)}, "lower bound must be from -inf to 0"),
        ({"bounds": (None, {1: -1})}, "upper bound .* column 1"),
        ({"bounds": (-1, 1), "grouped": True, "l1_ratio": 1}, "0 or None"),
        ({"grouped": True, "multiclass": "ovr"}, "'softmax' with grouped"),
        ({"p_norm": 0}, "p_norm must"),
        ({"p_norm": 1.5, "l1_ratio": 1}, "0 with p_norm"),
        ({"p_norm": 1.5, "solver": "cd"}, "cannot handle"),
        ({"bounds": (0, None), "solver": "dual"}, "cannot handle"),
        ({"max_nonzero": 1.5}, "positive integer"),
    ],
)
def test_bad_settings_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        fm.LogisticRegression(**parameters).fit(*table(40, 3, 3))


@pytest.mark.parametrize(
    ("n_classes", "shape"),
    [(2, {}), (2, {"bounds": (-0.5, 2)}), (3, {"grouped": True}), (3, {"bounds": (0, None)})],
)
def test_a_screened_path_starts_from_the_free_columns_and_is_certified(n_classes, shape):
    X, y = text(400, 1500, n_classes, words=10)
    factors = np.append([0, 0, 0], np.resize([0.5, 1, 2], 1497))
    parameters = {"l1_ratio": 1, "penalty_factor": factors} | shape
    first = fm.regularization_path(X, y, 1, **parameters).Cs[0]
    path = fm.regularization_path(X, y, first * np.array([0.99, 1.05, 1.5, 2, 3]), **parameters)
    assert [model.coef[:, 3:].any() for model in path.models[:2]] == [False, True]
    assert len(path.models[2].column_map.kept) < 300
    for C, model, objective, gap in zip(
        path.Cs, path.models, path.objectives, path.gaps, strict=True
    ):
        optimum = fm.LogisticRegression(C, tol=1e-9, **parameters).fit(X, y).objective_
        value = oracle_for(X, y, C=C, **parameters).of(model)
        assert_certified(objective, gap, value, optimum, 1e-4)


def test_a_power_of_one_has_the_path_of_the_lasso():
    power, lasso = (fm.regularization_path(*table(), **p) for p in ({"p_norm": 1}, {"l1_ratio": 1}))
    assert_allclose([power.Cs, power.objectives], [lasso.Cs, lasso.objectives])


@pytest.mark.parametrize("keys", [("rare", "b"), (0, 2)])
def test_factors_follow_their_features_into_the_folds(keys):
    X, y = table(90, 3, density=1)
    X[1:, 0] = 0  # so the first fold numbers its columns differently
    names = ["rare", "a", "b"]
    rows = [{name: v for name, v in zip(names, row, strict=True) if v} for row in X]
    columns = fm.LogisticRegression().fit(rows, y).model_.features.names(np.arange(3))
    given = [key if key in names else columns.index(names[key]) for key in keys]
    named = fm.LogisticRegressionCV([0.1], penalty_factor=dict.fromkeys(given, 30)).fit(rows, y)
    plain = fm.LogisticRegressionCV([0.1], penalty_factor=[30, 1, 30]).fit(X, y)
    assert_allclose(named.scores_, plain.scores_, rtol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_any_scorer_sees_the_offset(n_classes):
    def log_likelihood(estimator, X, y):
        return estimator.predict_log_proba(X)[np.arange(len(y)), y].mean()

    X, y = table(90, 4, n_classes)
    offset = np.random.default_rng(0).normal(size=90 if n_classes == 2 else (90, 3))
    own, usual = (
        fm.LogisticRegressionCV([0.1, 1], scoring=scoring).fit(X, y, offset=offset).scores_
        for scoring in (log_likelihood, "neg_log_loss")
    )
    assert_allclose(own, usual)
