import numpy as np
import pandas as pd
import pytest

import fastmaxent as fm
from fastmaxent import plot
from tests.choices import choices
from tests.data import table
from tests.plot.reading import NAMES, SHOWN, texts


def test_the_largest_coefficients_are_named_and_the_others_drawn(ax):
    X, y = table(200, 4, 3)
    path = fm.regularization_path(pd.DataFrame(X, columns=NAMES), y, 6)
    assert plot.coefficient_path(path, 3, label=2, ax=ax) is ax
    coefs = np.array([model.coef[2] for model in path.models])
    least, *largest = np.argsort(np.abs(coefs).max(axis=0))
    largest.sort(key=lambda column: -coefs[-1, column])
    assert np.allclose([line.get_ydata() for line in ax.lines], coefs.T[largest])
    assert np.allclose(ax.collections[0].get_segments(), [np.transpose([path.Cs, coefs[:, least]])])
    assert texts(ax.figure) & set(SHOWN) == {SHOWN[column] for column in largest}


def test_a_path_over_candidates_names_no_class(ax):
    plot.coefficient_path(fm.ConditionalMaxent().path(*choices(), Cs=3), ax=ax)
    assert ax.get_ylabel() == "weight"


@pytest.mark.parametrize(("scoring", "sign"), [("neg_log_loss", -1), ("accuracy", 1)])
def test_the_curve_is_the_mean_over_folds(ax, scoring, sign):
    search = fm.LogisticRegressionCV([0.01, 1, 100], cv=3, scoring=scoring).fit(*table())
    curve, choice = plot.cross_validation(search, ax=ax).lines
    assert np.allclose(curve.get_ydata(), sign * search.scores_[:, 0].mean(axis=0))
    assert choice.get_xdata()[0] == search.C_
    with pytest.raises(TypeError, match="fitted LogisticRegressionCV"):
        plot.cross_validation(fm.LogisticRegressionCV(), ax=ax)
