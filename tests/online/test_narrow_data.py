import numpy as np
import pytest
from sklearn.metrics import log_loss

import fastmaxent as fm


@pytest.mark.parametrize("method", ["adagrad", "ftrl", "sgd"])
@pytest.mark.parametrize(("n_rows", "l1_ratio"), [(20_000, 0), (2_000, 1)])
def test_default_rates_suit_a_few_noisy_columns(method, n_rows, l1_ratio):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2 * n_rows, 3))
    y = rng.logistic(size=len(X)) < X[:, 0]
    train, test = (X[:n_rows], y[:n_rows]), X[n_rows:]
    penalty = {"alpha": 1e-4, "l1_ratio": 1} if l1_ratio else {}
    online = fm.OnlineLogisticRegression(method, **penalty).fit(*train)
    batch = fm.LogisticRegression(**penalty).fit(*train)
    losses = [log_loss(y[n_rows:], fitted.predict_proba(test)) for fitted in (online, batch)]
    assert losses[0] < 1.05 * losses[1]
