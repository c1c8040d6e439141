"""Models that take texts and dicts: fitting, prediction, explanation and the file."""

import json
import pickle
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.base import clone
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import fastmaxent as fm
from fastmaxent.features.inference import inferred
from fastmaxent.model.container import Section
from tests.features.test_named import dicts
from tests.features.test_text import corpus
from tests.model.test_file import FILES, either_way, rewrite, signed, table

TEXTS, DICTS, Y = corpus(0, 90), dicts(0, 90), np.arange(90) % 3
CASES = {
    "words": (TEXTS, fm.TextFeatures(2)),
    "characters": (TEXTS, fm.TextFeatures((2, 3), analyzer="char", min_count=2)),
    "hashed words": (TEXTS, fm.TextFeatures(2, hash_bits=10)),
    "crosses": (DICTS, fm.NamedFeatures([("word", "tags")])),
    "hashed names": (DICTS, fm.NamedFeatures(hash_bits=10)),
}


def trained(case):
    X, features = CASES[case]
    return X, fm.LogisticRegression(features=features).fit(X, Y).model_


@pytest.mark.parametrize(
    ("X", "peer"), [(TEXTS, TfidfVectorizer(sublinear_tf=True)), (DICTS, DictVectorizer())]
)
def test_inferred_features_give_the_model_of_a_pipeline(X, peer):
    ours = fm.LogisticRegression(tol=1e-12).fit(X[:70], Y[:70])
    pipeline = make_pipeline(peer, linear_model.LogisticRegression(solver="newton-cg", tol=1e-10))
    expected = pipeline.fit(X[:70], Y[:70]).predict_proba(X)
    assert_allclose(ours.predict_proba(X), expected, atol=1e-5)
    assert not hasattr(ours, "n_features_in_")


@pytest.mark.parametrize(
    ("X", "recipe"),
    [
        ([None, "text"], "TextRecipe"),
        ([[], ["a", "b"]], "NamedRecipe"),
        (pd.Series([{"a": 1}]), "NamedRecipe"),
        ([[1, 2], [3, 4]], "NoneType"),
        (pd.DataFrame({"a": [1], "b": [True], "c": pd.Series([0.5], dtype=object)}), "NoneType"),
    ],
)
def test_inference(X, recipe):
    assert type(inferred(X)[0]).__name__ == recipe


def test_texts_may_come_in_other_containers():
    arrow = pytest.importorskip("pyarrow")
    texts, labels = [None, "win a prize", "see you"], [0, 1, 0]
    expected = fm.LogisticRegression().fit(texts, labels).predict_proba(texts)
    for X in arrow.chunked_array([texts]), dict(enumerate(texts)).values():
        assert_array_equal(fm.LogisticRegression().fit(X, labels).predict_proba(X), expected)


@either_way
@pytest.mark.parametrize("case", CASES)
def test_a_loaded_model_agrees_on_batches_and_rows(case, mmap, path):
    X, model = trained(case)
    matrix = clone(CASES[case][1]).fit_transform(X)
    expected = replace(model, features=None).predict_proba(matrix)
    model.save(path)
    loaded, first = fm.load(path, mmap=mmap), path.read_bytes()
    for copy in model, loaded, pickle.loads(pickle.dumps(loaded)), loaded.with_decision():
        assert_allclose(copy.predict_proba(X), expected, rtol=1e-12)
        assert_allclose(copy.predict_proba(matrix), expected, rtol=1e-12)
        assert_allclose([copy.predict_proba_one(x) for x in X], expected, rtol=1e-12)
        assert [copy.predict_one(x) for x in X] == copy.top_k(X, 1)[0][:, 0].tolist()
    assert loaded.top_features(5, 1) == model.top_features(5, 1)
    loaded.save(path)
    assert path.read_bytes() == first


