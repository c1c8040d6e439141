import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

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
    members, columns = y[:, None] == clf.classes_, slice(1 if len(labels) == 2 else 0, None)
    area = metrics.average_precision_score(members[:, columns], p[:, columns], **how)
    assert report.average_precision == pytest.approx(area)
    squares = ((p - members)[:, columns] ** 2).sum(axis=1)
    assert report.brier_score == pytest.approx(
        np.average(squares, weights=how.get("sample_weight"))
    )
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


@pytest.mark.parametrize("labels", [[0, 1], [0, 1, 2]])
def test_calibration_agrees_with_scikit_learn_on_repeated_rows(labels):
    clf, X, y = fitted(labels)
    counts = np.arange(300) % 4
    calibration = fm.evaluate(clf, X, y, counts).calibration
    p, y = clf.predict_proba(X).repeat(counts, axis=0), y.repeat(counts)
    happened, p = (y, p[:, 1]) if len(labels) == 2 else (y == p.argmax(axis=1), p.max(axis=1))
    observed, predicted = calibration_curve(happened, p, n_bins=10)
    sizes = [size for size in np.histogram(p, 10, (0, 1))[0] if size]
    assert np.allclose(calibration.bins, np.transpose([predicted, observed, sizes]))
    assert calibration.error == pytest.approx(np.abs(observed - predicted) @ sizes / len(y))


@pytest.mark.parametrize("goal", [{"costs": {"spam": 8}}, {"precision": 0.95}])
def test_the_best_threshold_does_what_it_says(goal):
    clf, X, y = fitted(["ham", "spam"])
    report = fm.evaluate(clf, X, y, **goal)
    best = report.best_threshold
    after = fm.evaluate(clf.model_.with_decision(threshold=best.threshold), X, y)
    assert after.per_class["spam"][:2] == pytest.approx((best.precision, best.recall))
    miss = 8 if "costs" in goal else 1
    assert best.cost == pytest.approx((after.confusion[0, 1] + miss * after.confusion[1, 0]) / 300)
    assert str(best.threshold) in str(report)


@pytest.mark.parametrize(
    ("labels", "goal", "message"),
    [
        ([0, 1, 2], {"precision": 0.9}, "two classes"),
        ([0, 1], {"precision": 90}, "from 0 to 1"),
        ([0, 1], {"precision": 0.9, "costs": [1, 2]}, "not both"),
        ([0, 1], {"costs": [[1, 0], [0, 1]]}, "cheaper than the right answer"),
        ([0, 1], {"costs": {"1": 2}}, "not a class"),
    ],
)
def test_a_bad_goal_is_named(labels, goal, message):
    with pytest.raises(ValueError, match=message):
        fm.evaluate(*fitted(labels), **goal)


@pytest.mark.parametrize("labels", [[0, 1], [0, 1, 2]])
def test_a_model_without_probabilities_is_ranked_by_its_scores(labels):
    clf, X, y = fitted(labels)
    for model in replace(clf.model_, link="margin"), LinearSVC().fit(X, y):
        report = fm.evaluate(model, X, y)
        scores = (model.scores if isinstance(model, fm.Model) else model.decision_function)(X)
        members = y if len(labels) == 2 else np.eye(3)[y]
        assert report.roc_auc == pytest.approx(metrics.roc_auc_score(members, scores))
        assert report.log_loss is report.calibration is report.to_dict()["brier_score"] is None
        assert "log loss" not in str(report)


def test_a_regression_is_refused():
    clf, X, y = fitted([0, 1])
    with pytest.raises(ValueError, match="identity link has no classes"):
        fm.evaluate(replace(clf.model_, classes=np.empty(0), link="identity"), X, y)


def multilabel():
    clf, X, _ = fitted(["a", "b", "c", "d"])
    model = replace(clf.model_, link="multilabel")
    return model, X, np.random.default_rng(0).random((300, 4)) < model.predict_proba(X)


@pytest.mark.parametrize("form", ["dense", "sparse", "lists", "rows", "frame"])
@pytest.mark.parametrize("weights", [None, np.arange(300) % 4 / 3])
def test_several_labels_agree_with_scikit_learn(form, weights):
    model, X, Y = multilabel()
    y = {"dense": Y, "sparse": sp.csr_array(1 * Y), "lists": [set(model.classes[row]) for row in Y]}
    y |= {"rows": Y.tolist(), "frame": pd.DataFrame(Y, columns=model.classes).iloc[:, ::-1]}
    report, how = fm.evaluate(model, X, y[form], weights), {"sample_weight": weights}
    chosen, p = model.predict(X), model.predict_proba(X)
    for kind in "micro", "macro":
        mean = metrics.precision_recall_fscore_support(Y, chosen, average=kind, **how)
        assert getattr(report, kind)[:3] == pytest.approx(mean[:3])
    each = metrics.precision_recall_fscore_support(Y, chosen, **how)
    assert np.allclose(list(report.per_class.values()), np.transpose(each))
    assert np.allclose(report.confusion, metrics.multilabel_confusion_matrix(Y, chosen, **how))
    assert report.accuracy == pytest.approx(metrics.accuracy_score(Y, chosen, **how))
    assert report.average_precision == pytest.approx(metrics.average_precision_score(Y, p, **how))
    losses = [metrics.log_loss(Y[:, k], p[:, k], **how) for k in range(4)]
    assert report.log_loss == pytest.approx(np.mean(losses))
    assert "exact matches" in str(report)
    json.dumps(report.to_dict(), allow_nan=False)


def test_odd_sets_of_labels():
    model, X, _ = multilabel()
    report = fm.evaluate(model, X[:2], [["a", "new"], []])
    assert (report.unseen, report.per_class["new"]) == (["new"], (0, 0, 0, 1))
    silent = fm.evaluate(model.with_decision(threshold=1), X[:2], [[], []])
    assert (silent.accuracy, silent.micro.f1, silent.roc_auc) == (1, 0, None)
    for y, message in [
        (["a", "b"], "'a' in row 0"),
        (np.ones((2, 3)), r"shape \(2, 3\)"),
        (np.full((2, 4), 2), "2 in row 0, column 0"),
    ]:
        with pytest.raises(ValueError, match=message):
            fm.evaluate(model, X[:2], y)


def test_tables_show_escapes_and_line_up_wide_characters():
    assert aligned([("\x1b[2J", 1), ("日本", 22)]) == "\\x1b[2J   1\n日本     22"
