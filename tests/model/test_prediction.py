import copy
import os
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from fastmaxent.core import kernels
from fastmaxent.core.columns import ColumnMap
from tests.model.cases import LAYOUTS, log_probabilities, make, pair, rows

ROOT = Path(__file__).parents[2]


def wide_indices(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def run(code, *arguments, **variables):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    subprocess.run(command, check=True, cwd=ROOT, env=os.environ | variables, timeout=120)


def assert_agrees(model, weights, X):
    expected = log_probabilities(X, weights, model.intercept)
    for given in X, sp.csr_array(X), wide_indices(X):
        assert_allclose(model.predict_log_proba(given), expected, atol=1e-11)
        assert_allclose(model.predict_proba(given), np.exp(expected), rtol=1e-10)
        assert_allclose(model.scores(given), np.squeeze(X @ weights + model.intercept), atol=1e-11)
        assert_array_equal(model.predict(given), model.classes[expected.argmax(axis=1)])
    for row, own in zip(X[:5], expected, strict=False):
        for x in row, pair(row), (pair(row)[0].astype(np.int32), pair(row)[1]):
            assert_allclose(model.predict_proba_one(x), np.exp(own), rtol=1e-10)
            assert model.predict_one(x) == model.classes[own.argmax()]
    assert_array_equal(model.coef, weights.T)


@pytest.mark.usefixtures("as_stored")
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n_classes", [2, 3, 9, 20, 32, 37, 300])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_layout_agrees_with_numpy(layout, n_classes, dtype):
    model, weights = make(n_classes, layout, dtype=dtype)
    assert_agrees(model, weights, rows())
    assert_agrees(model, weights, rows().astype(np.float32))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("n_classes", "n_features"), [(2, 9), (3, 1), (20, 300), (37, 9000)])
def test_small_models_and_tiles_agree_with_numpy(layout, n_classes, n_features):
    model, weights = make(n_classes, layout, n_features)
    assert_agrees(model, weights, rows(77, n_features))
    assert_agrees(model, weights, rows(77, n_features).astype(np.float32))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n_classes", [2, 5])
def test_large_models_agree_with_numpy(layout, n_classes):
    assert_agrees(*make(n_classes, layout, 200_000), rows(3, 200_000))


@pytest.mark.parametrize("instruction_set", kernels.AVAILABLE)
def test_every_instruction_set_agrees_with_numpy(instruction_set):
    code = """if True:
        from tests.model.test_prediction import *
        for layout in LAYOUTS:
            assert_agrees(*make(2, layout, 140_000, np.float32), rows(3, 140_000))
            assert_agrees(*make(37, layout, 4000, np.float32), rows(41, 4000))
    """
    run(code, FASTMAXENT_ISA=instruction_set)


@pytest.mark.parametrize("n_columns", [1, 33, 5000, 10**6, 2**31 - 2])
@pytest.mark.parametrize("n_kept", [0, 1, 3000])
def test_column_map(n_columns, n_kept):
    rng = np.random.default_rng(0)
    kept = np.unique(rng.integers(n_columns, size=n_kept, dtype=np.int32))
    built = ColumnMap(kept, n_columns)
    read = ColumnMap.from_nodes(built.nodes, built.depth, len(kept), n_columns)
    asked = np.r_[kept, rng.integers(n_columns, size=3000), 0, n_columns - 1].astype(np.int32)
    expected = np.where(np.isin(asked, kept), np.searchsorted(kept, asked), len(kept))
    assert_array_equal(read.places(asked), expected)
    assert_array_equal(read.kept, kept)
    assert len(built.nodes) <= 1024 + built.depth * len(kept)


@pytest.mark.parametrize(
    "convert",
    [sp.csr_matrix, sp.csc_array, sp.coo_array, np.asfortranarray, pd.DataFrame, np.ndarray.tolist],
)
@pytest.mark.parametrize("dtype", [bool, np.int64, np.float64])
def test_other_batches(convert, dtype):
    model, weights = make()
    X = (rows() * 3).astype(dtype)
    assert_allclose(model.scores(convert(X)), X @ weights + model.intercept, atol=1e-11)


