from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgb

import fastmaxent as fm
from fastmaxent import plot
from tests.data import table
from tests.plot.reading import NAMES, SHOWN, texts


def test_top_features_are_the_largest_weights_of_each_side(ax):
    X, y = table(300, 12)
    clf = fm.LogisticRegression().fit(X, y)
    assert plot.top_features(clf, 2, ax=ax) is ax
    columns = np.argsort(-clf.coef_[0])[[0, 1, -2, -1]]
    assert [bar.get_width() for bar in ax.patches] == clf.coef_[0, columns].tolist()
    assert [label.get_text() for label in ax.get_yticklabels()] == [f"x{j}" for j in columns]


def test_names_stay_text(ax):
    X, y = table(100, 4)
    clf = fm.LogisticRegression().fit(pd.DataFrame(X, columns=NAMES), np.array(["_x", "$y$"])[y])
    assert texts(plot.top_features(clf, ax=ax).figure) >= {*SHOWN, "_x", "$y$"}


@pytest.mark.parametrize("link", ["softmax", "margin"])
def test_a_row_lies_in_the_colour_of_its_prediction(ax, link):
    X, y = table(60, 2, 4, density=1)
    frame, labels = pd.DataFrame(X * [1, 1e3], columns=["$p", "q$"]), np.array(NAMES)[y]
    model = replace(fm.LogisticRegression().fit(frame, labels).model_, link=link)
    assert texts(plot.decision_surface(model, frame, labels, ax=ax).figure) >= {*SHOWN, "$p", "q$"}
    (image,) = ax.images
    left, right, bottom, top = image.get_extent()
    across, up = ((frame.to_numpy() - (left, bottom)) / (right - left, top - bottom) * 300).T
    drawn = image.get_array()[up.astype(int), across.astype(int), :3]
    expected = [to_rgb(f"C{k}") for k in model.scores(frame).argmax(axis=1)]
    assert np.isclose(drawn, expected).all(axis=1).mean() > 0.95  # a pixel may straddle a border


def test_without_an_axis_it_makes_one():
    pyplot.switch_backend("agg")
    ax = plot.top_features(fm.LogisticRegression().fit(*table()).model_)
    assert ax is pyplot.gca()
    pyplot.close(ax.figure)


def test_bad_input_is_named(ax):
    X, y = table(50, 3, 3)
    clf = fm.LogisticRegression()
    with pytest.raises(TypeError, match="fitted"):
        plot.top_features(clf, ax=ax)
    with pytest.raises(ValueError, match="one of the 3 classes"):
        plot.top_features(clf.fit(X, y), ax=ax)
    with pytest.raises(ValueError, match=r"two columns, not \(50, 3\)"):
        plot.decision_surface(clf, X, ax=ax)
