import numpy as np
import pytest
from sklearn import metrics

from fastmaxent.analysis.ranking import Ranking


def case(seed):
    """With ties, scores of exactly 0 and 1, and weights for every other seed."""
    rng = np.random.default_rng(seed)
    scores = rng.random(rng.integers(4, 60)).round(1 + seed % 3)
    y = rng.random(len(scores)) < 0.2 + 0.6 * scores
    y[:2] = False, True
    weights = rng.random(len(y)) + 0.1 if seed % 2 else None
    return Ranking.of(scores, y, weights, are_probabilities=True), scores, y, weights


@pytest.mark.parametrize("seed", range(12))
def test_areas_agree_with_scikit_learn(seed):
    ranking, scores, y, weights = case(seed)
    assert ranking.roc_auc == pytest.approx(metrics.roc_auc_score(y, scores, sample_weight=weights))
    area = metrics.average_precision_score(y, scores, sample_weight=weights)
    assert ranking.average_precision == pytest.approx(area)


@pytest.mark.parametrize("costs", [[[0, 1], [1, 0]], [[0, 1], [9, -2]], [[1, 500], [1, 0]]])
def test_no_threshold_costs_less(costs):
    for ranking, scores, y, weights in map(case, range(40)):
        best = ranking.best_threshold(costs=costs)
        first, *others = (
            np.average(np.array(costs)[1 * y, 1 * (scores >= threshold)], weights=weights)
            for threshold in [best.threshold, *scores, 0, 1]
        )
        assert 0 <= best.threshold <= 1
        assert best.cost == pytest.approx(first) == min(others)


def test_no_threshold_with_the_precision_recalls_more():
    for ranking, scores, y, weights in map(case, range(40)):
        precision, recall, _ = metrics.precision_recall_curve(y, scores, sample_weight=weights)
        wanted = np.median(precision[:-1])
        best = ranking.best_threshold(precision=wanted)
        assert best.recall == pytest.approx(recall[precision >= wanted - 1e-12].max())
        reached = np.average(
            y, weights=(scores >= best.threshold) * (1 if weights is None else weights)
        )
        assert best.precision == pytest.approx(reached)
        assert reached >= wanted - 1e-9


def test_a_precision_out_of_reach_names_the_most():
    ranking = Ranking.of(np.array([0.2, 0.9]), np.array([True, False]), None, True)
    with pytest.raises(ValueError, match=r"The most is 0\.5"):
        ranking.best_threshold(precision=0.9)
