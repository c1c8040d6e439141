import json

import numpy as np
import pytest
from sklearn import metrics
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastmaxent as fm
from fastmaxent.core.display import aligned


def fitted(labels, n_rows=300):
    rng = np.random.default_rng(len(labels))
    places = np.arange(n_rows) % len(labels)
    X = rng.normal(size=(len(labels), 4))[places] + rng.normal(size=(n_rows, 4))
    y = np.array(labels)[places]
    return fm.LogisticRegression().fit(X, y), X, y


@pytest.mark.parametrize("labels", [[-1, 1], [False, True], ["b", "a", "c"], [2**60, 2**60 + 1, 3]])
@pytest.mark.parametrize("weighted", [False, True])
def test_agrees_with_scikit_learn(labels, weighted):
    clf, X, y = fitted(labels)
    how = {"sample_weight": np.random.default_rng(0).integers(4, size=300) / 3} if weighted else {}
    report, chosen, p = fm.evaluate(clf, X, y, **how), clf.predict(X), clf.predict_proba(X)
    assert report.labels == clf.classes_.tolist()
    assert report.accuracy == pytest.approx(metrics.accuracy_score(y, chosen, **how))
    assert report.log_loss == pytest.approx(metrics.log_loss(y, p, **how))
    area = metrics.roc_auc_score(y, p if len(labels) > 2 else p[:, 1], multi_class="ovr", **how)
    assert report.roc_auc == pytest.approx(area)
    assert np.allclose(report.confusion, metrics.confusion_matrix(y, chosen, **how))
    each = metrics.precision_recall_fscore_support(y, chosen, **how)
    assert np.allclose(list(report.per_class.values()), np.transpose(each))
    for kind in "micro", "macro":
        mean = metrics.precision_recall_fscore_support(y, chosen, average=kind, **how)
        assert getattr(report, kind)[:3] == pytest.approx(mean[:3])
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["labels"] == report.labels


def test_honours_the_decision_rule():
    clf, X, y = fitted([0, 1])
    plain, eager = (fm.evaluate(m, X, y) for m in (clf, clf.model_.with_decision(threshold=0)))
    assert eager.confusion.tolist() == [[0, 150], [0, 150]]
    assert (eager.log_loss, eager.roc_auc) == (plain.log_loss, plain.roc_auc)


def test_takes_a_pipeline():
    _, X, y = fitted(["a", "b"])
    pipeline = make_pipeline(StandardScaler(), fm.LogisticRegression()).fit(X, y)
    assert fm.evaluate(pipeline, X, y).accuracy == pytest.approx(pipeline.score(X, y))


def test_an_absent_class_keeps_its_place_but_not_its_share_of_the_averages():
    clf, X, y = fitted(["a", "b", "c"])
    rows = (y != "b") & (clf.predict(X) != "b")
    X, y = X[rows], y[rows]
    report, p = fm.evaluate(clf, X, y), clf.predict_proba(X)
    assert report.per_class["b"] == (0, 0, 0, 0)
    assert report.macro.f1 == pytest.approx(metrics.f1_score(y, clf.predict(X), average="macro"))
    areas = metrics.roc_auc_score(y == "a", p[:, 0]), metrics.roc_auc_score(y == "c", p[:, 2])
    assert report.roc_auc == pytest.approx(np.mean(areas))


def test_an_unseen_label_is_an_error_of_the_model():
    clf, X, y = fitted(["a", "b"])
    y[:10] = "?"
    report, rest = fm.evaluate(clf, X, y), fm.evaluate(clf, X[10:], y[10:])
    assert (report.labels, report.unseen) == (["a", "b", "?"], ["?"])
    assert report.accuracy == pytest.approx(rest.accuracy * 290 / 300)
    assert (report.log_loss, report.roc_auc) == (rest.log_loss, rest.roc_auc)
    assert "never saw '?'" in str(report)


def test_one_class_has_no_roc_curve():
    clf, X, y = fitted([0, 1])
    report = fm.evaluate(clf, X[y == 1], y[y == 1].astype(float))
    assert report.roc_auc is None
    assert report.log_loss == pytest.approx(-clf.predict_log_proba(X[y == 1])[:, 1].mean())
    assert "undefined" in str(report)


def test_many_classes_print_their_commonest_errors():
    clf, X, y = fitted(list(range(100)), n_rows=150)
    text = str(fm.evaluate(clf, X, y))
    assert "commonest errors" in text
    assert max(map(len, text.splitlines())) < 80


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        (["0", "1"], None, r"None of the labels, such as \['0', '1'\]"),
        ([0, 1, 1], None, "2 rows, but y has 3"),
        ([0, np.nan], None, "nan in row 1"),
        ([0, 1], [1, -1], "-1.0 in row 1"),
        ([0, 1], [0, 0], "weight is zero"),
    ],
)
def test_bad_input_is_named(y, weights, message):
    clf, X, _ = fitted([0, 1])
    with pytest.raises(ValueError, match=message):
        fm.evaluate(clf, X[:2], y, weights)


def test_tables_show_escapes_and_line_up_wide_characters():
    assert aligned([("\x1b[2J", 1), ("日本", 22)]) == "\\x1b[2J   1\n日本     22"
