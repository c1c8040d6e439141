import json
import warnings
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import fastmaxent as fm
from fastmaxent.analysis.inference import Curvature, with_errors
from fastmaxent.analysis.summary import Summary
from tests.data import table, text

NEWTON = {"method": "newton", "tol": 1e-12, "maxiter": 100, "disp": 0}


def summary_of(X, y, given=None, how=None, **parameters):
    clf = fm.LogisticRegression(C=np.inf, **parameters).fit(X, y, **given or {})
    return clf.summary(X, y, **given or {}, **how or {})


def separated_summary(X, y, **how):
    with pytest.warns(ConvergenceWarning, match="separation"):
        return summary_of(X, y, **how)


def peer_of(X, y, robust=False, **how):
    kind = sm.Logit if y.max() == 1 else sm.MNLogit
    return kind(y, sm.add_constant(X), **how).fit(
        cov_type="HC0" if robust else "nonrobust", **NEWTON
    )


def assert_close(ours, theirs, rtol=1e-6):
    np.testing.assert_allclose(ours, theirs, rtol=rtol, atol=1e-300)


def assert_agrees(summary, peer):
    ours = summary.coefficients, summary.standard_errors, summary.z, summary.p_values
    assert_close(ours, [peer.params, peer.bse, peer.tvalues, peer.pvalues])
    assert_close([summary.log_likelihood, summary.aic, summary.bic], [peer.llf, peer.aic, peer.bic])


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize(("n_rows", "form"), [(300, np.asarray), (8_000, sp.csr_array)])
def test_agrees_with_statsmodels(n_classes, robust, n_rows, form):
    X, y = table(n_rows, 5, n_classes)
    summary = summary_of(form(X), y, how={"robust": robust, "level": 0.9}, tol=1e-2)
    assert_agrees(summary, peer := peer_of(X, y, robust))
    intervals = peer.conf_int(0.1)
    assert_close(summary.intervals, intervals if n_classes == 2 else intervals.transpose(1, 0, 2))
    assert_close(summary.odds_ratios, np.exp(peer.params))
    assert_close(
        [summary.null_log_likelihood, summary.pseudo_r_squared], [peer.llnull, peer.prsquared]
    )
    assert_close(summary.null_test, [peer.llr, peer.df_model, peer.llr_pvalue], rtol=1e-4)
    assert summary.notes == ()


def test_the_published_table_of_spector_and_mazzeo():
    data = sm.datasets.spector.load_pandas()
    summary = summary_of(data.exog, data.endog)
    assert summary.names == ["(intercept)", "GPA", "TUCE", "PSI"]
    assert summary.coefficients == pytest.approx([-13.021, 2.826, 0.095, 2.379], abs=5e-4)
    assert summary["PSI"].standard_error == pytest.approx(1.065, abs=5e-4)
    assert str(summary).splitlines()[-1].split()[:5] == [
        "PSI",
        "2.3787",
        "1.0646",
        "2.23",
        "0.0255",
    ]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("robust", [False, True])
def test_sample_weights_are_repeated_rows(n_classes, robust):
    X, y = table(200, 3, n_classes)
    counts = np.random.default_rng(0).integers(4, size=200)
    summary = summary_of(X, y, {"sample_weight": counts}, {"robust": robust})
    assert_agrees(summary, peer_of(X.repeat(counts, axis=0), y.repeat(counts), robust))


@pytest.mark.parametrize("robust", [False, True])
def test_an_offset_is_in_the_model_and_in_its_null(robust):
    X, y = table(300, 4)
    offset = 25 + X[:, 3]
    summary = summary_of(X[:, :3], y, {"offset": offset}, {"robust": robust})
    peer, null = (peer_of(X[:, :n], y, robust, offset=X[:, 3]) for n in (3, 0))
    assert_close(summary.coefficients, peer.params - [25, 0, 0, 0])
    assert_close(summary.standard_errors, peer.bse)
    assert_close([summary.log_likelihood, summary.null_log_likelihood], [peer.llf, null.llf])


def test_softmax_offsets_that_a_column_explains_move_only_its_coefficients():
    X, y = table(300, 3, 3)
    offset = X[:, :1] * [0, 1, -2]
    summary, peer = summary_of(X, y, {"offset": offset}), peer_of(X, y)
    assert_close(summary.coefficients[1], peer.params[1] - [1, -2])
    assert_close(summary.standard_errors, peer.bse)
    null = fm.LogisticRegression(C=np.inf).fit(0 * X, y, offset=offset)
    assert summary.null_log_likelihood == pytest.approx(-null.objective_)


