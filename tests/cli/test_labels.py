import numpy as np
import pytest

import fastmaxent as fm
from tests.cli import samples
from tests.cli.samples import TEXTS, X, Y


@pytest.mark.parametrize(
    ("spellings", "classes"),
    [
        (["-1", "+1"], [-1, 1]),
        (["2.0", "10.0"], [2, 10]),
        (["FALSE", "TRUE"], [False, True]),
        (["007", "7"], ["007", "7"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        ([str(2**64), str(2**64 + 1)], [2**64, 2**64 + 1]),
    ],
)
def test_labels_come_out_as_they_went_in(run, spellings, classes):
    samples.fasttext("data", np.array(spellings)[Y])
    run("train data -o m")
    model = fm.load("m")
    assert repr(model.classes.tolist()) == repr(classes)
    expected = [spellings[classes.index(label)] for label in model.predict(TEXTS).tolist()]
    assert [label for (label,) in run("predict m data").rows[1:]] == expected
    assert run("evaluate m data --json").json["unseen"] == []


def test_spellings_of_one_label_are_one_class(run):
    labels = [[0, "0", " 0.0"], [1.0, "+1", "1 "]]
    samples.table("data.jsonl", x=X[:, 0], label=[labels[y][row % 3] for row, y in enumerate(Y)])
    run("train data.jsonl -o m")
    assert fm.load("m").classes.tolist() == [0, 1]


@pytest.mark.parametrize("classes", [[0, 1], [0.0, 1.0], ["0", "1"], [False, True], [b"0", b"1"]])
def test_a_model_of_python_finds_its_labels(run, classes):
    clf = fm.LogisticRegression().fit(X, np.array(classes)[Y])
    clf.model_.save("m")
    samples.svmlight("data", ["7", *np.array(["0.0", "+1"])[Y[1:]]])
    report = run("evaluate m data --json").json
    rest = fm.evaluate(clf, X[1:], np.array(classes)[Y[1:]])
    assert [row[:2] for row in report["confusion"][:2]] == rest.confusion.tolist()
    assert report["unseen"] in ([7], ["7"])


@pytest.mark.parametrize(
    ("label", "cause"),
    [
        *[(label, "the row has no label") for label in (None, " ", float("nan"))],
        (0.5, "the label '0.5' is no class"),
        ("NA", "the label 'NA' is no class"),
        ([0, 1], "a row has one label"),
    ],
)
def test_what_is_no_label_is_refused(run, label, cause):
    samples.table("data.jsonl", x=[1, 2, 3], label=[0, 1, label])
    assert run("train data.jsonl -o m").error.startswith(f"data.jsonl:3: {cause}")


def test_labels_that_look_alike(run):
    samples.fasttext("data", ["caf\xe9", "cafe\u0301", "Caf\xe9"])
    assert "'Caf\xe9' and 'caf\xe9' look alike" in run("train data -o m").err
    assert fm.load("m").classes.tolist() == ["Caf\xe9", "caf\xe9"]