def test_prediction_needs_numpy_alone(path):
    model = trained("words")[1]
    model.save(path)
    code = f"""
import sys
sys.modules.update(dict.fromkeys(["scipy", "sklearn", "pandas", "threadpoolctl", "tqdm"]))
import fastmaxent as fm
model, text = fm.load(sys.argv[1]), {TEXTS[1]!a}
print(model.predict_one(text), model.predict([text])[0], model.explain(text).label)
"""
    out = subprocess.run([sys.executable, "-c", code, path], capture_output=True, check=True).stdout
    assert list(map(int, out.split())) == [model.predict_one(TEXTS[1])] * 3


@pytest.mark.parametrize("hash_bits", [None, 16])
def test_explanations_show_names(hash_bits):
    features = fm.TextFeatures(2, hash_bits=hash_bits)
    texts = ["win a prize", "prize draw", "see you", "you win"]
    model = fm.LogisticRegression(features=features).fit(texts, [1, 1, 0, 0]).model_
    explanation = model.explain("Win a PRIZE, stranger")
    assert explanation.features.tolist() == ["prize", "win prize", "win"]
    assert explanation.score == pytest.approx(model.scores(["Win a PRIZE, stranger"])[0])
    best = "prize" if hash_bits is None else f"#{model.coef.argmax()}"
    assert model.top_features(1) == [(best, model.coef.max())]


def test_printed_names_cannot_steer_a_terminal():
    name = "\x1b[2J\n\x9b\u202e\ud800é"
    model = fm.LogisticRegression().fit([[name], ["b"]], [1, 0]).model_
    assert model.explain(iter([name])).features.tolist() == [name]
    assert r"\x1b[2J\n\x9b\u202e\ud800é = 1" in str(model.explain([name]))


def test_a_wrong_kind_of_input_is_named():
    with pytest.raises(ValueError, match="In x, expected a text, not dict"):
        trained("words")[1].predict_one({"a": 1})
    with pytest.raises(ValueError, match="In x, expected a dict or a list of names, not str"):
        trained("crosses")[1].predict_proba_one("text")
    with pytest.raises(ValueError, match="predict_one"):
        trained("words")[1].predict("text")
    with pytest.raises(ValueError, match="features must be"):
        fm.LogisticRegression(features=TfidfVectorizer()).fit(TEXTS, Y)


def test_a_search_tunes_the_features_and_leaves_the_given_ones_alone():
    given = fm.TextFeatures()
    texts, labels = ["dog bites man", "man bites dog"] * 4, [0, 1] * 4
    fm.LogisticRegression(features=given).fit(texts, labels)
    search = GridSearchCV(fm.LogisticRegression(features=given), {"features__ngrams": [1, 2]}, cv=2)
    assert search.fit(texts, labels).best_params_ == {"features__ngrams": 2}
    assert pickle.loads(pickle.dumps(search)).score(texts, labels) == 1
    assert vars(given) == vars(fm.TextFeatures())


@pytest.mark.parametrize("case", CASES)
def test_whole_weights_repeat_and_drop_rows(case):
    X, features = CASES[case]
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    rows = np.repeat(np.arange(len(X)), weights)
    weighted = fm.LogisticRegression(features=features, tol=1e-12).fit(X, Y, weights)
    repeated = clone(weighted).fit([X[row] for row in rows], Y[rows])
    assert weighted.coef_.shape == repeated.coef_.shape
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-5)


def test_other_weights_count_as_rows_or_are_refused():
    def frequencies(weights):
        fitted = fm.LogisticRegression(alpha=1).fit(["aa bb", "aa cc"], [0, 1], weights)
        return fitted.model_.features.state().arrays["frequencies"].tolist()

    assert frequencies([1e-9, 2.2]) == [3, 1, 2]
    assert frequencies([1e20, 3e20]) == [2**30, 2**28, 3 * 2**28]
    for bad in [1, -1], [1, np.nan], [1], [0, 0]:
        with pytest.raises(ValueError, match="weight"):
            frequencies(bad)


