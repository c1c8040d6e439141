"""ConditionalMaxent against a NumPy oracle, softmax, statsmodels and published answers."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import fastmaxent as fm
from tests.choices import Choices, choices, objective, optimum, probabilities

INF = float("inf")
SMALL = choices()


def fitted(data=SMALL, *, sample_weight=None, offset=None, **parameters):
    estimator = fm.ConditionalMaxent(**parameters)
    return estimator.fit(*data, sample_weight=sample_weight, offset=offset)


@pytest.mark.parametrize("overlap", [0, 0.9])
@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize(
    ("solver", "l1_ratio"),
    [("dual", 0), ("dual", 0.5), ("dual", 1), ("newton", 0), ("newton", 1), ("newton-cg", 0)],
)
def test_the_gap_bounds_the_true_error(solver, l1_ratio, soft, overlap):
    data = choices(150, 400, 8, overlap, largest=20, soft=soft)
    offset = np.random.default_rng(1).normal(size=len(data.y)) + 1e6 * data.groups
    model = fitted(data, C=2, solver=solver, l1_ratio=l1_ratio, offset=offset)
    assert model.objective_ == pytest.approx(objective(model.coef_, data, 2, l1_ratio, offset))
    error = model.objective_ / optimum(data, 2, l1_ratio, offset - 1e6 * data.groups) - 1
    assert -1e-6 < error <= model.gap_ + 1e-9 < 1.001e-4


@pytest.mark.parametrize("n_columns", [8, 5000])
@pytest.mark.parametrize(
    "parameters",
    [{"penalty_factor": {0: 0, 1: 3}}, {"bounds": (-0.1, None)}, {"p_norm": 1.5}],
    ids=lambda parameters: next(iter(parameters)),
)
def test_shaped_penalties_reach_their_optimum(parameters, n_columns):
    X, y, groups = data = choices(150, n_columns, 8 if n_columns == 8 else 150, overlap=0.3)
    factors, power = np.full(n_columns, 0.5), parameters.get("p_norm", 2)
    factors[:2] *= [0, 3] if "penalty_factor" in parameters else 1
    factors *= 2 if "p_norm" in parameters else 1

    def value(w):
        slope = X.T @ (probabilities(X @ w, groups) - y)
        slope += factors * power * np.sign(w) * np.abs(w) ** (power - 1)
        return objective(w, data, 1) - w @ w / 2 + factors @ np.abs(w) ** power, slope

    model, bounds = fitted(data, **parameters), [parameters.get("bounds", (None, None))] * n_columns
    best = minimize(value, np.zeros(n_columns), jac=True, bounds=bounds, method="L-BFGS-B").fun
    assert model.objective_ == pytest.approx(value(model.coef_)[0])
    assert model.objective_ == pytest.approx(best, rel=1e-4)


def test_features_can_be_limited_in_number_and_bounded_by_name():
    assert np.count_nonzero(fitted(max_nonzero=3).coef_) == 3
    rows = [{"long": 1}, {"short": 1}]
    model = fitted((rows, [1, 0], [0, 0]), bounds=(None, {"long": 0}))
    assert model.coef_[0] == 0 > model.coef_[1]


def test_dual_ascent_is_safe_when_half_of_a_large_group_is_one_row_repeated():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 100)
    X = (
        rng.normal(size=(60, 40))[2 * groups + np.arange(3000) % 2]
        + rng.normal(size=(3000, 40)) / 50
    )
    data = Choices(X, (np.arange(3000) % 100 == groups).astype(float), groups)
    assert fitted(data, solver="dual").objective_ == pytest.approx(optimum(data, 1), rel=1e-4)


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
def test_block_coded_candidates_give_softmax(l1_ratio):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 5)), rng.integers(4, size=200)
    softmax = fm.LogisticRegression(fit_intercept=False, l1_ratio=l1_ratio).fit(X, y)
    blocks = sp.kron(X, np.eye(4), format="csr")
    data = blocks, np.eye(4)[y].ravel(), np.repeat(np.arange(200), 4)
    model = fitted(data, l1_ratio=l1_ratio)
    assert_allclose(model.coef_.reshape(5, 4).T, softmax.coef_, atol=1e-7)
    assert_allclose(
        model.predict_proba(blocks, data[2]), softmax.predict_proba(X).ravel(), atol=1e-7
    )


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("form", [sp.csr_array, sp.coo_array, lambda X: X.toarray().astype("f4")])
def test_neither_the_order_of_rows_nor_their_form_matters(form, standardize):
    X, y, groups = data = choices(overlap=0.7)
    order = np.random.default_rng(0).permutation(len(y))
    names = [f"query {group}" for group in groups[order]]
    plain = fitted(data, standardize=standardize)
    model = fitted((form(X[order]), y[order], names), standardize=standardize)
    assert_allclose(model.coef_, plain.coef_, atol=1e-8)
    expected = probabilities(X @ plain.coef_, groups)[order]
    assert_allclose(model.predict_proba(form(X[order]), names), expected, atol=1e-7)
    assert_allclose(np.exp(model.predict_log_proba(X[order], groups[order])), expected, atol=1e-7)
    best = model.predict(X[order], np.array(names))
    assert [names[row] for row in best] == list(dict.fromkeys(names))
    assert_allclose(
        expected[best], [expected[groups[order] == g].max() for g in groups[order][best]]
    )


def test_a_repeated_index_adds_up_and_the_input_is_left_alone():
    X, y, groups = choices(overlap=0.7)
    twice = sp.csr_array((np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr), X.shape)
    assert_allclose(fitted((twice, y, groups)).coef_, fitted((X, y, groups)).coef_, atol=1e-9)
    assert_array_equal(twice.data, np.repeat(X.data / 2, 2))


def test_weights_and_counts_are_repeats_and_alpha_counts_choices():
    X, y, groups = SMALL
    weights = np.random.default_rng(0).integers(3, size=60)
    copies = [np.flatnonzero(weights[groups] > k) for k in range(2)]
    rows = np.concatenate(copies)
    expected = fitted((X[rows], y[rows], np.append(groups[copies[0]], 60 + groups[copies[1]])))
    for model in (
        fitted(sample_weight=weights),
        fitted(sample_weight=weights[groups], alpha=1 / (y @ weights[groups])),
        fitted((X, y * weights[groups], groups)),
    ):
        assert_allclose(model.coef_, expected.coef_, atol=1e-8)
        assert model.objective_ == pytest.approx(expected.objective_)
    assert (expected.n_skipped_, model.n_skipped_) == (0, np.sum(weights == 0))


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("solver", ["auto", "newton-cg"])
def test_what_a_group_shares_has_no_say_however_large(form, solver):
    X, y, groups = SMALL.X.toarray(), *SMALL[1:]
    shared = 1.7e9 + 86_400.0 * groups
    model = fitted(
        (form(np.c_[X[:, 1:], X[:, 0] + shared, shared / 7]), y, groups), C=INF, solver=solver
    )
    assert_allclose(model.coef_[:-1], np.roll(fitted(C=INF).coef_, -1), atol=1e-6)
    assert model.coef_[-1] == 0


@pytest.mark.parametrize("C", [INF, 0.5])
def test_moments_differ_by_the_slope_of_the_penalty(C):
    X, y, groups = data = choices(soft=True)
    more = {"offset": np.sin(np.arange(len(y))), "sample_weight": 1 + np.arange(60) % 3}
    model = fitted(data, C=C, **more)
    observed, expected = model.moments(*data, **more)
    assert_allclose(observed, X.T @ (y * more["sample_weight"][groups]))
    assert_allclose(observed - expected, model.coef_ / C, atol=1e-5)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("n_rows", [20, None])
def test_separation_ends_with_finite_weights_and_a_warning(sign, n_rows):
    X, y, groups = SMALL
    telling = np.zeros(len(y))
    telling[:n_rows] = y[:n_rows] if sign > 0 else 1 - y[:n_rows]
    data = np.c_[X.toarray(), telling * (groups < groups[(n_rows or 0) - 1])], y, groups
    with pytest.warns(ConvergenceWarning, match="separation"):
        model = fitted(data, C=INF)
    assert 0 < sign * model.coef_[-1] < INF
    assert any("separation" in note for note in model.summary(*data).notes)


@pytest.mark.parametrize("solver", ["newton", "newton-cg"])
def test_a_gold_candidate_that_its_offset_rules_out_is_brought_back(solver):
    model = fitted(([[1], [0]], [3, 1], [0, 0]), offset=[-60, 0], C=INF, solver=solver)
    assert model.coef_ == pytest.approx([60 + np.log(3)])


def test_without_features_or_rivals_the_answer_is_uniform():
    assert_allclose(
        fitted().predict_proba(np.zeros((5, 8)), [7, 3, 7, 3, 7]), [1 / 3, 0.5] * 2 + [1 / 3]
    )
    for C in 1, INF:
        assert not fitted((np.eye(3), [1, 1, 1], [1, 2, 3]), C=C).coef_.any()
        assert not fitted((sp.csr_array((4, 2)), [1, 0, 0, 1], [1, 1, 2, 2]), C=C).coef_.any()


def test_a_warm_start_and_threads_reach_the_same_optimum():
    data = choices(6000, 5000, 20, overlap=0.5)
    model = fitted(data, warm_start=True, n_jobs=2)
    first, n_iter = model.objective_, model.n_iter_
    assert model.fit(*data).n_iter_ < n_iter
    assert fitted(data, n_jobs=1).objective_ == pytest.approx(first, rel=1e-4)
    assert fitted(data, n_jobs=2).objective_ == first


@pytest.fixture(scope="module")
def travel():
    datasets = pytest.importorskip("statsmodels.datasets")
    table = datasets.modechoice.load_pandas().data
    X = table[["gc", "ttme"]].assign(hinc_air=table["hinc"] * (table["mode"] == 1))
    X[["air", "train", "bus"]] = np.eye(4)[table["mode"].astype(int) - 1, :3]
    return X, table["choice"], table["individual"]


def test_greenes_table_of_travel_modes(travel):
    """Econometric Analysis, the conditional logit for the choice between Sydney and Melbourne."""
    summary = fitted(travel, C=INF).summary(*travel)
    published = [-0.015501, -0.09612, 0.01329, 5.2074, 3.8690, 3.1632]
    assert_allclose(summary.coefficients, published, rtol=3e-4)
    assert_allclose(summary.z, [-3.517, -9.207, 1.295, 6.684, 8.731, 7.025], atol=1e-3)
    assert summary.log_likelihood == pytest.approx(-199.1284, abs=1e-4)
    assert summary.null_log_likelihood == pytest.approx(-291.1218, abs=1e-4)
    assert (summary.n_observations, summary["ttme"].name) == (210, "ttme")
    assert "hinc_air" in repr(summary)


@pytest.mark.parametrize("standardize", [False, True])
def test_the_summary_agrees_with_statsmodels(travel, standardize):
    from statsmodels.discrete.conditional_models import ConditionalLogit

    X, y, groups = travel
    theirs = ConditionalLogit(y, X, groups=groups).fit(method="newton", disp=False)
    X = X.assign(party=groups % 5)
    ours = fitted((X, y, groups), C=INF, standardize=standardize).summary(X, y, groups)
    assert_allclose(ours.coefficients, theirs.params, rtol=1e-6)
    assert_allclose(ours.standard_errors, theirs.bse, rtol=1e-6)
    assert ours.notes == ("Columns that differ within no group are left out: 'party'.",)


def test_robust_errors_are_the_sandwich_over_every_choice():
    X, y, groups = data = choices(soft=True)
    model, X = fitted(data, C=INF), X.toarray()
    p = probabilities(X @ model.coef_, groups)
    centred = X - (np.eye(60)[groups].T @ (p[:, None] * X))[groups]
    bread = np.linalg.inv(centred.T * (p * np.bincount(groups, y)[groups]) @ centred)
    assert_allclose(model.summary(*data).covariance, bread, atol=1e-10)
    sandwich = bread @ (centred.T * y @ centred) @ bread
    assert_allclose(model.summary(*data, robust=True).covariance, sandwich, atol=1e-10)
    assert fitted(data).summary(*data).covariance is None
    with pytest.raises(ValueError, match="the data of the fit"):
        model.summary(X, y[::-1], groups)


def test_a_category_in_a_table_gets_a_reference_level(travel):
    X, y, groups = travel
    table = X.iloc[:, :3].assign(mode=np.tile(["air", "train", "bus", "car"], 210))
    summary = fitted((table, y, groups), C=INF).summary(table, y, groups)
    assert summary.log_likelihood == pytest.approx(-199.1284, abs=1e-4)
    assert summary["ttme"].z == pytest.approx(-9.207, abs=1e-3)
    assert summary.n_parameters == len(summary.names) == 6


WORDS = ["cats", "runs", "ran", "dog", "dogs", "sings", "sang", "cat"]
TAGS = ["noun", "verb", "verb", "noun", "noun", "verb", "verb", "noun"]


def joint(word, tag):
    return {("last", word[-1], tag): True, ("first", word[0], tag): 1, ("size", tag): len(word) / 4}


def test_a_feature_function_is_the_same_as_its_rows():
    model = fm.ConditionalMaxent(feature_function=joint).fit(WORDS, TAGS)
    rows = [joint(word, tag) for word in WORDS for tag in ("noun", "verb")]
    groups = np.repeat(WORDS, 2)
    plain = fitted((rows, np.equal(np.repeat(TAGS, 2), ["noun", "verb"] * 8), groups))
    assert_allclose(model.predict_proba(WORDS), plain.predict_proba(rows, groups).reshape(8, 2))
    assert_allclose(model.decision_function(WORDS).ravel(), plain.decision_function(rows))
    assert model.classes_.tolist() == ["noun", "verb"]
    assert pickle.loads(pickle.dumps(model)).predict(WORDS).tolist() == TAGS
    assert (model.score(WORDS, TAGS), model.score(WORDS[:2], ["noun", "other"])) == (1, 0.5)
    assert model.model_.predict_one([joint("dot", "verb"), joint("dot", "noun")]) == 1
    assert_allclose(model.predict_proba(["x"], candidates=[["new", "unseen"]]), [[0.5, 0.5]])


def test_each_input_may_have_its_own_candidates_golds_and_offsets():
    lists = [[(1, "a"), (2, "b")], [(2, "b"), (3, "c"), (1, "a")], [(3, "c")], [(1, "a"), (3, "c")]]
    golds = [(1, "a"), {(2, "b"), (1, "a")}, (9, "absent"), {(1, "a"): 1, (3, "c"): 3}]
    offset = [[0, 1], [1, 0, 2], [5], [0, 0]]
    model = fm.ConditionalMaxent(feature_function=lambda x, label: {"times": x * label[0]})
    model.fit(range(1, 5), golds, candidates=lambda x: lists[x - 1], offset=offset)
    X = np.c_[[1, 2, 4, 6, 2, 9, 4, 12]]
    groups, flat = [0, 0, 1, 1, 1, 2, 3, 3], np.concatenate(offset)
    plain = fitted((X, [1, 0, 1, 0, 1, 0, 1, 3], groups), offset=flat)
    assert (model.n_skipped_, model.coef_) == (1, pytest.approx(plain.coef_))
    answers = model.predict_proba(range(1, 5), candidates=lists, offset=offset)
    assert list(map(len, answers)) == [2, 3, 1, 2]
    assert_allclose(np.concatenate(answers), plain.predict_proba(X, groups, offset=flat))
    best = model.predict(range(1, 5), candidates=lists, offset=offset)
    assert best.tolist() == [own[p.argmax()] for own, p in zip(lists, answers, strict=True)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"groups": None}, "groups is needed"),
        ({"groups": [1, 1, 2]}, r"4 rows, but groups has shape \(3,\)"),
        ({"groups": np.array([1, 1, np.nan, 2])}, "groups has nan in row 2"),
        ({"groups": ["a", None, "b", "b"]}, "groups has None in row 1"),
        ({"groups": pd.array(["a", None, "b", "b"], "string")}, "groups has a missing id"),
        ({"y": [1, 0, -1, 1]}, "y has -1.0 in row 2"),
        ({"y": list("abab")}, "y must hold numbers"),
        ({"y": [1, 0]}, r"y must have shape \(4,\)"),
        ({"y": [0, 0, 0, 0]}, "y is 0 in every row"),
        ({"sample_weight": [1, 1, 2, 3]}, "3.0 in row 3, but 2.0 earlier in its group"),
        ({"sample_weight": [1, 1, 2]}, r"shape \(2,\) or \(4,\)"),
        ({"offset": [0, np.nan, 0, 0]}, "offset has nan in row 1"),
        ({"candidates": [[1]]}, "needs a feature_function"),
    ],
)
def test_bad_rows_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        fm.ConditionalMaxent().fit(
            np.eye(4), **{"y": [1, 0, 0, 1], "groups": [1, 1, 2, 2]} | change
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": ["a", "b", "a"]}, "2 inputs, but 3 labels"),
        ({"y": ["a", "a"]}, "2 labels or more"),
        ({"groups": [1, 2]}, "each input is a group"),
        ({"candidates": [["a"]]}, "2 inputs, but 1 lists"),
        ({"candidates": ["a", "b"]}, "Input 0 needs a list"),
        ({"candidates": [["a"], []]}, "Input 1 has no candidate"),
        ({"candidates": [["a", "a"], ["b"]]}, "Input 0 has a repeated"),
        ({"offset": [[0, 0], [0]]}, "Input 1 has 2 candidates"),
    ],
)
def test_bad_inputs_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        fm.ConditionalMaxent(feature_function=joint).fit(["x", "y"], **{"y": ["a", "b"]} | change)


def test_it_is_an_estimator():
    model = clone(fitted(C=3))
    assert model.get_params()["C"] == 3
    with pytest.raises(NotFittedError):
        model.predict(SMALL.X, SMALL.groups)
    assert not hasattr(model.fit(*SMALL), "classes_")


def test_a_fit_within_bounds_gets_no_standard_errors():
    assert fitted(C=INF, bounds=(0, None)).summary(*SMALL).covariance is None


@pytest.mark.parametrize("seed", [16, 56])
def test_a_lasso_converges_when_offsets_leave_the_gold_row_no_probability(seed):
    rng, (X, y, groups) = np.random.default_rng(seed), choices(1, 200, 6, largest=1000, seed=29)
    X, offset = X * 10 ** rng.uniform(-2, 6, 200), 300 * rng.normal(size=len(y))
    model = fitted(Choices(X, y, groups), offset=offset, C=200, l1_ratio=1)
    assert model.gap_ <= model.tol


def test_gold_labels_may_come_in_arrays_and_a_missing_return_is_named():
    golds = np.array([["x", "y"], ["y", "z"]])
    model = fm.ConditionalMaxent(feature_function=lambda x, label: {(x, label): 1})
    expected = model.fit(["a", "b"], golds.tolist()).coef_
    assert_array_equal(model.fit(["a", "b"], golds).coef_, expected)
    with pytest.raises(ValueError, match="feature_function returned None"):
        model.set_params(feature_function=lambda x, label: None).fit(["a", "b"], golds)
