import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastmaxent as fm
from fastmaxent import OnlineLogisticRegression as Online
from tests.online.cases import problem

ORDER_DEPENDENT = {
    f"check_sample_weight_equivalence_on_{kind}_data": "one heavy row is not several light ones"
    for kind in ("dense", "sparse")
}
TEXTS = ["win a prize now", "lunch at noon", "claim the prize", "see you at lunch"] * 10
LABELS = ["spam", "ham"] * 20


@parametrize_with_checks(
    [Online(), Online("sgd", epochs=3)], expected_failed_checks=lambda _: ORDER_DEPENDENT
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_progressive_loss_is_that_of_each_row_before_it_is_learnt():
    X, y = problem(3, 60)
    X, online, losses = X.sign(), Online(alpha=0.01), []
    online.partial_fit(X[:0], y[:0], classes={1, 2, 3})
    for i in range(60):
        losses.append(-online.predict_log_proba(X[i])[0, y[i] - 1])
        online.partial_fit(X[i], y[i : i + 1])
    assert online.progressive_loss_ == pytest.approx(np.mean(losses), rel=1e-5)
    assert online.n_rows_ == 60


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        ([[1, 2, 3], [1, np.nan, 3]], [7, 8], None, "NaN in row 1"),
        ([[1, 2, 3]], ["a"], None, "cannot be a class beside"),
        ([[1, 2, 3]], [0.5], None, "continuous"),
        ([[1, 2, 3]], [7], [-1], "row 0"),
        ([[1, 2, 3]], [7], [1e300], "limit"),
        ([[1]], [7], None, "1 features"),
        (pd.DataFrame({"b": [1], "a": [1]}), [7], None, "named 'b'"),
        (sp.csr_matrix((1, 2_000_000_000)), [7], None, "at most 268,435,456"),
    ],
)
def test_a_bad_batch_changes_nothing(X, y, weights, message, tmp_path):
    online = Online().partial_fit(pd.DataFrame({"a": [1, 0], "b": [0, 1]}), [0, 1])
    online.save_checkpoint(tmp_path / "before")
    with pytest.raises(ValueError, match=message):
        online.partial_fit(X, y, sample_weight=weights)
    online.save_checkpoint(tmp_path / "after")
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()


@pytest.mark.parametrize(
    "labels", [["b", "a", "ccc"], [True, False], [2**63 + 1, -1, 5], [3, 1.0, 2**53 + 1]]
)
def test_labels_come_back_as_they_went_in(labels, tmp_path):
    X, online = np.eye(len(labels)), Online(learning_rate=1)
    for row, label in [*zip(X, labels, strict=True)] * 9:
        online.partial_fit([row], [label]).save_checkpoint(tmp_path / "state")
        online = Online.from_checkpoint(tmp_path / "state")
    assert online.predict(X).tolist() == labels
    assert online.classes_.tolist() == sorted(labels)


def test_one_class_is_learnt_but_predicts_nothing():
    online = Online().partial_fit([[1.0]], ["a"])
    with pytest.raises(ValueError, match="one class, 'a'"):
        online.predict([[1.0]])


@pytest.mark.parametrize("X", [TEXTS, [{"last": text.split()[-1]} for text in TEXTS]])
def test_texts_and_dicts_are_hashed(X, tmp_path):
    online = Online().partial_fit(X[:7], LABELS[:7])
    online.save_checkpoint(tmp_path / "state")
    resumed = Online.from_checkpoint(tmp_path / "state").partial_fit(X[7:], LABELS[7:])
    resumed.model_.save(tmp_path / "model")
    assert fm.load(tmp_path / "model").predict(X).tolist() == LABELS
    assert_array_equal(resumed.coef_, Online().partial_fit(X, LABELS).coef_)
    assert_array_equal(clone(resumed).fit(X, LABELS).coef_, Online().fit(X, LABELS).coef_)


class Reread:
    def __init__(self, batches):
        self.batches, self.n_read = batches, 0

    def __iter__(self):
        for batch in self.batches:
            self.n_read += 1
            yield batch


