"""The Python functions, beside those of LIBLINEAR's own package."""

import io
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

from benchmarks.drop_in_objective import objective, read_model
from fastmaxent import liblinear
from tests.liblinear.samples import CLASSIFIERS, sample, write

CASES = [
    *((kind, f"-s {s} -B 1 -R -w1 2") for s in (0, 2, 5, 6) for kind in ("bits", "many")),
    *((kind, f"-s {s} -B 3") for s in (1, 4, 7) for kind in ("signs", "many")),
    ("one", "-s 0"),
    ("numbers", "-s 11 -B 1 -R"),
    ("numbers", "-s 12"),
    *(("bits", f"-s 21 {nu}") for nu in ("", "-n 0.1", "-n 0.93")),
]


def described(model):
    """All that the methods of a model tell, as numbers."""
    facts = [model.get_nr_feature(), model.get_nr_class(), *model.get_labels(), model.bias]
    facts += [model.is_probability_model(), model.is_regression_model(), model.is_oneclass_model()]
    for place in range(-1, 6):
        weights, intercept = model.get_decfun(place)
        facts += [*weights, intercept, *(model.get_decfun_coef(j, place) for j in (1, 7, 8))]
        facts += [model.get_decfun_rho() if model.is_oneclass_model() else intercept]
    return [*facts, model.param.solver_type, model.w[0], model.nr_class, model.nr_feature]


@pytest.mark.parametrize(("kind", "flags"), CASES)
def test_models_and_predictions_agree(official, capsys, kind, flags):
    X, y = sample(kind)
    test_X, test_y = sample(kind, n_columns=9, seed=1)
    if "-s 21" in flags:  # rows around the origin would have w = 0
        X, test_X = abs(X), abs(test_X)
    for name, library in ("ours", liblinear), ("theirs", official):
        library.save_model(name, library.train(y, X, f"-q -e 1e-7 {flags}"))
    assert read_model("ours")[0].keys() == read_model("theirs")[0].keys()
    value, target = objective(X, y, "ours", flags), objective(X, y, "theirs", flags)
    assert value <= target + 1e-9 * abs(target)
    assert value == pytest.approx(target, rel=1e-4)

    for name in "ours", "theirs":
        our_model, model = liblinear.load_model(name), official.load_model(name)
        assert described(our_model) == described(model)
        for wanted in ["", "-b 1"] if model.is_probability_model() else [""]:
            capsys.readouterr()
            found = liblinear.predict(test_y, test_X, our_model, wanted)
            summary = capsys.readouterr().out
            expected = official.predict(test_y, test_X, model, wanted)
            assert summary == capsys.readouterr().out
            for part, expected_part in zip(found, expected, strict=True):
                assert type(part) is type(expected_part)
                assert np.shape(part) == np.shape(expected_part)
                np.testing.assert_allclose(part, expected_part, atol=1e-12)


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ("many", "-s 0 -B 1 -R"),
        ("numbers", "-s 12"),
        ("signs", "-s 21"),
        ("bits", "-C"),
        ("numbers", "-C -s 11 -p 0.1"),
    ],
)
def test_validation_returns_the_same(official, kind, flags):
    X, y = sample(kind, n_rows=20, n_columns=3)
    is_filled = X.getnnz(axis=1) > 0  # an empty row is a tie, which LIBLINEAR's shuffle breaks
    arguments = y[is_filled], abs(X[is_filled]), f"-q -e 1e-9 -v {is_filled.sum()} {flags}"
    assert liblinear.train(*arguments) == pytest.approx(official.train(*arguments), rel=1e-4)


def test_reading_scaling_and_measures_agree(official):
    write("data", "numbers")
    with open("data", "a") as file:
        file.write("2 3:0 1:5\n")
    y, rows = liblinear.svm_read_problem("data")
    assert (y, rows) == official.svm_read_problem("data")
    assert (y, rows) == liblinear.svm_read_problem(io.StringIO(Path("data").read_text()))
    (labels, X), (_, expected) = (
        library.svm_read_problem("data", return_scipy=True) for library in (liblinear, official)
    )
    assert (labels.tolist(), X.nnz, (expected != X).nnz) == (y, expected.nnz, 0)
    X = sp.hstack([X, np.full((len(y), 1), 4.0)], format="csr")
    for ends in (), (0, 3):
        ours, theirs = (
            library.csr_scale(X, library.csr_find_scale_param(X, *ends)).toarray()
            for library in (liblinear, official)
        )
        np.testing.assert_allclose(ours, theirs, atol=1e-14)
    for guesses in np.round(y), np.ones(len(y)):
        np.testing.assert_allclose(
            liblinear.evaluations(y, guesses), official.evaluations(y, guesses)
        )


