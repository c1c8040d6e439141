import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import xlogy

from fastmaxent.training.losses.log import LogLoss
from tests import reference

pytestmark = pytest.mark.parametrize("n_classes", [2, 3, 21])


def sample(n_classes, n_rows=300, scale=2):
    rng = np.random.default_rng(n_classes)
    labels = rng.integers(n_classes, size=n_rows, dtype=np.int32)
    loss = LogLoss(labels, rng.uniform(0.1, 3, n_rows), n_classes)
    return loss, scale * rng.standard_normal((n_rows, loss.width)), rng


@pytest.mark.parametrize("scale", [1e-3, 2, 30, 1000])
def test_value_and_residuals_match_the_oracle(n_classes, scale):
    loss, scores, _ = sample(n_classes, scale=scale)
    value, residuals = loss.evaluate(scores)
    assert value == pytest.approx(reference.loss(scores, loss.labels, loss.costs), rel=1e-13)
    assert_allclose(residuals, reference.residuals(scores, loss.labels), atol=1e-12)


def test_residuals_are_the_numerical_gradient(n_classes):
    loss, scores, rng = sample(n_classes)
    step = 1e-5 * rng.standard_normal(scores.shape)
    rise = (loss.evaluate(scores + step)[0] - loss.evaluate(scores - step)[0]) / 2
    slope = np.vdot(loss.costs[:, None] * loss.evaluate(scores)[1], step)
    assert slope == pytest.approx(rise, rel=1e-6)


def test_hessians_are_the_numerical_derivative_of_the_residuals(n_classes):
    loss, scores, rng = sample(n_classes)
    residuals = loss.evaluate(scores)[1]

    def moved(step):
        return (
            loss.evaluate(scores + 1e-5 * step)[1] - loss.evaluate(scores - 1e-5 * step)[1]
        ) / 2e-5

    step = rng.standard_normal(scores.shape)
    assert_allclose(loss.hessian_product(residuals, step, step.copy()), moved(step), atol=1e-8)
    for k, shift in enumerate(np.eye(loss.width)):
        change = loss.costs[:, None] * moved(shift)
        assert_allclose(loss.intercept_hessian(residuals)[k], change.sum(axis=0), atol=1e-7)
        assert_allclose(loss.curvatures(residuals)[:, k], change[:, k], atol=1e-8)


@pytest.mark.parametrize("shrinkage", [1, 0.3])
def test_entropy_is_that_of_the_probabilities(n_classes, shrinkage):
    loss, scores, _ = sample(n_classes, scale=5)
    observed = np.eye(n_classes)[loss.labels]
    mixed = observed + shrinkage * (np.exp(reference.log_probabilities(scores)) - observed)
    expected = -loss.costs @ xlogy(mixed, mixed).sum(axis=1)
    assert loss.entropy(loss.evaluate(scores)[1], shrinkage) == pytest.approx(expected, rel=1e-12)


def test_a_tiny_loss_keeps_its_digits(n_classes):
    loss = LogLoss(np.ones(1, np.int32), np.ones(1), n_classes)
    scores = 100.0 * np.eye(n_classes)[[1], -loss.width :]
    assert loss.evaluate(scores)[0] / np.exp(-100) == pytest.approx(n_classes - 1, rel=1e-12)
