"""The command and Python train the same models, and use each other's."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastmaxent as fm
from fastmaxent.cli import reading, scoring
from tests.cli import samples
from tests.cli.samples import COLOURS, DICTS, NAMES, TEXTS, X, Y

FRAME = pd.DataFrame({"size": X[:, 0], "colour": COLOURS, "zip": np.arange(60) % 7, "note": TEXTS})


def assert_same(run, data, clf, inputs, y):
    """As the command's model `m`, and as each of the two on the file `data`."""
    expected = clf.predict_proba(inputs)
    assert np.allclose(fm.load("m").predict_proba(inputs), expected, atol=1e-6)
    clf.model_.save("python")
    for model in "m", "python":
        assert np.allclose(
            run(f"predict {model} {data} --proba").probabilities, expected, atol=1e-6
        )
        report, wanted = run(f"evaluate {model} {data} --json").json, fm.evaluate(clf, inputs, y)
        assert report["confusion"] == wanted.confusion.tolist()
        assert report["log_loss"] == pytest.approx(wanted.log_loss, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "parameters"),
    [
        ("-C 1", {}),
        ("-C 3 --l1-ratio 0.5 --standardize", {"C": 3, "l1_ratio": 0.5, "standardize": True}),
        ("--alpha 0.1 --no-fit-intercept", {"alpha": 0.1, "fit_intercept": False}),
        ("--class-weight +1=3 --n-jobs 1", {"class_weight": {1: 3}, "n_jobs": 1}),
        ("--class-weight balanced --solver cd", {"class_weight": "balanced", "solver": "cd"}),
    ],
)
def test_svmlight_with_the_estimators_parameters(run, options, parameters):
    samples.svmlight("data")
    assert "60 rows, 3 features, 2 classes" in run(f"train data -o m {options}").out
    clf = fm.LogisticRegression(**parameters).fit(X, Y)
    assert_same(run, "data", clf, X, Y)
    assert fm.load("m").training["parameters"] == clf.model_.training["parameters"]


@pytest.mark.parametrize("data", ["data.txt", "data.csv", "data.jsonl"])
@pytest.mark.parametrize("settings", [{"ngrams": 2}, {"hash_bits": 8, "weighting": "binary"}])
def test_texts(run, data, settings):
    samples.fasttext(data) if data == "data.txt" else samples.table(data, text=TEXTS, label=NAMES)
    options = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in settings.items())
    assert run(f"train {data} -o m {options}").status == 0
    clf = fm.LogisticRegression(features=fm.TextFeatures(**settings)).fit(TEXTS, NAMES)
    assert_same(run, data, clf, TEXTS, NAMES)


def test_hashed_dicts_never_see_their_label(run):
    samples.table("data.jsonl", colour=COLOURS, size=X[:, 0], label=NAMES)
    run("train data.jsonl -o m --hash-bits 2 --crosses colour,size")
    features = fm.NamedFeatures(hash_bits=2, crosses=[("colour", "size")])
    clf = fm.LogisticRegression(features=features).fit(DICTS, NAMES)
    assert_same(run, "data.jsonl", clf, DICTS, NAMES)


@pytest.mark.parametrize("data", ["data.csv", "data.jsonl"])
def test_a_mixed_table_with_weights(run, data):
    weights = np.arange(60) % 3
    samples.table(data, id=range(60), **FRAME, w=weights, label=NAMES)
    summary = run(f"train {data} -o m --categorical zip --ignore id --weight w").out
    assert "read as text: note" in summary
    features = fm.TableFeatures(categorical=["zip"], text=["note"])
    clf = fm.LogisticRegression(features=features).fit(FRAME, NAMES, weights)
    assert_same(run, data, clf, FRAME, NAMES)
    report = run(f"evaluate m {data} --weight w --json").json
    assert report["accuracy"] == pytest.approx(clf.score(FRAME, NAMES, weights))


@pytest.mark.parametrize("data", ["data.csv", "data.jsonl"])
@pytest.mark.parametrize("named", [False, True])
def test_a_model_of_numbers_reads_columns_by_name_or_in_order(run, data, named):
    frame = pd.DataFrame(X, columns=list("abc"))
    clf = fm.LogisticRegression().fit(frame if named else X, Y)
    clf.model_.save("m")
    samples.table(data, id=range(60), **frame[list("cab" if named else "abc")], label=Y)
    rows = run(f"predict m {data} --keep id").rows
    assert rows[1:] == [[str(row), str(y)] for row, y in enumerate(clf.predict(X))]
    if not named:
        assert "takes 3 columns in order, but there are 4" in run(f"predict m {data}").error


def test_lists_of_names_are_the_words_of_lines(run):
    rows = [text.split() for text in TEXTS]
    clf = fm.LogisticRegression().fit(rows, NAMES)
    clf.model_.save("m")
    samples.fasttext("data")
    assert np.allclose(run("predict m data --proba").probabilities, clf.predict_proba(rows))