def test_a_star_imports_the_documented_names(official):
    names = {}
    exec("from fastmaxent.liblinear import *", names)
    plumbing = {"liblinear", "feature_node", "gen_feature_nodearray", "toPyModel", "print_null"}
    assert set(official.__all__) - plumbing <= set(names)
    assert dict(names["solver_names"].__members__) == dict(official.solver_names.__members__)


FORMS = {
    "array": lambda X: X.toarray(),
    "float32": lambda X: X.astype(np.float32),
    "csr_array": sp.csr_array,
    "coo": sp.coo_matrix,
    "lists": lambda X: X.toarray().tolist(),
    "dicts": lambda X: [dict(zip(r.indices[::-1] + 1, r.data[::-1], strict=True)) for r in X],
    "pairs": lambda X: tuple((row.indices, row.data) for row in X),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("flags", ["-s 0", "-s 2 -B 0.1", "-s 6 -B 1 -R"])
def test_every_form_of_x_gives_the_same(form, flags):
    X, y = sample("many")
    model = liblinear.train(y, X, f"-q {flags}")
    other = liblinear.train(list(y), form(X), f"-q {flags}")
    np.testing.assert_allclose(other.w, model.w, atol=1e-6)
    weights, intercept = model.get_decfun(2)
    for width in 4, 7, 10:
        test_X = sample("many", n_columns=width)[0]
        scores = np.array(liblinear.predict([], form(test_X), model, "-q")[2])[:, 2]
        np.testing.assert_allclose(scores, test_X[:, :7] @ weights[:width] + intercept, atol=1e-12)


@pytest.mark.parametrize("solver", CLASSIFIERS)
def test_a_problem_and_a_parameter_are_reused(solver):
    X, y = sample("many")
    prob, param = liblinear.problem(y, X), liblinear.parameter(["-s", str(solver), "-q", "-B", "1"])
    first = liblinear.train(prob, param)
    param.C = 0.01
    second = pickle.loads(pickle.dumps(liblinear.train(prob, param)))
    assert described(second) == described(liblinear.train(y, X, f"-s {solver} -q -B 1 -c 0.01"))
    assert described(second) != described(first)


def test_scaling_lines_a_test_matrix_up():
    X = sp.csr_matrix([[1.0, 0, 2], [3, 4, 6]])
    found = liblinear.csr_find_scale_param(X, lower=0)
    assert liblinear.csr_scale(X[:, :2], found).toarray().tolist() == [[0, 0, -0.5], [1, 1, -0.5]]
    wider = liblinear.csr_scale(sp.hstack([X, X], format="csr"), found)
    assert wider.toarray().tolist() == [[0, 0, 0], [1, 1, 1]]
    with pytest.warns(UserWarning, match="lower=0"):
        liblinear.csr_scale(sp.eye(5).tocsr(), liblinear.csr_find_scale_param(sp.eye(5).tocsr()))


def test_the_correlation_survives_a_large_mean():
    y, guesses = np.random.default_rng(0).integers(9, size=(2, 50))
    found = liblinear.evaluations(y + 1e12, y + guesses + 1e12)[2]
    assert found == pytest.approx(np.corrcoef(y, y + guesses)[0, 1] ** 2)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([1, 2], [{1: 1}, {0: 1}]), ValueError, "Row 1 of x has the feature 0"),
        (([1, 2], [{1: 1}, {2: np.nan}]), ValueError, "NaN in row 1"),
        (([1, np.nan], [[1], [2]]), ValueError, "y has nan in row 1"),
        (([1, 2**40], [[1], [2]]), ValueError, "32 bits"),
        (([1], [[1], [2]]), ValueError, "x has 2 rows"),
        (([1, 2], "text"), TypeError, "x must be a list"),
        (([1, 2], [1, 2]), TypeError, "A row of x must be"),
        (([1, 2], [[1], [2]], "-c 1 file"), ValueError, "'file' is not an option"),
        (([1, 2], [[1], [2]], 5), TypeError, "a string or a list"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        liblinear.train(*arguments)


def test_failures_raise():
    model = liblinear.train([1, 2], [[1], [-1]], "-q")
    with pytest.raises(TypeError, match="only for logistic regression"):
        liblinear.predict([], [[1]], model, "-b 1")
    with pytest.raises(FileNotFoundError):
        liblinear.save_model("missing/model", model)
    assert liblinear.load_model("missing") is None
    Path("damaged").write_text("solver_type L2R_LR\n")
    with pytest.raises(ValueError, match="truncated"):
        liblinear.load_model("damaged")
