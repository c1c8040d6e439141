"""A Model of candidates: one list, a batch and the file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

import fastmaxent as fm

WEIGHTS = np.array([1, -2, 0.5])
MODEL = fm.Model(np.empty(0, int), 3, None, np.zeros(1), WEIGHTS[:, None], None, link="candidates")


@pytest.mark.parametrize("size", [1, 7, 300])
@pytest.mark.parametrize("form", [np.asarray, list, sp.csr_array, pd.DataFrame])
def test_one_list_is_ranked_as_a_batch_is(form, size, path):
    rng = np.random.default_rng(size)
    X, offset = rng.normal(size=(size, 3)), rng.normal(size=size)
    MODEL.save(path)
    model, expected = fm.load(path), softmax(X @ WEIGHTS + offset)
    places, probabilities = model.rank(form(X), offset)
    assert_array_equal(places, np.argsort(-expected))
    assert_allclose(probabilities, expected[places])
    assert_allclose(model.predict_proba(form(X), groups=[0] * size, offset=offset), expected)
    assert_allclose(model.predict_proba_one(form(X)), softmax(X @ WEIGHTS))
    assert (
        model.predict_one(form(X)) == model.predict(X, groups=[0] * size) == (X @ WEIGHTS).argmax()
    )


def test_extreme_scores_ties_and_empty_batches():
    X = np.c_[[1000, -1000, 1000], np.zeros((3, 2))]
    assert_allclose(MODEL.predict_log_proba(X, groups=[4] * 3), np.log(0.5) - np.r_[0, 2000, 0])
    assert MODEL.rank(X)[0].tolist() == [0, 2, 1]
    assert (
        MODEL.predict(X[:0], groups=[]).shape == MODEL.predict_proba(X[:0], groups=[]).shape == (0,)
    )
    assert MODEL.explain([1, 1, 2]).score == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.predict(np.eye(3)), "groups is needed"),
        (lambda model: model.rank([]), "no candidates"),
        (lambda model: model.rank({"a": 1}), "not as a dict"),
        (lambda model: model.rank(np.eye(3), [0, 1]), "3 rows, but offset"),
        (lambda model: model.rank(np.eye(3), [0, np.inf, 1]), "inf in row 1"),
        (lambda model: model.top_k(np.eye(3), 1), "Use `rank`"),
        (lambda model: model.with_decision(costs=[]), "needs classes"),
        (lambda model: model.with_prior([]), "needs classes"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call(MODEL)


def test_a_classifier_takes_no_groups():
    model = fm.Model(np.arange(2), 3, None, np.zeros(1), WEIGHTS[:, None], None)
    for call in lambda X: model.predict(X, groups=[1, 1, 1]), model.rank:
        with pytest.raises(ValueError, match="for the candidates link"):
            call(np.eye(3))


def test_a_version_1_file_still_loads():
    model = fm.load(Path(__file__).with_name("files") / "v1-candidates.fmx")
    assert_allclose(model.predict_proba_one(np.eye(3)), softmax(WEIGHTS))