def test_the_model_remembers_its_columns(run):
    samples.table("data.csv", body=TEXTS, kind=NAMES, id=range(60))
    run("train data.csv -o m --target kind --text body --ignore id")
    samples.table("new.jsonl", kind=NAMES, body=TEXTS)
    expected = fm.evaluate(fm.load("m"), TEXTS, NAMES)
    assert run("evaluate m new.jsonl").out == f"{expected}\n"


def test_several_files_train_one_model(run):
    narrow = np.where(np.arange(60)[:, None] < 20, [1, 1, 0], 1) * X
    samples.svmlight("a", Y[:20], X[:20, :2])
    samples.svmlight("b", Y[20:] * 1.0, X[20:])
    Path("b.gz").write_bytes(gzip.compress(Path("b").read_bytes()))
    Path("empty").touch()
    run("train - empty b.gz -o m", stdin=Path("a").read_bytes())
    assert_same(run, "a empty b.gz", fm.LogisticRegression().fit(narrow, Y), narrow, Y)


def test_a_column_may_be_empty_in_the_first_of_several_tables(run):
    frame = FRAME[["size", "colour"]].assign(colour=[None] * 20 + COLOURS[20:])
    samples.table("a.csv", size=X[:20, 0], colour=[""] * 20, label=Y[:20])
    samples.table("b.csv", label=Y[20:], colour=COLOURS[20:], size=X[20:, 0])
    run("train a.csv b.csv -o m")
    assert_same(run, "a.csv b.csv", fm.LogisticRegression().fit(frame, Y), frame, Y)


def test_small_pieces_give_the_same_output(run, monkeypatch):
    samples.table("data.csv", **FRAME, label=NAMES)
    run("train data.csv -o m")
    whole = run("predict m data.csv --proba --keep zip,size").rows
    monkeypatch.setattr(reading, "CHUNK_ROWS", 17)
    monkeypatch.setattr(scoring, "PIECE_SCORES", 10)
    assert run("predict m data.csv --proba --keep zip,size").rows == whole
    assert [row[1] for row in whole] == ["size", *map(str, X[:, 0])]


def test_svmlight_rows_line_up_with_the_model(run):
    clf = fm.LogisticRegression().fit(X, Y)
    clf.model_.save("m")
    expected = clf.predict_proba([[0, 2, 0], [0, 0, 0]])
    assert np.allclose(run("predict m - --proba", b"1:2 9:5\n0\n").probabilities, expected)
    result = run("predict m - --proba --no-zero-based", b"2:2 9:5\n0\n")
    assert np.allclose(result.probabilities, expected)


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf# made by hand\n\n0\n1 qid:3 1:2\n0 1:1\n",
        b"good day __label__1\nbad day __label__0\n",
        b'\n {"a": 1, "label": 1}\n{"a": 2, "label": 0}',
        b'"a";"label"\n1;1\n2;0\n',
    ],
)
def test_a_pipe_shows_its_format(run, data):
    assert "2 classes" in run("train - -o m", gzip.compress(data)).out


def test_threshold(run):
    samples.svmlight("data")
    run("train data -o m")
    rows = run("predict m data --threshold 0.9 --proba").rows[1:]
    assert [row[0] for row in rows] == [str(int(float(row[2]) >= 0.9)) for row in rows]
    assert run("evaluate m data --threshold 0 --json").json["confusion"] == [[0, 30], [0, 30]]


@pytest.mark.parametrize(
    ("options", "warning"), [("-C inf", "separation"), ("--max-iter 1 -C 100", "--max-iter")]
)
def test_a_doubtful_fit_is_saved_with_a_warning(run, options, warning):
    samples.svmlight("data", X[:, 0].astype(int).clip(0, 1))
    result = run(f"train data -o m {options}")
    assert (result.status, result.err.count("\n")) == (0, 1)
    assert warning in result.err
    assert run("inspect m --json").json["training"]["status"] != "converged"


def test_inspect(run):
    samples.fasttext("data")
    run("train data -o m --ngrams 2")
    facts, model = run("inspect m --json --top 2").json, fm.load("m")
    assert facts["training"] == model.training
    assert facts["features"]["ngrams"] == [1, 2]
    for entry in facts["top_features"]:
        pairs = [(feature["name"], feature["weight"]) for feature in entry["features"]]
        assert pairs == model.top_features(2, entry["label"])
        assert f"  {pairs[0][0]}\n" in run("inspect m").out.split(f"for {entry['label']}")[1]
    assert json.dumps(facts["classes"]) == '["ham", "spam"]'


@pytest.mark.parametrize("form", [list, pd.DataFrame])
def test_a_feature_may_be_named_label(run, form):
    rows = form([{"label": colour} for colour in COLOURS])
    clf = fm.LogisticRegression().fit(rows, Y)
    clf.model_.save("m")
    samples.table("data.jsonl", label=COLOURS)
    assert np.allclose(run("predict m data.jsonl --proba").probabilities, clf.predict_proba(rows))