def test_other_rows():
    model, _ = make(n_features=2)
    expected = model.predict_proba([[0, 3]])[0]
    for x in (
        [0, 3],
        (0, 3),
        np.array([0.0, 9, 3])[::2],
        np.array([0, 3], ">f8"),
        pd.Series([0, 3]),
        sp.csr_array([[0, 3]]),
        ([1], [3]),
        ([1, 0, 1], [1, 0, 2]),  # repeats add up
        (np.array([1], np.uint8), np.array([3], np.float16)),
    ):
        assert_allclose(model.predict_proba_one(x), expected)
    assert_allclose(model.predict_proba_one(([], [])), model.predict_proba([[0, 0]])[0])


def test_no_rows():
    model, _ = make()
    for X in np.empty((0, 300)), sp.csr_array((0, 300)):
        assert model.predict_proba(X).shape == (0, 3)
        assert model.predict(X).shape == (0,)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_extreme_scores(n_classes):
    model, _ = make(n_classes)
    assert np.isfinite(model.predict_log_proba(rows() * 1e4)).all()
    assert_allclose(model.predict_proba(rows() * 1e4).sum(axis=1), 1)


@pytest.mark.parametrize(("n_classes", "k"), [(2, 1), (2, 2), (40, 1), (40, 5), (4, 9)])
def test_top_k(n_classes, k):
    model, _ = make(n_classes)
    probabilities = model.predict_proba(rows())
    best = np.argsort(-probabilities, kind="stable")[:, :k]
    labels, top = model.top_k(rows(), k)
    assert_array_equal(labels, model.classes[best])
    assert_array_equal(top, np.take_along_axis(probabilities, best, 1))
    with pytest.raises(ValueError, match="k must be an integer of at least 1"):
        model.top_k(rows(), 0)


@pytest.mark.usefixtures("as_stored")
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n_classes", [2, 20])
class TestBadInput:
    @pytest.mark.parametrize("index", [-1, 300, 2**31 - 1, 2**32 + 1, -(2**32)])
    def test_index(self, layout, n_classes, index):
        model, _ = make(n_classes, layout)
        X = sp.csr_array(rows()) if abs(index) < 2**31 else wide_indices(rows())
        X.indices[X.indptr[66] + 1] = index
        with pytest.raises(ValueError, match=f"Row 66 of X names column {index}"):
            model.predict(X)
        for indices in [index], [4, index], [4, 5, index]:
            with pytest.raises(ValueError, match=f"{len(indices) - 1} of x names column {index}"):
                model.predict_one((np.array(indices, X.indices.dtype), np.ones(len(indices))))

    @pytest.mark.parametrize("value", [np.nan, np.inf])
    def test_value_even_where_there_is_no_weight(self, layout, n_classes, value):
        model, weights = make(n_classes, layout)
        X, column = rows(), np.abs(weights).sum(axis=1).argmin()
        X[66, column] = value
        for given in X, sp.csr_array(X):
            with pytest.raises(ValueError, match=f"(NaN|infinity) in row 66, column {column}"):
                model.predict_proba(given)
        for x in X[66], pair(X[66]):
            with pytest.raises(ValueError, match=f"(NaN|inf) in column {column}"):
                model.predict_proba_one(x)

    @pytest.mark.parametrize(("place", "bound"), [(0, 1), (5, -7), (5, 10**9), (-1, 10**9)])
    def test_indptr(self, layout, n_classes, place, bound):
        X = sp.csr_array(rows())
        X.indptr[place] = bound
        with pytest.raises(ValueError, match=r"X\.indptr"):
            make(n_classes, layout)[0].predict(X)


