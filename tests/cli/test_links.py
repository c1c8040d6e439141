"""`predict`, `evaluate` and `inspect` agree with Python for every kind of model."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

import fastmaxent as fm

_rng = np.random.default_rng(0)
X = _rng.normal(size=(60, 3)).round(2)
Y = (X + _rng.normal(size=X.shape)).argmax(axis=1)
SETS = [set(np.flatnonzero(row > 0).tolist()) for row in X + _rng.normal(size=X.shape)]
QIDS = np.arange(60) % 15  # a group's rows are apart
CHOSEN = (Y == 0).astype(int)
LIBLINEAR = "solver_type {}\nnr_class {}\n{}nr_feature 2\nbias 1\nw\n{}"
ONE, THREE = "1\n-2\n0.5\n", "1 0 -1\n0 1 2\n0.5 0 0\n"


def fitted(estimator, y=Y, *groups):
    return lambda: estimator.fit(X, y, *groups).model_


def softmax():
    return fm.LogisticRegression().fit(X, Y).model_


MODELS = {
    "logistic": fitted(fm.LogisticRegression(), CHOSEN),
    "softmax": softmax,
    "costs": lambda: softmax().with_decision(costs=[1, 5, 1]),
    "ovr": fitted(fm.LogisticRegression(multiclass="ovr")),
    "ovo": fitted(fm.LogisticRegression(multiclass="ovo")),
    "margin of two": fitted(fm.LinearSVM(), CHOSEN),
    "margin": fitted(fm.LinearSVM()),
    "ovo-margin": fitted(fm.LinearSVM(multiclass="ovo")),
    "multilabel": fitted(fm.LogisticRegression(), SETS),
    "one label": fitted(fm.LogisticRegression(), [own & {1} for own in SETS]),
    "thresholds": lambda: replace(softmax(), link="multilabel").with_decision(threshold={1: 0.2}),
    "candidates": fitted(fm.ConditionalMaxent(), CHOSEN, QIDS),
    "kernel": fitted(fm.KernelLogisticRegression()),
    "kernel pairs": fitted(fm.KernelSVM(kernel="polynomial")),
    "squares": fitted(fm.NaiveBayes("gaussian")),
    "indicators": fitted(fm.NaiveBayes("bernoulli")),
    "liblinear": LIBLINEAR.format("L2R_LR", 2, "label 1 0\n", ONE),
    "liblinear ovr": LIBLINEAR.format("L2R_LR", 3, "label 2 0 1\n", THREE),
    "liblinear margin": LIBLINEAR.format("MCSVM_CS", 3, "label 2 0 1\n", THREE),
    "liblinear lone class": LIBLINEAR.format("L2R_LR", 1, "label 1\n", ONE),
    "liblinear one-class": LIBLINEAR.format("ONECLASS_SVM", 2, "rho -1\n", ONE),
    "liblinear identity": LIBLINEAR.format("L2R_L2LOSS_SVR", 2, "", ONE),
}


@pytest.fixture(params=MODELS)
def model(request, run):
    """It is saved as `m`, and rows for it as `data.svm`."""
    make = MODELS[request.param]
    Path("m").write_text(make) if isinstance(make, str) else make().save("m")
    model = fm.load("m")
    fm.write_svmlight("data.svm", X, truth(model), multilabel=model.link == "multilabel", qid=QIDS)
    return model


def truth(model):
    return {"multilabel": SETS, "candidates": CHOSEN, "identity": X[:, 2]}.get(model.link, Y)


def test_predict(run, model):
    groups = {"groups": QIDS} if model.link == "candidates" else {}
    header, *rows = run("predict m data.svm --scores" + " --proba" * model.has_probabilities).rows
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    expected = model.predict(X, **groups)
    if model.link == "multilabel":
        sets = [list(map(int, cell.split())) for cell in columns["prediction"]]
        assert sets == [model.classes[row != 0].tolist() for row in expected]
    else:
        expected = np.isin(np.arange(len(X)), expected) if groups else expected
        assert list(map(float, columns["prediction"])) == pytest.approx(1 * expected)

    def numbers(prefix):
        return np.array([v for k, v in columns.items() if k.split("_")[0] == prefix], float).T

    assert numbers("score") == pytest.approx(model.scores(X).reshape(len(X), -1))
    if model.has_probabilities:
        assert numbers("p") == pytest.approx(model.predict_proba(X, **groups).reshape(len(X), -1))
    else:
        assert "give --scores" in run("predict m data.svm --proba").error
        assert "--threshold does not apply" in run("predict m data.svm --threshold 0.3").error
    if groups:
        assert list(map(int, columns["qid"])) == QIDS.tolist()
    else:
        assert "--candidates does not apply" in run("predict m data.svm --candidates").error


def test_evaluate(run, model):
    y = truth(model)
    if model.link == "identity":
        names = "mean_squared_error", "mean_absolute_error"
        expected = {name: getattr(metrics, name)(y, model.predict(X)) for name in names}
        expected["r_squared"] = metrics.r2_score(y, model.predict(X))
    elif model.link == "candidates":
        p = model.predict_proba(X, groups=QIDS)
        ranked = [y[qid == QIDS][np.argsort(-p[qid == QIDS])] for qid in range(15)]
        expected = {
            "n_without_choice": sum(not own.any() for own in ranked),
            "accuracy": np.mean([own[0] for own in ranked]),
            "mean_reciprocal_rank": np.mean([own.any() / (own.argmax() + 1) for own in ranked]),
            "log_loss": -np.log(p[y == 1]).mean(),
        }
    else:
        report = fm.evaluate(model, X, y).to_dict()
        expected = {name: report[name] for name in ("accuracy", "log_loss", "roc_auc")}
    printed = run("evaluate m data.svm --json").json
    assert {name: printed[name] for name in expected} == pytest.approx(expected)
    assert run("evaluate m data.svm").out.split()[:2] == ["rows", "60"]


def test_inspect(run, model):
    facts = run("inspect m --json --top 2").json
    assert (facts["link"], facts["classes"]) == (model.link, model.classes.tolist())
    assert facts["threshold"] == pytest.approx(model.threshold)
    assert (facts["basis"] or {}).get("kind") == getattr(model.basis, "kind", None)
    sides, text = facts["top_features"], run("inspect m --top 2").out
    if not len(model.classes):
        weights = [-f["weight"] for f in sides[0]["features"]]
        weights += [f["weight"] for f in sides[1]["features"]]
        assert {model.coef.min(), model.coef.max()} <= set(weights)
        return
    assert {side["label"] for side in sides} == set(model.classes.tolist())
    for side in sides:
        label = (side["label"], side["rival"]) if "rival" in side else side["label"]
        pairs = [(feature["name"], feature["weight"]) for feature in side["features"]]
        assert pairs == model.top_features(2, label)
        assert all(f"{weight:.4g}  {name}" in text for name, weight in pairs)


def test_several_labels_can_be_told_apart(run):
    names = np.array(["a b", 'c"', "d,e"], object)
    model = replace(softmax(), link="multilabel", classes=names).with_decision(threshold=0.7)
    model.save("m")
    fm.write_svmlight("data.svm", X, Y)
    cells = [cell for (cell,) in run("predict m data.svm").rows[1:]]
    assert "" in cells
    expected = [names[row != 0].tolist() for row in model.predict(X)]
    assert list(csv.reader(cells, delimiter=" ")) == expected
