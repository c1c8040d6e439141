"""Features beside scikit-learn's: python -m benchmarks.features [CORPUS.tsv] [--rows N]

A corpus is tab-separated, with a header that names the columns `label` and `text`, and may be
compressed. Without one the texts are seeded, as the dicts always are. The first half of the rows is
fitted, and the second transformed.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import fastmaxent as fm
from benchmarks.measure import CAN_MEASURE_MEMORY, best_seconds, megabytes, with_peak_memory
from fastmaxent.io.files import opened

SINGLE_ROWS = 200
TOKENS_A_TEXT = 200
DICTS_A_TEXT = 8

tfidf = partial(TfidfVectorizer, sublinear_tf=True)
CASES = {
    "words": (fm.TextFeatures(), tfidf()),
    "bigrams": (fm.TextFeatures(2), tfidf(ngram_range=(1, 2))),
    "characters": (fm.TextFeatures(4, analyzer="char"), tfidf(analyzer="char", ngram_range=(1, 4))),
    "dicts": (fm.NamedFeatures(), DictVectorizer()),
}


def read_corpus(path: str) -> tuple[list[str], list[str]]:
    with opened(path) as file:
        header, *rows = (line.decode().split("\t") for line in file.read().splitlines())
    label, text = header.index("label"), header.index("text")
    return [row[text] for row in rows], [row[label] for row in rows]


def seeded_words(size: int) -> list[str]:
    """With the frequencies of Zipf's law, and the frequent ones short."""
    ranks = np.exp(np.random.default_rng(0).uniform(0, np.log(100_000), size)).astype(int)
    lexicon = [np.base_repr(rank**2 + 36, 36) for rank in range(ranks.max() + 1)]
    return [lexicon[rank] for rank in ranks.tolist()]


def seeded_texts(n_rows: int) -> list[str]:
    words = seeded_words(n_rows * TOKENS_A_TEXT)
    return [" ".join(words[i : i + TOKENS_A_TEXT]) for i in range(0, len(words), TOKENS_A_TEXT)]


def seeded_dicts(n_rows: int) -> list[dict[str, Any]]:
    """What a tagger knows of a word and its neighbours."""
    words = seeded_words(n_rows + 4)
    return [
        {f"word{k - 2:+}": words[i + k] for k in range(5)}
        | {"suffix": word[-2:], "pair": f"{words[i + 1]} {word}", "length": len(word)}
        | {"digit": word[0].isdigit()}
        for i, word in enumerate(words[2:-2])
    ]


def compared(task: str, seconds: Sequence[float], peaks: Sequence[int] = ()) -> str:
    scale, unit = (1e3, "ms") if peaks or seconds[0] > 1e-3 else (1e6, "µs")
    times = "".join(f"{scale * s:11,.1f} {unit}" for s in seconds)
    return f"  {task:14}{times}{seconds[1] / seconds[0]:8.1f}x" + "".join(map(megabytes, peaks))


def measure(pair: Sequence[Any], X: Sequence[Any], y: Sequence[Any]) -> Iterator[str]:
    ours, peer = map(clone, pair)
    half = len(X) // 2
    for method, rows in ("fit_transform", X[:half]), ("transform", X[half:]):
        tasks = [partial(getattr(transformer, method), rows) for transformer in (ours, peer)]
        peaks = [with_peak_memory(task)[0] for task in tasks if CAN_MEASURE_MEMORY]
        yield compared(method, [best_seconds(task) for task in tasks], peaks)

    fitted = fm.LogisticRegression(features=ours).fit(X[:half], y[:half])
    # Only the time of the peer's prediction counts, so its weights need no fit.
    last = LogisticRegression()
    last.classes_, last.intercept_ = fitted.classes_, fitted.intercept_
    last.coef_ = np.ones((len(peer.vocabulary_), len(fitted.intercept_))).T
    pipeline, rows = make_pipeline(peer, last), X[half:][:SINGLE_ROWS]
    with tempfile.TemporaryDirectory() as folder:
        fitted.model_.save(path := Path(folder, "model.fmx"))
        model = fm.load(path)
    seconds = [
        best_seconds(lambda: [model.predict_proba_one(x) for x in rows]),
        best_seconds(lambda: [pipeline.predict_proba([x]) for x in rows]),
    ]
    yield compared("one row", [s / len(rows) for s in seconds])


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?")
    parser.add_argument("--rows", type=int, default=50_000, help="the most texts to use")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    given = parser.parse_args(arguments)
    fm.show_config()
    print("\nTime of fastmaxent and of scikit-learn, their ratio, and the peak memory of each")
    for case in given.cases:
        X: Sequence[Any]
        if case != "dicts" and given.corpus:
            X, y = (column[: given.rows] for column in read_corpus(given.corpus))
        else:
            X = (
                seeded_dicts(DICTS_A_TEXT * given.rows)
                if case == "dicts"
                else seeded_texts(given.rows)
            )
            y = np.arange(len(X)) % 2
        print(f"\n{case}: {len(X):,} rows")
        for line in measure(CASES[case], X, y):
            print(line, flush=True)


if __name__ == "__main__":
    main()