def test_words_are_named_and_hashed_columns_cost_nothing():
    X, y = table(200, 3)
    texts = [" ".join(np.array(["red", "green", "blue"])[row > 0]) for row in X]
    named, hashed = (
        summary_of(texts, y, features=fm.TextFeatures(hash_bits=bits)) for bits in (None, 20)
    )
    assert set(named.names) == {"(intercept)", "red", "green", "blue"}
    assert_close(np.sort(hashed.p_values), np.sort(named.p_values))


def test_class_weights_make_the_errors_robust():
    X, y = table(300, 3)
    summary = summary_of(X, y, class_weight={1: 5})
    glm = sm.GLM(y, sm.add_constant(X), sm.families.Binomial(), var_weights=1 + 4 * y)
    with warnings.catch_warnings(action="ignore"):
        assert_close(summary.standard_errors, glm.fit(cov_type="HC0", tol=1e-13).bse)
    assert (summary.n_observations, summary.aic, summary.null_test) == (300, None, None)


@pytest.mark.parametrize("standardize", [False, True])
def test_a_timestamp_keeps_its_digits(standardize):
    X, y = table(500, 3, density=1)
    summary = summary_of(X * [1e3, 1e6, 1] + [1.7e9, 0, 0], y, standardize=standardize)
    peer, back = peer_of(X, y), np.diag([1, 1e-3, 1e-6, 1])
    back[0, 1] = -1.7e6
    assert_close(summary.coefficients, back @ peer.params)
    assert_close(summary.covariance, back @ peer.cov_params() @ back.T)


def test_without_an_intercept_the_null_is_uniform():
    X, y = table(200, 3)
    summary = summary_of(X, y, fit_intercept=False)
    assert_agrees(summary, sm.Logit(y, X).fit(**NEWTON))
    assert summary.null_log_likelihood == pytest.approx(200 * np.log(0.5))
    assert summary.null_test.degrees_of_freedom == 3


@pytest.mark.parametrize("n_classes", [2, 3])
def test_another_reference_class(n_classes):
    X, y = table(300, 3, n_classes)
    summary = summary_of(X, np.array(list("abc"))[y], how={"reference": "b"})
    assert_agrees(summary, peer := peer_of(X, np.array([1, 0, 2])[y]))
    assert summary["x1", "a"].p_value == pytest.approx(peer.pvalues.reshape(4, -1)[2, 0])
    with pytest.raises(KeyError, match="matches 0 terms"):
        summary["x1", "b"]


def test_a_table_is_named_by_its_levels():
    X, y = table(400, 2)
    frame = pd.DataFrame(
        {"age": 40 + 9 * X[:, 0], "town": np.array(list("pqr"))[np.arange(400) % 3]}
    )
    summary = summary_of(frame, y)
    (base,) = (town for town in "pqr" if f"town={town}" not in summary.names)
    peer = smf.logit(f"y ~ age + C(town, Treatment('{base}'))", frame.assign(y=y)).fit(**NEWTON)
    assert_close(summary["age"][2:4], [peer.params["age"], peer.bse["age"]])
    assert_close(np.sort(summary.p_values), np.sort(peer.pvalues))


def test_nested_models():
    X, y = table(300, 4, 3)
    large, small = summary_of(X, y), summary_of(X[:, :3], y)
    statistic = 2 * (peer_of(X, y).llf - peer_of(X[:, :3], y).llf)
    assert_close(large.test_against(small), [statistic, 2, np.exp(-statistic / 2)])
    with pytest.raises(ValueError, match="fewer parameters"):
        small.test_against(large)
    with pytest.raises(ValueError, match="same rows"):
        large.test_against(summary_of(X[:200, :3], y[:200]))
    with pytest.raises(ValueError, match="no penalty"):
        large.test_against(fm.LogisticRegression().fit(X, y).summary(X, y))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_collinear_columns_are_named_and_the_others_keep_their_errors(n_classes, form):
    X, y = table(300, 4, n_classes)
    wider = np.column_stack([X, X[:, 0] - 1e3 * X[:, 1], np.full(300, 7), np.zeros(300)])
    summary, peer = summary_of(form(wider), y), peer_of(X, y)
    assert "columns: '(intercept)', 'x5'; 'x0', 'x1', 'x4'. " in summary.notes[1]
    assert summary.notes[0] == "Empty columns are left out: 'x6'."
    assert np.isnan(summary.p_values[[0, 1, 2, 5, 6]]).all()
    assert_close(summary.standard_errors[3:5], peer.bse[3:5])
    assert summary.aic == pytest.approx(peer.aic)
    json.dumps(summary.to_dict(), allow_nan=False)


