"""LIBLINEAR's model files, against Python's own printing and against LIBLINEAR."""

import os
import threading
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import fastmaxent as fm
from fastmaxent.core.weights import SparseWeights, as_array
from fastmaxent.model.liblinear_file import LiblinearModel, read, write
from fastmaxent.model.liblinear_model import SOLVERS
from tests.model.cases import LAYOUTS, make, rows

SMALL = "solver_type L2R_LR\nnr_class 2\nlabel 0 7\nnr_feature 2\nbias 2\nw\n1 \n-2.5 \n0.25 \n"
X = rows(70, 30)


@pytest.fixture
def peer():
    return pytest.importorskip("liblinear.liblinearutil")


def by_index(X):
    return sp.csr_array(np.hstack([np.ones((len(X), 1)), X]))  # column 0 must count for nothing


@pytest.mark.parametrize(
    ("labels", "bias"),
    [([-1, 1], 0), ([0, 1], -1), ([0, 1], 1.5), ([5, -3, 9, 2], -1), ([5, -3, 9], 2), ([4], 1)],
    ids=str,
)
@pytest.mark.parametrize("solver", SOLVERS)
def test_their_models_predict_the_same_and_keep_their_bytes(peer, solver, labels, bias, path):
    y, options = np.resize(labels, len(X)), f"-q -s {solver} -B {-1 if solver == 21 else bias}"
    theirs = peer.train(y, sp.csr_matrix(X), options)
    peer.save_model(str(path), theirs)
    model, text = fm.load(path), path.read_bytes()
    expected = peer.predict(y, sp.csr_matrix(X), theirs, "-q")[0]  # the empty row is a tie
    assert_allclose(model.predict(by_index(X)), expected, atol=1e-12)
    assert model.has_probabilities == theirs.is_probability_model()
    if model.has_probabilities:
        order = [model.classes.tolist().index(label) for label in theirs.get_labels()]
        probabilities = peer.predict(y, sp.csr_matrix(X), theirs, "-q -b 1")[2]
        assert_allclose(model.predict_proba(by_index(X))[:, order], probabilities, atol=1e-12)
    write(path, read(path))
    assert path.read_bytes() == text
    model.save_liblinear(path)
    again = peer.predict(y, sp.csr_matrix(X), peer.load_model(str(path)), "-q")[0]
    assert_allclose(again, expected, atol=1e-12)
    model.save(path)
    assert_allclose(fm.load(path).predict(by_index(X)), expected, atol=1e-12)


@pytest.mark.parametrize("density", [0.01, 0.15, 1])
@pytest.mark.parametrize("width", [1, 13])
def test_many_blocks_on_any_number_of_threads(width, density, path):
    rng = np.random.default_rng(0)
    shape = (100_000 if density == 1 else 600_000) // width, width
    weights = np.where(rng.random(shape) < density, rng.normal(size=shape), 0)
    write(path, LiblinearModel(6, np.arange(max(width, 2)), shape[0] - 1, 1, 0, weights), 3)
    lines = ("".join(f"{w:.17g} " if w else "0 " for w in row) for row in weights.tolist())
    assert path.read_text().partition("\nw\n")[2].splitlines() == list(lines)
    for n_jobs in 1, 3:
        found = read(path, n_jobs)
        assert_array_equal(as_array(found.weights), weights)
    assert isinstance(found.weights, SparseWeights) == (width > 1 and density < 1)
    model = found.to_model()
    assert_array_equal(model.coef.T, np.vstack([np.zeros(width), weights[:-1]]))
    assert_array_equal(model.intercept, weights[-1])
    assert isinstance(found.weights, SparseWeights) or np.shares_memory(model.coef, found.weights)
    with path.open("a") as file:
        file.write("0 \n")
    with pytest.raises(fm.ModelFileError, match=f"line {shape[0] + 7:,} has '0' after the"):
        read(path, 3)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_is_exported_and_converted(layout, n_classes, path):
    model, weights = make(n_classes, layout, link="ovr", dtype=np.float32)
    model.save_liblinear(path, zero_based=False)
    loaded, text = fm.load(path), path.read_bytes()
    assert_array_equal(loaded.classes, model.classes)
    assert_allclose(loaded.predict_proba(by_index(rows())), model.predict_proba(rows()))
    loaded.save(path)  # in the smallest layout
    fm.load(path).save_liblinear(path)
    assert path.read_bytes() == text
    held = LiblinearModel(0, model.classes, 299, 2, 0, model.weights, model.column_map).to_model()
    assert_array_equal(held.coef.T[1:], weights[:-1])
    assert_array_equal(held.intercept, 2 * weights[-1])


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (make(3)[0], "no softmax"),
        (make(3, link="ovo")[0], "unlike the ovo link"),
        (make(3, link="multilabel")[0], "unlike the multilabel link"),
        (make(2, features=object())[0], "map from raw input"),
        (make(2, threshold=0.9)[0], "threshold or costs"),
        (make(2, classes=np.array(["a", "b"]))[0], "'a' is not"),
        (make(2, classes=np.array([0, 0.5]))[0], "0.5 is not"),
        (make(2, classes=np.array([0, 2**31]))[0], "2147483648 is not"),
        (make(2)[0], "column 0 has weights"),
    ],
)
def test_what_the_format_cannot_hold_is_refused(model, reason, path):
    with pytest.raises(ValueError, match=reason):
        model.save_liblinear(path)
    assert not path.exists()


