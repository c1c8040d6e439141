"""The asv suite: time and peak memory for each kind of problem, and for batch prediction."""

import pickle
from pathlib import Path
from typing import Any

from benchmarks.shapes import generate
from fastmaxent import LogisticRegression

# kind: (shape, C, l1_ratio)
KINDS = {
    "binary-l2": ("text", 10, 0),
    "binary-l2-indicators": ("indicators", 1, 0),
    "binary-l1": ("text", 10, 1),
    "binary-elastic-net": ("text", 10, 0.5),
    "binary-weak-l2": ("indicators", 100, 0),
    "softmax-elastic-net": ("topics", 10, 0.5),
    "softmax-l2": ("topics", 10, 0),
    "softmax-l1": ("topics", 10, 1),
    "dense-binary": ("tall", 1, 0),
    "dense-softmax": ("tall-classes", 1, 0),
    "small": ("small", 1, 0),
}


class _Suite:
    """asv counts `setup` in the peak, so data and models are made earlier, in another process."""

    param_names = ("kind",)
    params = (list(KINDS),)
    fraction = 1.0
    timeout = 600

    def setup_cache(self) -> None:
        for kind, (shape, C, l1_ratio) in KINDS.items():
            X, y = generate(shape, self.fraction)
            fitted = LogisticRegression(C, l1_ratio=l1_ratio).fit(X, y)
            _dump((X, y), f"{shape}.data")
            _dump(fitted, f"{kind}.model")

    def setup(self, kind: str) -> None:
        self.X, self.y = _load(f"{KINDS[kind][0]}.data")


class Fit(_Suite):
    def time_fit(self, kind: str) -> None:
        _, C, l1_ratio = KINDS[kind]
        self.fitted = LogisticRegression(C, l1_ratio=l1_ratio).fit(self.X, self.y)

    def peakmem_fit(self, kind: str) -> None:
        self.time_fit(kind)


class Predict(_Suite):
    def setup(self, kind: str) -> None:
        super().setup(kind)
        self.fitted = _load(f"{kind}.model")

    def time_predict_proba(self, kind: str) -> None:
        self.probabilities = self.fitted.predict_proba(self.X)

    def peakmem_predict_proba(self, kind: str) -> None:
        self.time_predict_proba(kind)


def _dump(thing: object, name: str) -> None:
    Path(name).write_bytes(pickle.dumps(thing, protocol=5))


def _load(name: str) -> Any:
    with open(name, "rb") as file:
        return pickle.load(file)