@pytest.mark.parametrize("later", [slice(None, None, -1), slice(50)])
def test_a_warm_start_survives_a_new_vocabulary(later):
    warm = fm.LogisticRegression(warm_start=True, tol=1e-10).fit(TEXTS, Y)
    cold = fm.LogisticRegression(tol=1e-10).fit(TEXTS[later], Y[later])
    warm.fit(TEXTS[later], Y[later])
    assert_allclose(warm.predict_proba(TEXTS), cold.predict_proba(TEXTS), atol=1e-4)


@either_way
def test_version_1_files_still_load(mmap):
    """Each was fitted on two rows, and then given the weight 1 + j for column j."""
    text = fm.load(FILES / "v1-text.fmx", mmap=mmap)  # "Win a prize" and "prize 東京都"
    names = ["win", "prize", "東京", "京都", "win prize", "prize 東京", "東京 京都"]
    assert text.features.names(np.arange(7)) == names
    values = np.array([1 + np.log(3 / 2), 1, 1 + np.log(3 / 2)])
    assert_allclose(
        text.scores(["win PRIZE", "京都"]), [values @ [1, 2, 5] / np.hypot.reduce(values), 4]
    )

    hashed = fm.load(FILES / "v1-hashed.fmx", mmap=mmap)  # counts of 1 or 2 characters, in 6 bits
    assert_array_equal(hashed.scores(["a", "É", "ab"]), [32, 2, 49])

    named = fm.load(FILES / "v1-named.fmx", mmap=mmap)  # {"a": "x", "n": 2} and {"a": "y"}
    assert named.features.names(np.arange(4)) == ["a=x", "n", "a=x & n", "a=y"]
    assert named.scores([{"n": 10, "a": "x"}]).tolist() == [1 + 20 + 30]


@either_way
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(kind="sound"), "newer.*kind 'sound'"),
        (lambda d: d["settings"].update(ngrams=[1, 3]), "damaged.*slots.3"),
        (lambda d: d["settings"].update(ngrams=[2, 2]), "damaged.*frequencies"),
        (lambda d: d["settings"].update(hash_bits=99), "damaged.*hash_bits"),
        (lambda d: d["arrays"].update({"slots.1": d["arrays"]["bytes.1"]}), "damaged"),
        (lambda d: d["arrays"].pop("frequencies"), "newer.*features.5"),
        (lambda d: d.update(parts=3), "damaged"),
    ],
)
def test_a_false_description_is_refused(change, message, mmap, path):
    model = trained("words")[1]
    model.save(path)
    data = path.read_bytes()
    ((offset, size),) = [entry[2:] for entry in table(data) if entry[1] == "features"]
    change(description := json.loads(data[offset : offset + size]))
    rewrite(path, model, Section("features", np.frombuffer(json.dumps(description).encode(), "u1")))
    with pytest.raises(fm.ModelFileError, match=message):
        fm.load(path, mmap=mmap)


@pytest.mark.parametrize("case", ["words", "characters", "crosses"])
def test_a_damaged_vocabulary_answers_or_raises(case, path):
    X, model = trained(case)
    model.save(path)
    sound, rng, answers = path.read_bytes(), np.random.default_rng(0), 0
    sections = [entry[2:] for entry in table(sound) if entry[1].startswith("features.")]
    for offset, size in sections:
        for share in 0.002, 0.05, 1:  # the last leaves no slot empty
            data = bytearray(sound)
            section = np.frombuffer(data, np.uint8, size, offset)
            hit = rng.random(size) < share
            section[hit] = rng.integers(1, 256, hit.sum())
            path.write_bytes(signed(data))
            loaded = fm.load(path)
            with suppress(ValueError):
                answers += np.allclose(loaded.predict_proba(X).sum(axis=1), 1)
                loaded.explain(X[1])
                loaded.features.names(np.arange(loaded.n_features))
    assert answers == 3 * len(sections)
