import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

import fastmaxent as fm
from tests.data import table


def saved(n_classes=2, **changes):
    X, y = table(200, 4, n_classes)
    model = replace(fm.LogisticRegression().fit(X, y).model_, **changes)
    model.save("m")
    fm.write_svmlight("data.svm", X, y)
    return model, X, y


def assert_same(printed, report):
    expected = report.to_dict()
    for key in "roc_auc", "average_precision", "log_loss", "micro", "macro", "best_threshold":
        assert printed[key] == pytest.approx(expected[key])
    assert (printed["confusion"], printed["labels"]) == (expected["confusion"], expected["labels"])


@pytest.mark.parametrize(
    ("option", "goal"),
    [("--cost +1=5", {"costs": {1: 5}}), ("--precision 0.8", {"precision": 0.8})],
)
def test_thresholds(run, option, goal):
    report = fm.evaluate(*saved(), **goal)
    assert_same(run(f"evaluate m data.svm --json {option}").json, report)


@pytest.mark.parametrize(("n_classes", "link"), [(2, "margin"), (3, "margin"), (3, "ovo-margin")])
def test_margins(run, n_classes, link):
    report = fm.evaluate(*saved(n_classes, link=link))
    assert_same(run("evaluate m data.svm --json").json, report)
    assert "with probabilities" in run("evaluate m data.svm --precision 0.5").error


def test_several_labels(run):
    model, X, _ = saved(3, link="multilabel")
    y = [np.flatnonzero(row > 0.3).tolist() for row in X]  # the last label is new
    fm.write_svmlight("data.svm", X, y, multilabel=True)
    rows = [dict(zip("abcd", x, strict=True), label=own) for x, own in zip(X, y, strict=True)]
    Path("data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for name in "data.svm", "data.jsonl":
        assert_same(run(f"evaluate m {name} --json").json, fm.evaluate(model, X, y))
    Path("data.jsonl").write_text(
        "\n".join(map(json.dumps, [*rows, rows[0] | {"label": [1, None]}]))
    )
    assert "201" in run("evaluate m data.jsonl").error
    Path("data.csv").write_text("a,b,c,d,label\n")
    assert "a table has one label a row" in run("evaluate m data.csv").error


def test_the_page_is_drawn_beside_the_report(run):
    saved()
    assert run("evaluate m data.svm --plot page.PNG").out == run("evaluate m data.svm").out
    assert imread("page.PNG", "png").std() > 0.05


def test_bad_options_fail_before_the_data_is_read(run, monkeypatch):
    saved()
    Path("m.png").symlink_to("m")
    assert "ends in none of" in run("evaluate m absent --plot page.txt").error
    assert "same file as the input" in run("evaluate m absent --plot m.png").error
    assert "'spam' is not a class" in run("evaluate m absent --cost spam=2").error
    assert "not LABEL=COST" in run("evaluate m absent --cost 2").error
    for name in [name for name in sys.modules if name.startswith("fastmaxent.plot")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "fastmaxent[plot]" in run("evaluate m absent --plot page.png").error
