"""TableFeatures beside scikit-learn's ColumnTransformer: python -m benchmarks.tables [FILE]

The seeded table has the shape of the Adult census data: 6 numbers and 8 categories, with gaps.
"""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fastmaxent as fm
from benchmarks.serving import seconds_each
from fastmaxent.io.tables import open_table

LEVELS = 9, 16, 7, 15, 6, 5, 2, 42
FITTED_ROWS, SERVED_ROWS, PEER_ROWS = 30_000, 1000, 10


def seeded(n_rows: int) -> tuple[pd.DataFrame, Any]:
    rng = np.random.default_rng(0)
    columns = {f"number {at}": rng.lognormal(2 * at, 1, n_rows) for at in range(6)}
    columns["number 0"][rng.random(n_rows) < 0.05] = np.nan
    for at, n_levels in enumerate(LEVELS):
        levels = np.array([None, *(f"level {level}" for level in range(1, n_levels))])
        columns[f"category {at}"] = rng.choice(levels, n_rows)
    return pd.DataFrame(columns), np.log(columns["number 1"]) + rng.logistic(size=n_rows) > 2


def from_file(path: str, target: str, ignored: Sequence[str]) -> tuple[pd.DataFrame, Any]:
    with open_table(path) as file:
        frame = pd.DataFrame(file.read(text=[target]).columns)
    return frame.drop(columns=[target, *ignored]), frame[target].to_numpy()


def peer_for(X: pd.DataFrame) -> Any:
    numbers = list(X.select_dtypes("number"))
    return make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore"), list(X.drop(columns=numbers))),
    )


def report(job: str, own: float, other: float, unit: str) -> None:
    print(f"| {job} | {own:,.1f} {unit} | {other:,.1f} {unit} | {other / own:.1f}x |")


def compare_batches(X: pd.DataFrame, storage: str, budget: float) -> None:
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), storage))
    ours, peer = fm.TableFeatures(), peer_for(X)
    assert ours.fit_transform(X).shape == peer.fit_transform(X).shape
    for method in "fit_transform", "transform":
        calls = getattr(ours, method), getattr(peer, method)
        own, other = seconds_each([lambda call=call: call(X) for call in calls], budget)
        report(f"`{method}`, {len(X):,} rows, `{storage}`", own * 1e3, other * 1e3, "ms")


def compare_one_row(X: pd.DataFrame, y: Any, budget: float) -> None:
    peer = make_pipeline(peer_for(X), LogisticRegression(max_iter=1000)).fit(X, y)
    with tempfile.TemporaryDirectory() as folder:
        fm.LogisticRegression().fit(X, y).model_.save(path := Path(folder, "model.fmx"))
        model = fm.load(path)
    records = X[:SERVED_ROWS].to_dict("records")
    frames = [X[at : at + 1] for at in range(PEER_ROWS)]  # building them is not counted
    jobs = (
        lambda: list(map(model.predict_proba_one, records)),
        lambda: list(map(peer.predict_proba, frames)),
    )
    own, other = np.divide(seconds_each(jobs, budget), (len(records), len(frames))) * 1e6
    report("Probabilities of one row", own, other, "us")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="CSV, TSV or Parquet, in place of the seeded table")
    parser.add_argument("--target", default="label", help="the file's column of labels")
    parser.add_argument("--ignore", nargs="*", default=[], help="its columns to leave out")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the seeded table")
    parser.add_argument("--seconds", type=float, default=2, help="to spend on each figure")
    given = parser.parse_args(arguments)
    X, y = from_file(given.file, given.target, given.ignore) if given.file else seeded(given.rows)
    fm.show_config()
    print("\n| Job | fastmaxent | scikit-learn | Ratio |\n| --- | ---: | ---: | ---: |")
    for storage in "str", "object", "category":
        compare_batches(X, storage, given.seconds)
    compare_one_row(X[:FITTED_ROWS], y[:FITTED_ROWS], given.seconds)


if __name__ == "__main__":
    main()
