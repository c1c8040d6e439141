"""The command opens LIBLINEAR's model files."""

from pathlib import Path

import pytest

WEIGHTS = "nr_feature 2\nbias 1\nw\n1 \n-2 \n0.5 \n"
REGRESSION = "solver_type L2R_L2LOSS_SVR\nnr_class 2\n"
DATA = "0 1:1 3:9\n1 2:0.25\n1 2:1\n"  # scores of 1.5, 0 and -1.5


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("solver_type L2R_LR\nnr_class 2\nlabel 0 1\n", "0 1 1"),
        ("solver_type ONECLASS_SVM\nnr_class 2\nrho -1\n", "1 1 -1"),
        (REGRESSION, "1.5 0 -1.5"),
    ],
)
def test_predictions(run, header, expected):
    Path("model").write_text(header + WEIGHTS)
    Path("data").write_text(DATA)
    run("predict model data -o out")
    assert Path("out").read_text().split() == ["prediction", *expected.split()]