@pytest.mark.parametrize(
    "text",
    [
        SMALL,
        SMALL.replace("\n", "\r\n"),
        SMALL.replace("\n", "\t"),
        SMALL + "# a note\n",
        "bias 2\n" + SMALL.replace("bias 2\n", ""),
    ],
)
def test_white_space_and_the_order_of_keys_are_free(text, path):
    path.write_bytes(text.encode())
    model = fm.load(path, mmap=True)
    assert (model.coef.tolist(), model.intercept.tolist()) == ([[0, 1, -2.5]], [0.5])
    assert model.predict([[0, 0, 0], [0, -0.5, 0]]).tolist() == [0, 7]  # a score of 0: the second


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("L2R_LR", "L3R", "line 1 has 'L3R' where solver_type needs the name of a solver"),
        ("nr_class 2", "nr_class 0", "line 2 has '0' where nr_class needs an integer from 1"),
        ("nr_class 2", "nr_class 2000000000", "line 4 has 'nr_feature' where label needs"),
        ("nr_class 2\n", "", "line 2 has the labels before nr_class"),
        ("0 7", "7 7", "two of its labels are equal"),
        ("label 0 7\n", "", "header has no label"),
        ("L2R_LR", "ONECLASS_SVM", "header has no rho"),
        ("nr_feature 2", "nr_feature 2000000000", "truncated: it has 3 of 2,000,000,001 weights"),
        ("nr_feature 2", "nr_feature 1", "line 9 has '0.25' after the 2 weights"),
        ("bias 2", "bias nan", "line 5 has 'nan' where bias needs a finite number"),
        ("bias 2", "bias 2\nbias 2", "line 6 repeats bias"),
        ("bias 2", "cost 2", "line 5 has 'cost', which is no key"),
        *[("-2.5", bad, f"line 8 has '{bad}' where a finite") for bad in ("nan", "1e999", "2,5")],
    ],
)
def test_a_bad_file_is_refused_with_its_line_in_little_memory(old, new, message, path):
    path.write_text(SMALL.replace(old, new))
    tracemalloc.start()
    try:
        with pytest.raises(fm.ModelFileError, match=f"Cannot load .*{message}"):
            fm.load(path)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_every_truncation_is_refused(path):
    for size in range(len(SMALL) - 1):
        path.write_text(SMALL[:size])
        with pytest.raises(fm.ModelFileError):
            fm.load(path)


def test_a_pipe_is_written_and_read_and_a_failure_keeps_the_old_file(path):
    path.write_text(SMALL)
    model, pipe = read(path), path.with_name("pipe")
    os.mkfifo(pipe)
    writer = threading.Thread(target=write, args=(pipe, model))
    writer.start()
    assert_array_equal(read(pipe).weights, model.weights)
    writer.join()
    with pytest.raises(ValueError, match="weight nan cannot be saved"):
        write(path, replace(model, weights=np.full((3, 1), np.nan)))
    assert path.read_text() == SMALL