@pytest.mark.parametrize("n_rows", [300, 30_000])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("is_hidden", [False, True])
def test_separating_columns_are_named(n_rows, n_classes, is_hidden):
    X, y = table(n_rows, 3, n_classes)
    rare = (y == 1) & (np.arange(n_rows) < 30)
    wider = np.column_stack([X, rare + is_hidden * X[:, 2]])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        summary = summary_of(wider, y)
    (note,) = summary.notes
    assert "separation by " + "'x2', " * is_hidden + "'x3':" in note
    assert_close(summary.standard_errors[:3], peer_of(X[~rare], y[~rare]).bse[:3])


def test_a_separating_level_is_named_among_collinear_ones():
    _, y = table(100, 3)
    levels = np.where((y == 1) & (np.arange(100) < 9), 2, np.arange(100) % 2)
    assert "separation by 'x2':" in separated_summary(np.eye(3)[levels], y).notes[1]


def test_complete_separation_has_no_errors():
    X, _ = table(100, 3, density=1)
    summary = separated_summary(X, X[:, 0] > X[:, 1])
    assert np.isnan(summary.p_values).all()
    assert "complete separation" in str(summary)


def test_a_penalty_withholds_p_values_and_needs_no_hessian():
    X, y = text(n_columns=1_000_000)
    clf = fm.LogisticRegression(C=30, l1_ratio=1).fit(X, y)
    summary = clf.summary(X, y)
    assert summary.coefficients[1:].tolist() == clf.coef_[clf.coef_ != 0].tolist()
    assert summary.log_likelihood == pytest.approx(clf.predict_log_proba(X)[range(2000), y].sum())
    assert np.isnan(summary.p_values).all()
    assert "C=float('inf')" in str(summary)
    assert len(str(summary).splitlines()) < 80


def test_a_hessian_too_large_is_refused():
    X, y = sp.eye_array(300_000, format="csr"), np.arange(300_000) % 2
    with pytest.raises(MemoryError, match="300,001 coefficients needs about"):
        separated_summary(X, y)


def test_an_unfinished_fit_is_finished():
    X, y = table(300, 3)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        summary = summary_of(X, y, max_iter=1)
    assert_agrees(summary, peer_of(X, y))
    assert "had not converged" in str(summary)


def test_bad_input_is_named():
    X, y = table(100, 3)
    clf = fm.LogisticRegression(C=np.inf)
    with pytest.raises(NotFittedError):
        clf.summary(X, y)
    clf.fit(X, y)
    for message, given, how in [
        ("data of the fit", (X[:50], y[:50]), {}),
        ("data of the fit", (X, y, np.full(100, 2)), {}),
        (r"classes are \[1, 2\]", (X, y + 1), {}),
        ("data of the fit", (X, y, None, X[:, 0]), {}),
        ("has 2 features", (X[:, :2], y), {}),
        ("level must be between", (X, y), {"level": 95}),
        ("7 is not a class", (X, y), {"reference": 7}),
    ]:
        with pytest.raises(ValueError, match=message):
            clf.summary(*given, **how)
    with pytest.raises(ValueError, match="ovr link"):
        summary_of(*table(100, 3, 3), multiclass="ovr")


def test_names_stay_text():
    X, y = table(100, 2)
    frame = pd.DataFrame(X[:, [0, 0, 1]], columns=["<script>", "a&amp;", "\x1b[2J\n"])
    summary = summary_of(frame, np.array(["<b>", "<i>"])[y])
    assert "\x1b" not in str(summary)
    parser, tags, cells = HTMLParser(), set(), []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), cells.append
    parser.feed(summary._repr_html_())
    assert tags == {"div", "p", "strong", "table", "thead", "tbody", "tr", "th", "td"}
    assert {"<script>", "a&amp;", "\\x1b[2J\\n"} <= set(cells)


def test_any_likelihood_can_be_summarised():
    X, _ = table(200, 3)
    counts = np.random.default_rng(0).poisson(np.exp(X[:, 0] / 2))
    peer = sm.Poisson(counts, X).fit(cov_type="HC0", **NEWTON)
    gradients = peer.model.score_obs(peer.params)
    estimates = Summary("", list("abc"), [None], peer.params, 200, peer.llf, peer.llnull, 0, 0.95)
    curvature = Curvature(-peer.model.hessian(peer.params), gradients.T @ gradients)
    assert_agrees(with_errors(estimates, curvature), peer)
