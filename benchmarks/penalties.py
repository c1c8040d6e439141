"""The time of a certified fit under each kind of penalty."""

from functools import partial
from typing import Any

import numpy as np

import fastmaxent as fm
from benchmarks.data import data_parser, describe, load
from benchmarks.measure import best_seconds


def cases(n_columns: int, n_classes: int) -> dict[str, dict[str, Any]]:
    factors = {"penalty_factor": np.random.default_rng(0).uniform(0.5, 2, n_columns)}
    positive, lasso = {"bounds": (0, None)}, {"l1_ratio": 1}
    return {
        "L1": lasso,
        "L1, factors": lasso | factors,
        "L1, not negative": lasso | positive,
        **({"L1, grouped": lasso | {"grouped": True}} if n_classes > 2 else {}),
        "L2": {},
        "L2, factors": factors,
        "L2, not negative": positive,
        "p_norm=1.5": {"p_norm": 1.5},
        "p_norm=0.5": {"p_norm": 0.5},
        "max_nonzero=50": {"max_nonzero": 50},
    }


def main(arguments: list[str] | None = None) -> None:
    given = data_parser(__doc__).parse_args(arguments)
    X, y = load(given.data, given.fraction)
    print(describe(given.data, X, y))
    for name, parameters in cases(X.shape[1], len(np.unique(y))).items():
        model = fm.LogisticRegression(given.C, **parameters)
        seconds = best_seconds(partial(model.fit, X, y), repeats=1)
        print(f"{name:18}{seconds:9.3f} s  gap {model.gap_:7.1e}", flush=True)


if __name__ == "__main__":
    main()
