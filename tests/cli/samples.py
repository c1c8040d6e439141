"""One small set of rows, and the files that hold it."""

import csv
import json
from pathlib import Path

import numpy as np

N_ROWS = 60
_rng = np.random.default_rng(0)
Y = np.arange(N_ROWS) % 2
X = (_rng.normal(size=(N_ROWS, 3)) + Y[:, None]).round(2)
NAMES = np.array(["ham", "spam"])[Y].tolist()
_WORDS = ["tea", "café", "noon", "home", "see", "you", "win", "prize", "now", "cash"]
TEXTS = [" ".join(_rng.choice(_WORDS[3 * y : 3 * y + 7], 6)) for y in Y]
COLOURS = [["red", "blue", "green"][_rng.integers(2) + y] for y in Y]
DICTS = [{"colour": colour, "size": x[0]} for colour, x in zip(COLOURS, X.tolist(), strict=True)]


def write(path, lines):
    Path(path).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def svmlight(path, labels=Y, rows=X):
    entries = (" ".join(f"{j}:{value}" for j, value in enumerate(x)) for x in rows)
    write(path, map("{} {}".format, labels, entries))


def fasttext(path, labels=NAMES, texts=TEXTS):
    write(path, map("__label__{} {}".format, labels, texts))


def table(path, **columns):
    """As JSON Lines or as CSV, by the extension."""
    rows = zip(*(np.asarray(column, object).tolist() for column in columns.values()), strict=True)
    if path.endswith(".jsonl"):
        return write(path, (json.dumps(dict(zip(columns, row, strict=True))) for row in rows))
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(columns), *rows])