def test_nan_in_a_tile():
    X = rows()
    X[69, 3] = np.nan
    with pytest.raises(ValueError, match="NaN in row 69, column 3"):
        make(20)[0].predict(X)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.ones(299), r"300 numbers.*shape \(299,\)"),
        (np.ones((1, 300)), r"shape \(1, 300\)"),
        (sp.csr_array((2, 300)), r"shape \(2, 300\)"),
        ("text", "is a str"),
        (None, "is a NoneType"),
        (["a"] * 300, "real numbers"),
        (np.ones(300, complex), "real numbers"),
        (np.ma.masked_all(300), "NaN in column 0"),
        ((np.ma.array([1, 2], mask=[0, 1]), np.ones(2)), "masked entries"),
        ((np.arange(2), np.ones(3)), "of one length"),
        ((np.ones(2), np.ones(2)), "must be integers"),
        ((np.array([2**64 - 1], np.uint64), [1]), f"names column {2**64 - 1}"),
    ],
)
def test_bad_row(x, message):
    with pytest.raises(ValueError, match=message):
        make()[0].predict_one(x)


def test_other_columns():
    model, _ = make(n_features=2, feature_names=np.array(["a", "b"], object))
    with pytest.raises(ValueError, match="X has 3 features, but Model is expecting 2"):
        model.predict(np.ones((1, 3)))
    frame = pd.DataFrame({"b": [1.0], "a": [2.0]})
    for call in lambda: model.predict(frame), lambda: model.predict_one(frame.iloc[0]):
        with pytest.raises(ValueError, match="named 'b', but the model was trained with 'a'"):
            call()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_immutable_and_picklable(layout):
    model = make(layout=layout)[0].with_decision(costs=[1, 5, 2])
    model.predict_one(rows()[1])
    for twin in model, pickle.loads(pickle.dumps(model)), copy.deepcopy(model):
        assert_array_equal(twin.predict(rows()), model.predict(rows()))
        assert not any(a.flags.writeable for a in (twin.coef, twin.intercept, twin.costs))
        with pytest.raises(FrozenInstanceError):
            twin.intercept = None


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
def test_threads_give_the_same_bits(convert):
    X = convert(rows(9001))
    expected = make(20)[0].predict_proba(X, n_jobs=1)
    model, _ = make(20)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda n_jobs: model.predict_proba(X, n_jobs), range(1, 5)):
            assert_array_equal(result, expected)


def test_numpy_alone_and_across_a_fork(path):
    make(20)[0].save(path)
    code = """if True:
        import os, pickle, sys
        sys.modules.update(dict.fromkeys(["scipy", "sklearn", "pandas", "threadpoolctl", "tqdm"]))
        import numpy as np, fastmaxent as fm
        model, X = fm.load(sys.argv[1], mmap=True), np.ones((5000, 300))
        model.predict_one(([1], [2])), model.explain(X[0]), model.top_k(X.astype(int), 2)
        model.with_prior(np.ones(20)).save(sys.argv[1])
        expected = pickle.loads(pickle.dumps(model)).predict_proba(X, n_jobs=2)
        if not os.fork():
            os._exit(not np.array_equal(model.predict_proba(X, n_jobs=2), expected))
        assert os.wait()[1] == 0
    """
    run(code, path)


@pytest.mark.usefixtures("as_stored")
def test_the_scorer_keeps_the_nodes_that_it_reads():
    model, _ = make(layout="dense+map")
    expected, nodes = model.predict_proba_one(rows()[1]), weakref.ref(model.column_map.nodes)
    model.column_map.nodes = None
    assert nodes() is not None
    assert_array_equal(model.predict_proba_one(rows()[1]), expected)


@pytest.mark.parametrize("columns", [["c", "b", "a"], ["c", "b", 0], ["a", "c", "b c"]])
def test_names_are_checked_in_every_form(columns):
    model, _ = make(n_features=3, feature_names=np.array(["a", "b c", "c"], object))

    def calls(frame):
        yield lambda: model.predict_proba(frame)[0]
        yield lambda: model.predict_proba_one(frame.iloc[0])
        yield lambda: model.predict_proba_one(next(frame.itertuples(index=False)))

    for call in calls(pd.DataFrame([[1, 2, 3]], columns=columns)):
        with pytest.raises(ValueError, match="is named 'c'"):
            call()
    for good in model.feature_names, None:
        for call in calls(pd.DataFrame([[1, 2, 3]], columns=good)):
            assert_allclose(call(), model.predict_proba_one([1, 2, 3]))
