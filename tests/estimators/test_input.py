"""What the estimator accepts, what it refuses, and what it allocates."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import fastmaxent as fm
from fastmaxent.core.checks import checked_matrix
from tests import data


def counts():
    X, y = data.table(n_classes=3)
    return np.round(np.abs(2 * X)), y


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32, ">f8"])
@pytest.mark.parametrize("kind", ["dense", "csr", "csc", "coo", "lil", "dok", "bsr"])
def test_any_type_and_format(kind, dtype):
    X, y = counts()
    if kind == "dense":
        given = X.astype(dtype)
    else:
        given = sp.csr_array(X.astype(np.dtype(dtype).newbyteorder("="))).asformat(kind)
    expected = fm.LogisticRegression().fit(X.astype(dtype).astype(float), y)
    assert_allclose(fm.LogisticRegression().fit(given, y).coef_, expected.coef_, atol=1e-9)


def test_a_frame_of_mixed_numeric_types():
    X, y = counts()
    frame = pd.DataFrame(X).astype({0: bool, 1: "Int64", 2: "float32", 3: "Float64"})
    expected = fm.LogisticRegression().fit(frame.to_numpy(float), y)
    assert_allclose(fm.LogisticRegression().fit(frame, y).coef_, expected.coef_)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_memory_mapped_arrays(tmp_path, l1_ratio):
    X, y = data.text()
    expected = fm.LogisticRegression(l1_ratio=l1_ratio).fit(X, y)

    def mapped(array, name):
        np.save(tmp_path / name, array)
        return np.load(tmp_path / f"{name}.npy", mmap_mode="r")

    for name in ("data", "indices", "indptr"):
        setattr(X, name, mapped(getattr(X, name), name))
    fitted = fm.LogisticRegression(l1_ratio=l1_ratio).fit(X, mapped(y, "y"))
    assert_array_equal(fitted.coef_, expected.coef_)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_are_not_copied(dtype):
    X = data.table()[0].astype(dtype)
    sparse = sp.csr_array(X)
    assert np.shares_memory(checked_matrix(X, 1).matrix.values, X)
    assert np.shares_memory(checked_matrix(sparse, 1).matrix.values, sparse.data)


@pytest.mark.parametrize("solver", ["dual", "cd", "newton", "newton-cg"])
@pytest.mark.parametrize("repeats", [True, False])
def test_unsorted_and_repeated_indices(solver, repeats):
    rng = np.random.default_rng(0)
    columns = np.concatenate([rng.choice(9, 5, replace=repeats) for _ in range(60)])
    X = sp.csr_array((rng.random(300), columns, np.arange(61) * 5), shape=(60, 9))
    y, before = np.arange(60) % 2, (X.data.copy(), X.indices.copy())
    expected = fm.LogisticRegression().fit(X.toarray(), y)
    fitted = fm.LogisticRegression(solver=solver).fit(X, y)
    assert_allclose(fitted.predict_proba(X), expected.predict_proba(X.toarray()), atol=1e-6)
    assert_array_equal(X.data, before[0])
    assert_array_equal(X.indices, before[1])


@pytest.mark.parametrize(
    ("kind", "array", "place", "value", "message"),
    [
        ("csr", "indices", 7, 3, "Row 2 of X names column 3, but X has 3 columns"),
        ("csr", "indices", 0, -1, "Row 0 of X names column -1"),
        ("csr", "indices", 4, 2**32 + 1, "Row 1 of X names column 4294967297"),
        ("csr", "indptr", 2, 1, "indptr decreases at row 1"),
        ("csr", "indptr", 4, 99, "indptr runs from 0 to 99"),
        ("csr", "indptr", 0, -1, "indptr runs from -1"),
        ("csr", "data", 5, np.nan, "NaN in row 1, column 2"),
        ("csr", "data", 9, -np.inf, "infinity in row 3, column 0"),
        ("csc", "indices", 5, 4, "Column 1 of X names row 4"),
        ("csc", "indptr", 1, 9, "indptr decreases at column 1"),
        ("coo", "col", 5, 3, "Entry 5 of X names column 3"),
    ],
)
def test_a_broken_matrix_is_refused_with_the_place(kind, array, place, value, message):
    X, y = sp.csr_array(np.arange(1.0, 13).reshape(4, 3)).asformat(kind), [0, 1, 0, 1]
    fitted = fm.LogisticRegression().fit(X, y)
    if value > 2**31:
        X.indices = X.indices.astype(np.int64)
    getattr(X, array)[place] = value
    with pytest.raises(ValueError, match=message):
        fm.LogisticRegression().fit(X, y)
    with pytest.raises(ValueError, match=message):
        fitted.predict(X)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[0], [1], [np.nan]]}, "NaN in row 2, column 0"),
        ({"X": pd.DataFrame({"age": [1, None, 3]}, dtype="Int64")}, "row 1, column 'age'"),
        ({"X": np.array([[1, "a"], [2, "b"], [3, "c"]], object)}, "'a' in row 0, column 1"),
        ({"X": np.ma.masked_equal([[0], [1], [2]], 1)}, "NaN in row 1"),
        ({"X": [0, 1, 2]}, "Reshape your data"),
        ({"y": [0, 1]}, "X has 3 rows, but y has 2 labels"),
        ({"y": [1, 1, 1]}, "only one class, 1"),
        ({"y": [0, np.nan, 1]}, "nan in row 1"),
        ({"y": ["a", None, "b"]}, "None in row 1"),
        ({"y": [0, 0.5, 1]}, "continuous. y has 0.5 in row 1"),
        ({"y": ["a", "b", 1]}, "mixes text and numbers"),
        ({"y": [b"a", b"b", 1]}, "mixes text and numbers"),
        ({"sample_weight": [1e308] * 3}, "largest weight of a row is 1e.308"),
        ({"sample_weight": [1, -1, 1]}, "-1.0 in row 1"),
        ({"sample_weight": [1, 1, np.inf]}, "inf in row 2"),
        ({"sample_weight": [1, 1]}, r"3 rows, but sample_weight has shape \(2,\)"),
        ({"sample_weight": [1, 0, 1]}, "only one class, 0, among the rows whose weight"),
    ],
)
def test_bad_input_is_refused_with_the_place(change, message):
    with pytest.raises(ValueError, match=message):
        fm.LogisticRegression().fit(**{"X": [[0], [1], [2]], "y": [0, 1, 0]} | change)


@pytest.mark.parametrize(("n_classes", "l1_ratio"), [(20, 0), (1000, 1)])
def test_empty_columns_take_no_memory(n_classes, l1_ratio):
    narrow, y = data.text(1000, 3000, words=10)[0], np.arange(1000) % n_classes
    X = sp.csr_array((narrow.data, narrow.indices * 1500, narrow.indptr), shape=(1000, 5_000_000))
    tracemalloc.start()
    fitted = fm.LogisticRegression(C=3, l1_ratio=l1_ratio).fit(X, y)
    predicted = fitted.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * 8 * X.shape[1] * min(n_classes, 50)  # a tenth of 50 classes' dense weights
    assert np.mean(predicted == y) > 2 / n_classes


def test_a_fit_that_cannot_fit_in_memory_is_refused():
    n = 400_000
    with pytest.raises(MemoryError, match=r"400,000 classes needs about [\d,.]+ GiB"):
        fm.LogisticRegression().fit(sp.eye_array(n, format="csr"), np.arange(n))
