from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

import fastmaxent as fm
from fastmaxent.plot.report import page
from tests.data import table
from tests.plot.reading import NAMES, SHOWN, texts


def test_the_curves_enclose_their_areas():
    X, y = table(200, 2, density=0.3)  # empty rows tie
    clf = fm.LogisticRegression().fit(X, y)
    roc, precision_recall, *_ = page(fm.evaluate(clf, X, y, costs=[1, 2])).axes
    p = clf.predict_proba(X)[:, 1]
    assert metrics.auc(*roc.lines[0].get_data()) == pytest.approx(metrics.roc_auc_score(y, p))
    recall, precision = precision_recall.lines[0].get_data()
    assert -np.diff(recall) @ precision[:-1] == pytest.approx(metrics.average_precision_score(y, p))


@pytest.mark.parametrize(
    ("link", "last_two"),
    [
        ("softmax", ["calibration", "confusion"]),
        ("margin", ["confusion", "micro"]),
        ("multilabel", ["calibration", "micro"]),
    ],
)
def test_each_kind_of_model_has_its_page(link, last_two):
    X, y = table(100, 3, 4)
    y = np.array(NAMES)[y]
    model = replace(fm.LogisticRegression().fit(X, y).model_, link=link)
    figure = page(fm.evaluate(model, X, y[:, None].tolist() if link == "multilabel" else y))
    assert [ax.get_title().split()[0] for ax in figure.axes[2:]] == last_two
    assert texts(figure) >= set(SHOWN)
