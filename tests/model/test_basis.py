"""Models with a basis. Each fixture has the weights 1, 2, ... and the intercept -1."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import fastmaxent as fm
from fastmaxent.features import basis
from fastmaxent.features.protocol import State
from tests import data

FILES = Path(__file__).with_name("files")
ROW = np.array([0.0, 3.0])
SCALED = np.array([-0.5, 3.0])  # column 0 has the centre 1 and the unit 2
LANDMARKS = np.array([[0.0, 1.0], [0.0, 4.0]])
TERMS = {
    "indicators": [0, 1],  # above 2
    "pooled": [0, 1],  # column 0 is kept, and the rest are counted above 2
    "squares": [-0.5, 0.25, 3, 9],
    "gaussian": np.exp(-0.5 * np.square(LANDMARKS - SCALED).sum(axis=1)),  # dense
    "exponential": np.exp(-0.5 * np.linalg.norm(LANDMARKS - SCALED, axis=1)),  # sparse
    "polynomial": (0.5 * LANDMARKS @ SCALED + 1) ** 3,  # sparse
}


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("name", TERMS)
def test_version_1_files_still_load(name, mmap):
    model = fm.load(FILES / f"v1-basis-{name}.fmx", mmap=mmap)
    expected = np.arange(1, len(TERMS[name]) + 1) @ TERMS[name] - 1
    assert_allclose([*model.scores([ROW]), *model.scores(sp.csr_array([ROW]))], expected)
    assert model.explain(([1, 1], [1.0, 2.0])).score == pytest.approx(expected)


@pytest.mark.parametrize(
    ("array", "wrong"),
    [
        ("scaled", [2]),
        ("units", [0]),
        ("columns", [-1]),
        ("bounds", [0, 3]),
        ("owners", [0, 2]),
        ("values", [1, np.nan]),
        ("lengths", []),
    ],
)
def test_inconsistent_landmarks_are_damage(array, wrong, path, monkeypatch):
    model = fm.load(FILES / "v1-basis-exponential.fmx")
    settings, arrays, _ = model.basis.state()
    arrays[array] = np.array(wrong, arrays[array].dtype)
    monkeypatch.setattr(type(model.basis), "state", lambda _: State(settings, arrays))
    model.save(path)
    with pytest.raises(fm.ModelFileError, match="inconsistent"):
        fm.load(path)


def test_a_basis_for_other_columns_is_damage(path):
    replace(fm.load(FILES / "v1-basis-squares.fmx"), n_features=3).save(path)
    with pytest.raises(fm.ModelFileError, match="2 columns, and not 3"):
        fm.load(path)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_blocks_of_rows_give_the_same_scores(form, monkeypatch, eager_threads):
    X, y = data.table(n_classes=3)
    model = fm.KernelLogisticRegression().fit(form(X), y).model_
    expected = model.scores(X)
    monkeypatch.setattr(basis, "BLOCK", 1000)
    assert_allclose(model.scores(form(X), n_jobs=3), expected, atol=1e-12)


def test_a_version_1_projection_still_loads():
    model = fm.load(FILES / "v1-projection.fmx")  # its rows are [2] and [5]
    assert_allclose(model.transform([ROW]), [[2 * (ROW @ [1, 2]) + 5]])
    with pytest.raises(ValueError, match="LinearDiscriminant"):
        replace(model, projection=None).transform([ROW])


def test_pooled_columns_are_named():
    model = fm.load(FILES / "v1-basis-pooled.fmx")
    assert model.top_features() == [("other columns", 2), ("0 > 2", 1)]


def test_liblinears_format_is_refused(path):
    with pytest.raises(ValueError, match="not linear in its columns"):
        fm.load(FILES / "v1-basis-squares.fmx").save_liblinear(path)
