"""MaxentDistribution against closed forms, optimality conditions and Jaynes's die."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logsumexp

import fastmaxent as fm

DIE = np.c_[1:7]


def fitted(F, counts=None, moments=None, prior=None, **parameters):
    return fm.MaxentDistribution(**parameters).fit(F, counts, moments, prior)


def test_jaynes_die():
    """The Brandeis problem, as solved in "Where do we stand on maximum entropy?"."""
    die = fitted(DIE, moments=[4.5])
    published = [0.05435, 0.07877, 0.11416, 0.16545, 0.23977, 0.34749]
    assert_allclose(die.probabilities_, published, atol=1e-5)
    assert_allclose([die.coef_[0], die.entropy_], [0.37105, 1.61358], atol=1e-5)
    assert np.exp(die.log_partition_) == pytest.approx(26.66365, abs=1e-3)
    assert die.objective_ == pytest.approx(die.entropy_)
    assert_allclose(die.moments(), [[4.5], [4.5]])


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_marginals_give_independence_and_a_prior_keeps_its_odds_ratios(form):
    rng = np.random.default_rng(0)
    F = form(np.c_[np.repeat(np.eye(3), 4, axis=0), np.tile(np.eye(4), (3, 1)), np.ones(12)])
    counts = rng.integers(1, 20, (3, 4))
    rows, columns = counts.sum(axis=1) / counts.sum(), counts.sum(axis=0) / counts.sum()
    for model in fitted(F, counts.ravel()), fitted(F, moments=[*rows, *columns, 1 - 1e-16]):
        assert_allclose(model.probabilities_, np.outer(rows, columns).ravel())
    raked = rng.random((3, 4)) * (np.arange(12) != 0).reshape(3, 4)
    model = fitted(F, moments=[*rows, *columns, 1], prior=raked.ravel())
    expected = logsumexp(F @ model.coef_, b=raked.ravel() / raked.sum())
    assert model.log_partition_ == pytest.approx(expected)
    for _ in range(200):
        raked *= (rows / raked.sum(axis=1))[:, None]
        raked *= columns / raked.sum(axis=0)
    assert_allclose(model.probabilities_, raked.ravel())


@pytest.mark.parametrize(("mean", "deviation"), [(0, 3), (1990, 2), (-500, 40)])
def test_a_mean_and_a_variance_give_a_gaussian(mean, deviation):
    x = np.arange(-1000.0, 2100)
    model = fitted(np.c_[x, x**2], moments=[mean, mean**2 + deviation**2])
    assert_allclose(model.probabilities_, stats.norm.pdf(x, mean, deviation), atol=1e-7)


def test_a_steep_prior_is_tilted_into_another_of_its_family():
    k = np.arange(120)
    model = fitted(k[:, None], moments=[40], prior=stats.poisson.pmf(k, 0.5))
    assert_allclose(model.probabilities_, stats.poisson.pmf(k, 40), atol=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_the_moments_of_any_distribution_are_met(seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([2, 6, 50]), rng.choice([1, 3, 10])
    F = rng.normal(size=shape) * 10 ** rng.uniform(-2, 4, shape[1]) + 100
    p, prior = rng.dirichlet(np.full(len(F), 0.05)), np.exp(20 * rng.normal(size=len(F)))
    misses = (fitted(F, moments=p @ F, prior=prior).probabilities_ - p) @ F
    assert_allclose(misses / F.std(axis=0), 0, atol=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_rounded_moments_of_dependent_columns_give_the_distribution_of_the_exact_ones(seed):
    rng = np.random.default_rng(seed)
    plain = rng.integers(3, size=(rng.choice([4, 40]), 3)).astype(float)
    p = rng.dirichlet(np.ones(len(plain))) * (plain[:, 0] >= seed % 2 * plain[:, 0].max())
    F = np.c_[plain, plain @ rng.normal(size=(3, 4))] / 100 + 1e6
    model = fitted(F, moments=p / p.sum() @ F)
    assert_allclose(model.probabilities_, fitted(plain, p).probabilities_, atol=1e-5)


def test_bounds_and_factors_say_which_moments_must_hold():
    F, jaynes = np.c_[DIE, DIE % 2], fitted(DIE, moments=[4.5]).probabilities_
    at_least = fitted(F, moments=[3, 0.7], bounds=(0, None))
    assert_allclose(at_least.probabilities_, np.tile([0.7, 0.3], 3) / 3)
    for more in {"max_nonzero": 1}, {"C": 1, "l1_ratio": 1, "penalty_factor": [0, 1]}:
        assert_allclose(fitted(F, moments=[4.5, 0.7], **more).probabilities_, jaynes, atol=1e-7)
    assert fitted(DIE, moments=[9], C=3, p_norm=1.5).coef_ == pytest.approx(36)


def test_moments_on_the_boundary_leave_some_rows_no_probability():
    for model in fitted(DIE, moments=6), fitted(DIE, [0, 0, 0, 0, 0, 9]):
        assert_allclose(model.probabilities_, np.eye(6)[5], atol=1e-12)
    assert_array_equal(fitted([[2.0]], moments=[2]).probabilities_, [1])


@pytest.mark.parametrize(
    ("F", "moments", "more"),
    [
        (DIE, [7], {}),
        (DIE, [6.0001], {}),
        (DIE, [5.5], {"prior": [1, 1, 1, 1, 1, 0]}),
        (DIE, [7], {"C": 2, "l1_ratio": 1}),
        (DIE, [7], {"C": 2, "p_norm": 0.5}),
        (DIE, [7], {"C": 2, "penalty_factor": 0}),
        (DIE, [7], {"bounds": (0, None)}),
        (np.c_[DIE, DIE**2], [3, 8.9], {}),
        (np.c_[DIE, DIE], [3, 3.001], {}),
        (np.c_[DIE, np.ones(6)], [3, 1.001], {}),
        (np.eye(3), [0.333] * 3, {}),
        (sp.eye_array(2000), np.full(2000, 1 / 1999), {}),
    ],
)
def test_moments_that_cannot_be_met_are_an_error(F, moments, more):
    with pytest.raises(ValueError, match="cannot be met"):
        fitted(F, moments=moments, **more)


@pytest.mark.parametrize(
    ("mean", "C", "l1_ratio"), [(4.5, 3, 0), (4.5, 3, 1), (6.2, 3, 1), (9, 3, 0.5), (60, 1e4, 0)]
)
def test_with_a_penalty_a_moment_misses_by_its_slope(mean, C, l1_ratio):
    model = fitted(DIE, moments=[mean], C=C, l1_ratio=l1_ratio)
    (w,), (observed, expected) = model.coef_, model.moments()
    assert C * (observed - expected) == pytest.approx(l1_ratio + (1 - l1_ratio) * w)
    penalty = l1_ratio * w + (1 - l1_ratio) / 2 * w**2
    assert model.objective_ == pytest.approx(C * (logsumexp(DIE * w) - mean * w) + penalty)


@pytest.mark.parametrize("parameters", [{"C": 0.1}, {"alpha": 0.2, "l1_ratio": 1}, {}])
def test_counts_are_one_group_of_candidates(parameters):
    rng = np.random.default_rng(0)
    F, counts, prior = rng.normal(size=(30, 4)), rng.poisson(2, 30), rng.dirichlet(np.ones(30))
    model = fitted(F, counts, prior=prior, **parameters)
    group = fm.ConditionalMaxent(**parameters or {"C": np.inf})
    group.fit(F, counts, [0] * 30, offset=np.log(prior))
    assert_allclose(model.coef_, group.coef_, atol=1e-7)
    assert_allclose(model.probabilities_, group.predict_proba(F, [0] * 30, offset=np.log(prior)))


def test_many_sparse_features_are_matched():
    rng = np.random.default_rng(0)
    F = sp.random_array((8000, 1600), density=0.003, rng=rng, format="csr")
    assert_allclose(*fitted(F, moments=rng.dirichlet(np.full(8000, 3)) @ F).moments(), rtol=1e-5)


def test_named_moments_and_samples():
    rows = [{"pips": k, "even": 1 - k % 2} for k in range(1, 7)]
    for F in rows, pd.DataFrame(rows):
        model = fitted(F, moments={"even": 0.25, "pips": 4})
        assert_allclose(model.probabilities_ @ pd.DataFrame(rows), [4, 0.25])
    draws = model.sample(20_000, random_state=0)
    assert_allclose(np.bincount(draws) / 20_000, model.probabilities_, atol=0.01)
    assert_array_equal(model.sample(20_000, random_state=0), draws)
    with pytest.raises(ValueError, match="unlike 'even'"):
        fitted(rows, moments={"pips": 4})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "either counts"),
        ({"counts": [1] * 6, "moments": [3]}, "either counts"),
        ({"counts": [0] * 6}, "counts is 0 in every row"),
        ({"counts": [1] * 6, "prior": [1, 0, 1, 1, 1, 1]}, "row 1, where the prior is 0"),
        ({"moments": [1, 2]}, "1 columns, but moments has shape"),
        ({"moments": [np.nan]}, "nan for column 0"),
        ({"moments": [3], "prior": [1, -1, 1, 1, 1, 1]}, "prior has -1.0 in row 1"),
        ({"moments": [3], "C": 2, "alpha": 1}, "not both"),
    ],
)
def test_bad_input_is_named(given, message):
    with pytest.raises(ValueError, match=message):
        fitted(DIE, **given)
