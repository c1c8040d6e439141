"""A fit and its summary beside statsmodels, and evaluate beside scikit-learn's metrics."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
import statsmodels.api as sm
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.exceptions import ConvergenceWarning

import fastmaxent as fm
from benchmarks.data import data_parser, describe, load
from benchmarks.measure import best_seconds


def estimable(X: Any, y: Any, n_columns: int) -> np.ndarray:
    """Dense columns, the fullest, that neither separate nor repeat: statsmodels needs that."""
    counts = sp.csr_array(np.eye(y.max() + 1)[y].T) @ (X != 0)
    counts = (counts.toarray() if sp.issparse(counts) else counts).min(axis=0)
    chosen = np.argsort(-counts, kind="stable")[: min(n_columns, np.count_nonzero(counts >= 5))]
    X = np.asarray(X[:, chosen].toarray() if sp.issparse(X) else X[:, chosen], np.float64)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        while True:
            summary = fm.LogisticRegression(C=np.inf).fit(X, y).summary(X, y)
            if not len(loose := np.nonzero(np.isnan(summary.standard_errors[1:]))[0]):
                return X
            X = np.ascontiguousarray(np.delete(X, loose[-1], axis=1))


def compare_summaries(X: np.ndarray, y: Any, repeats: int) -> None:
    with_ones, errors = sm.add_constant(X), {}

    def ours() -> None:
        summary = fm.LogisticRegression(C=np.inf).fit(X, y).summary(X, y)
        errors["ours"], _ = summary.standard_errors, str(summary)

    def peer() -> None:
        fitted = (sm.Logit if y.max() == 1 else sm.MNLogit)(y, with_ones).fit(disp=0)
        errors["peer"], _ = fitted.bse, str(fitted.summary())

    report(f"fit and table, {X.shape[1]} columns", ours, peer, repeats)
    difference = np.abs(errors["ours"] / errors["peer"] - 1).max()
    print(f"  standard errors differ by at most {difference:.1e}")


def compare_evaluations(X: Any, y: Any, C: float, repeats: int) -> None:
    """Both sides predict with the same model, and that time is included."""
    model = fm.LogisticRegression(C).fit(X, y).model_

    def peer() -> None:
        chosen, p = model.predict(X), model.predict_proba(X)
        metrics.classification_report(y, chosen, zero_division=0)
        metrics.confusion_matrix(y, chosen)
        metrics.log_loss(y, p)
        scores = p[:, 1] if y.max() == 1 else p
        metrics.roc_auc_score(y, scores, multi_class="ovr")
        metrics.average_precision_score(y, scores)
        events = (y, scores) if y.max() == 1 else (y == chosen, p.max(axis=1))
        calibration_curve(*events, n_bins=10)

    report("evaluate", lambda: str(fm.evaluate(model, X, y)), peer, repeats)


def report(job: str, ours: Any, peer: Any, repeats: int) -> None:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # the peer's overflows
        own, other = best_seconds(ours, repeats), best_seconds(peer, repeats)
    print(f"{job}: fastmaxent {own:.4f} s, peer {other:.4f} s, {other / own:.1f}x")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--coefficients", type=int, default=100, help="the most in the summary")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args(arguments)
    X, y = load(given.data, given.fraction)
    print(describe(given.data, X, y))
    compare_evaluations(X, y, given.C, given.repeats)
    compare_summaries(estimable(X, y, max(1, given.coefficients // y.max())), y, given.repeats)


if __name__ == "__main__":
    main()
