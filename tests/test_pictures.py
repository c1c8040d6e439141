"""The examples that compare classifiers show what their titles say."""

import pytest

pytest.importorskip("matplotlib")

from examples import learning_curves, outliers, surfaces


@pytest.fixture
def picture(tmp_path):
    yield (path := tmp_path / "picture.png")
    assert path.read_bytes().startswith(b"\x89PNG")


def test_only_kernels_follow_spirals(picture):
    for name, accuracy in surfaces.main(picture).items():
        assert (accuracy > 0.95) == name.startswith("Kernel")


def test_the_learning_curves_cross(picture):
    bayes, logistic = learning_curves.main(picture, repeats=3).values()
    assert bayes[3] < logistic[3]
    assert bayes[-1] > logistic[-1]


def test_outliers_hurt_least_squares_alone(picture):
    squares, logistic = outliers.main(picture).values()
    assert squares[1] < squares[0] - 0.04
    assert logistic[1] >= logistic[0]
