"""The processes that `command` starts: `python command_peers.py FUNCTION ARGUMENT...`.

Each imports only what its own user would.
"""

import json
import os
import pickle
import sys

VOCABULARY, TEXT_LENGTH = 50_000, 200


def train_sklearn(train: str, model: str, ngrams: str) -> None:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    features = TfidfVectorizer(ngram_range=(1, int(ngrams)), sublinear_tf=True)
    pipeline = make_pipeline(features, LogisticRegression()).fit(*_read(train))
    with open(model, "wb") as file:
        pickle.dump(pipeline, file)


def score_sklearn(model: str, test: str) -> None:
    with open(model, "rb") as file:
        print(json.dumps({"accuracy": pickle.load(file).score(*_read(test))}))


def train_fasttext(train: str, model: str, ngrams: str) -> None:
    import fasttext

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    trained = fasttext.train_supervised(train, wordNgrams=int(ngrams), thread=cores, verbose=0)
    trained.save_model(model)


def score_fasttext(model: str, test: str) -> None:
    import fasttext

    _, precision_at_one, _ = fasttext.load_model(model).test(test)
    print(json.dumps({"accuracy": precision_at_one}))


def generate(n_rows: str, *paths: str) -> None:
    """Words by Zipf's law, each a little likelier in one of two classes."""
    import numpy as np

    rng = np.random.default_rng(0)
    words = np.array([f"w{rank:x}" for rank in range(VOCABULARY)])
    rates = np.exp(0.2 * rng.normal(size=(2, VOCABULARY))) / np.arange(10, VOCABULARY + 10)
    bounds = rates.cumsum(axis=1) / rates.sum(axis=1, keepdims=True)
    for path in paths:
        with open(path, "w", encoding="utf-8") as file:
            for label in rng.integers(2, size=int(n_rows)):
                ranks = bounds[label, :-1].searchsorted(rng.random(TEXT_LENGTH))
                print(f"__label__{label}", " ".join(words[ranks].tolist()), file=file)


def _read(path: str) -> tuple[list[str], list[str]]:
    """Texts and labels, of lines that start with their label."""
    with open(path, encoding="utf-8", newline="\n") as file:
        rows = [line.partition(" ") for line in file if not line.isspace()]
    return [row[2] for row in rows], [row[0].strip() for row in rows]


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