def test_files_and_batches_are_learnt_in_order(tmp_path):
    features = fm.TextFeatures(2, hash_bits=10)
    expected = Online(features=features).partial_fit(TEXTS, LABELS).coef_
    path = tmp_path / "mail.txt"
    path.write_text("".join(f"__label__{y} {x}\n" for x, y in zip(TEXTS, LABELS, strict=True)))
    batches = [(TEXTS[:9], LABELS[:9]), (TEXTS[9:], LABELS[9:])]
    for X in path, [str(path)], batches, iter(batches), Reread(batches):
        assert_array_equal(Online(features=features).fit(X).coef_, expected)
    assert Online(epochs=3).fit(reread := Reread(batches)).n_rows_ == 120
    assert reread.n_read == 6


def test_fit_shuffles_and_only_its_first_pass_is_scored():
    X, y = problem(2, 3000)
    X, y = X[np.argsort(y)], np.sort(y)
    once, thrice = Online().fit(X, y), Online(epochs=3).fit(X, y)
    assert log_loss(y, thrice.predict_proba(X)) < log_loss(y, once.predict_proba(X)) < 0.5
    assert once.progressive_loss_ == thrice.progressive_loss_
    assert not np.array_equal(once.coef_, Online(random_state=1).fit(X, y).coef_)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_early_stopping_keeps_the_best_pass(n_classes):
    X, y = problem(n_classes, 600, 300, density=0.05)
    X.resize(600, 3000)
    settings = {"early_stopping": True, "learning_rate": 1, "validation_fraction": 0.3}
    stopped = Online(epochs=500, **settings).fit(X, y)
    assert stopped.n_iter_ == np.argmin(stopped.validation_losses_) + 1
    assert len(stopped.validation_losses_) == stopped.n_iter_ + 2
    assert_array_equal(stopped.coef_, Online(epochs=stopped.n_iter_, **settings).fit(X, y).coef_)
    held = np.random.default_rng(0).permutation(600)[:180]
    assert_allclose(
        min(stopped.validation_losses_), log_loss(y[held], stopped.predict_proba(X[held]))
    )


@pytest.mark.parametrize(
    "parameters",
    [{"method": "adam"}, {"alpha": -1}, {"l1_ratio": 1}, {"learning_rate": 0}, {"epochs": 0}],
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        Online(**parameters).fit([[0], [1]], [0, 1])


def test_what_cannot_be_done_is_refused():
    online = Online().partial_fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="learning began with 'adagrad'"):
        online.set_params(method="sgd").partial_fit([[0]], [0])
    with pytest.raises(ValueError, match="as dicts"):
        Online().fit(pd.DataFrame({"city": ["a", "b"]}), [0, 1])
    with pytest.raises(ValueError, match="early_stopping needs"):
        Online(early_stopping=True).fit([([[0], [1]], [0, 1])])


@pytest.mark.parametrize(("first", "second"), [("M8[D]", "M8[s]"), ("M8[ns]", "i8")])
def test_times_in_another_unit_are_refused_as_labels(first, second):
    y = np.array([1, 2]).astype(first)
    clf = Online().partial_fit(np.eye(2), y)
    with pytest.raises(ValueError, match="but the classes have datetime64"):
        clf.partial_fit(np.eye(2), y.astype(second))
    assert_array_equal(clf.partial_fit(np.eye(2), y).classes_, y)


@pytest.mark.parametrize("n_classes", [2, 12])
def test_threads_take_turns_and_see_only_whole_batches(n_classes, tmp_path):
    X, y = problem(n_classes, 10_000)
    alone, shared = Online(), Online()
    stages = {alone.partial_fit(X, y).coef_.tobytes() for _ in range(12)}

    def learn_and_look(number):
        shared.partial_fit(X, y).save_checkpoint(path := tmp_path / f"{number}.fmc")
        views = shared, pickle.loads(pickle.dumps(shared)), Online.from_checkpoint(path)
        return {view.coef_.tobytes() for view in views}

    with ThreadPoolExecutor(4) as pool:
        assert set().union(*pool.map(learn_and_look, range(12))) <= stages
    assert_array_equal(shared.coef_, alone.coef_)
