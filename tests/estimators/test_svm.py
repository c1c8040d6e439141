"""LinearSVM against a quadratic programme, LIBLINEAR and LIBSVM."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.multiclass import OneVsOneClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastmaxent as fm
from tests import data
from tests.svm_reference import optimum, problems, value

KINDS = {
    "binary": (2, {}),
    "binary hinge": (2, {"loss": "hinge"}),
    "lasso": (2, {"l1_ratio": 1}),
    "elastic ovr": (3, {"l1_ratio": 0.5}),
    "ovr hinge": (3, {"loss": "hinge"}),
    "ovo": (3, {"multiclass": "ovo"}),
    "ovo hinge": (3, {"multiclass": "ovo", "loss": "hinge"}),
    "joint": (3, {"multiclass": "crammer_singer"}),
}
every_kind = pytest.mark.parametrize("kind", KINDS)


def case(kind, **more):
    n_classes, settings = KINDS[kind]
    return fm.LinearSVM(**settings, **more), *data.table(40, 4, n_classes)


def solvers_of(kind):
    settings = KINDS[kind][1]
    if "l1_ratio" in settings:
        return ["auto", "dual", "newton", "cd"]
    is_smooth = "hinge" not in kind and kind != "joint"
    return ["auto", "dual", "newton", "newton-cg", *["cd"] * is_smooth]


@parametrize_with_checks([fm.LinearSVM(), fm.LinearSVM(multiclass="ovo", l1_ratio=1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@every_kind
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_a_small_problem_is_solved_exactly(kind, fit_intercept):
    svm, X, y = case(kind, C=3, fit_intercept=fit_intercept)
    weights = np.linspace(0.2, 2, len(y))
    svm.fit(X, y, weights)
    assert svm.objective_ == pytest.approx(value(svm, X, y, weights), rel=1e-10)
    assert svm.objective_ == pytest.approx(optimum(svm, X, y, weights), rel=1e-7)


@pytest.mark.usefixtures("no_shortcut")
@pytest.mark.parametrize(("kind", "solver"), [(k, s) for k in KINDS for s in solvers_of(k)])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_the_gap_bounds_the_error(kind, solver, fit_intercept):
    svm, X, y = case(kind, solver=solver, fit_intercept=fit_intercept)
    best = optimum(svm.fit(X, y), X, y)
    for tol in 0.1, 1e-3, 1e-6:
        reached = value(svm.set_params(tol=tol).fit(sp.csr_matrix(X), y), X, y)
        assert svm.objective_ == pytest.approx(reached, rel=1e-9)
        assert (reached - best) / reached - 1e-12 <= svm.gap_ <= tol


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"loss": "hinge"}, {"loss": "hinge"}),
        ({"l1_ratio": 1}, {"penalty": "l1"}),
        ({"multiclass": "crammer_singer"}, {"multi_class": "crammer_singer"}),
    ],
)
def test_text_reaches_the_objective_of_linear_svc(ours, theirs):
    X, y = data.text(400, 1500, 3)
    svm = fm.LinearSVM(fit_intercept=False, **ours).fit(X, y)
    peer = LinearSVC(fit_intercept=False, tol=1e-7, max_iter=10**5, random_state=0, **theirs)
    columns = np.c_[peer.fit(X, y).coef_, np.zeros(3)]
    parts = [objective for _, objective, _ in problems(svm, X, y)]
    shares = np.split(columns, len(parts))
    best = sum(objective(share.T) for objective, share in zip(parts, shares, strict=True))
    assert -1e-6 <= 1 - best / value(svm, X, y) <= svm.gap_ + 1e-12 <= svm.tol


def test_the_intercept_is_free_as_in_libsvm():
    X, y = data.table()
    svm = fm.LinearSVM(loss="hinge", class_weight={1: 3}).fit(X + 5, y)
    peer = SVC(kernel="linear", tol=1e-9, class_weight={1: 3}).fit(X + 5, y)
    assert_allclose(svm.coef_, peer.coef_, atol=1e-3)
    assert_allclose(svm.intercept_, peer.intercept_, atol=1e-2)
    assert_array_equal(svm.support_, np.sort(peer.support_))


def test_pairs_vote_as_in_scikit_learn():
    X, y = data.table(n_classes=4)
    new = data.table(300, seed=1)[0]
    svm, peer = fm.LinearSVM(multiclass="ovo"), OneVsOneClassifier(fm.LinearSVM())
    assert_array_equal(svm.fit(X, y).predict(new), peer.fit(X, y).predict(new))


@every_kind
def test_the_support_is_the_rows_on_or_inside_a_margin(kind):
    svm, X, y = case(kind, C=10)
    X[np.arange(len(y)), y] += 2
    weights = (np.arange(len(y)) % 7 > 0) * 1.0
    svm.fit(X, y, weights)
    worst = np.full(len(y), -np.inf)
    for rows, objective, parameters in problems(svm, X, y):
        worst[rows] = np.maximum(worst[rows], objective.shortfalls(parameters))
    assert_array_equal(svm.support_, np.flatnonzero((worst > -1e-6) & (weights > 0)))
    assert len(svm.support_) < weights.sum()


@every_kind
def test_weights_repeat_or_drop_rows(kind):
    svm, X, y = case(kind, class_weight={1: 2})
    weights = np.arange(len(y)) % 3
    rows = np.arange(len(y)).repeat(weights * np.where(y == 1, 2, 1))
    repeated = clone(svm).set_params(class_weight=None).fit(X[rows], y[rows])
    assert svm.fit(X, y, weights).objective_ == pytest.approx(repeated.objective_)
    assert_allclose(svm.coef_, repeated.coef_, atol=1e-4)


@every_kind
def test_the_form_of_the_matrix_and_the_order_of_rows_change_nothing(kind):
    svm, X, y = case(kind)
    expected = svm.fit(X, y).objective_
    for form in sp.csr_array, sp.csc_matrix, sp.coo_matrix, np.float32, np.asfortranarray:
        assert svm.fit(form(X[::-1]), y[::-1]).objective_ == pytest.approx(expected)


@every_kind
def test_constant_empty_and_repeated_columns_and_empty_rows(kind):
    svm, X, y = case(kind)
    X[::5] = 0
    X = np.c_[np.zeros(len(y)), X, X[:, 0], np.full(len(y), 3)]
    assert svm.fit(X, y).objective_ == pytest.approx(optimum(svm, X, y), rel=1e-7)
    assert not svm.coef_[:, 0].any()
    assert svm.fit(0 * X, y).objective_ == pytest.approx(optimum(svm, 0 * X, y), rel=1e-7)


@every_kind
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_raw_columns_and_a_timestamp(kind, fit_intercept):
    """Larger values need smaller weights, so the optimum cannot be higher than with plain ones."""
    svm, X, y = case(kind, fit_intercept=fit_intercept)
    plain = svm.fit(X, y).objective_
    X = np.c_[X * [1, 1e2, 1e4, 1e6], 1.6e9 + 1e3 * np.arange(len(y))]
    assert value(svm.fit(X, y), X, y) <= plain
    assert svm.gap_ <= svm.tol


@pytest.mark.parametrize(("loss", "intercept"), [("squared_hinge", -0.8), ("hinge", -1)])
def test_under_a_tiny_c_only_the_intercept_is_left(loss, intercept):
    X, y = data.table(200)[0], np.arange(200) % 10 == 0
    assert fm.LinearSVM(C=1e-7, loss=loss).fit(X, y).intercept_ == pytest.approx(intercept, 1e-3)


@pytest.mark.parametrize("loss", ["squared_hinge", "hinge"])
def test_a_huge_c_gives_the_widest_margin(loss):
    svm = fm.LinearSVM(C=1e8, loss=loss).fit([[0, 0], [1, 5], [3, 5], [9, 0]], [0, 0, 1, 1])
    assert_allclose(np.c_[svm.coef_, svm.intercept_], [[1, 0, -2]], atol=1e-4)
    assert_array_equal(svm.support_, [1, 2])


@every_kind
def test_labels_survive_saving_and_there_are_no_probabilities(kind, tmp_path):
    svm, X, y = case(kind)
    names = np.array(["ant", "bee", "cow"])
    expected = names[svm.fit(X, y).predict(X)]
    svm.fit(X, names[y]).model_.save(tmp_path / "model")
    assert_array_equal(fm.load(tmp_path / "model").predict(X), expected)
    assert not hasattr(svm, "predict_proba")


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("multiclass", ["ovr", "ovo"])
def test_threads_change_no_bit(multiclass):
    X, y = data.text(400, 1500, 4)
    one, two = (fm.LinearSVM(multiclass=multiclass, n_jobs=n).fit(X, y) for n in (1, 2))
    assert_array_equal(one.coef_, two.coef_)


def test_running_out_of_steps_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        svm = fm.LinearSVM(loss="hinge", max_iter=1).fit(*data.text(400, 1500))
    assert svm.gap_ > svm.tol


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "log"}, "loss must be"),
        ({"multiclass": "softmax"}, "multiclass"),
        ({"loss": "hinge", "l1_ratio": 1}, "l1_ratio"),
        ({"multiclass": "crammer_singer", "l1_ratio": 1}, "l1_ratio"),
        ({"loss": "hinge", "solver": "cd"}, "solver"),
        ({"C": 0}, "C must"),
    ],
)
def test_settings_that_cannot_work_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        fm.LinearSVM(**settings).fit(*data.table(n_classes=3))
