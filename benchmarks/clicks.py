"""A seeded click log of any length, and svmlight rows in Vowpal Wabbit's format.

python -m benchmarks.clicks generate ROWS SEED > clicks.svm
python -m benchmarks.clicks convert clicks.svm clicks.vw [LABEL...]
"""

import json
import sys
from collections.abc import Iterator, Sequence

import numpy as np

# How many values each field has. Every index has six digits, so that NumPy can write the lines.
FIELDS = [4, 7, 12, 24, 30, 60, 100, 250, 500, 1000, 2000, 4000, 8000, 16000, 40000, 80000]
FIRST_INDEX = 100_000
BLOCK_ROWS = 2**14
INTERCEPT, SPREAD = -2.0, 0.35


def click_blocks(n_rows: int, seed: int) -> Iterator[bytes]:
    """svmlight lines, with skewed values in each field. All seeds share the true weights."""
    sizes = np.array(FIELDS, np.float32)
    starts = np.cumsum([0, *FIELDS[:-1]], dtype=np.int32)
    weights = np.random.default_rng(0).normal(0, SPREAD, sum(FIELDS))
    entries = np.array([b" %d:1" % (FIRST_INDEX + column) for column in range(sum(FIELDS))])
    line = np.dtype([("label", "u1"), ("entries", entries.dtype, len(FIELDS)), ("end", "u1")])
    random = np.random.default_rng([1, seed])
    for start in range(0, n_rows, BLOCK_ROWS):
        ranks = np.exp(random.random((BLOCK_ROWS, len(FIELDS)), np.float32) * np.log(sizes + 0.5))
        columns = starts + ranks.astype(np.int32) - 1
        scores = INTERCEPT + weights.take(columns).sum(axis=1)
        block = np.empty(BLOCK_ROWS, line)
        block["label"] = ord("0") + (random.logistic(size=BLOCK_ROWS) < scores)
        block["entries"], block["end"] = entries.take(columns), ord("\n")
        yield block[: n_rows - start].tobytes()


def convert(source: str, target: str, labels: Sequence[float]) -> dict[str, object]:
    """Writes the rows with labels -1 and 1, or from 1 up, and without values that are 1."""
    labels = labels or sorted({label for label, _ in _rows(source)})
    names = [b"-1", b"1"] if len(labels) == 2 else [b"%d" % (n + 1) for n in range(len(labels))]
    name_of, n_rows, last_index = dict(zip(labels, names, strict=True)), 0, 0
    with open(target, "wb") as file:
        for label, entries in _rows(source):
            file.write(b"%b | %b\n" % (name_of[label], (entries + b" ").replace(b":1 ", b" ")[:-1]))
            last_index = max(last_index, int(entries.rpartition(b" ")[2].partition(b":")[0] or 0))
            n_rows += 1
    return {"labels": labels, "n_rows": n_rows, "last_index": last_index}


def _rows(path: str) -> Iterator[tuple[float, bytes]]:
    with open(path, "rb") as file:
        for line in filter(None, (line.partition(b"#")[0].strip() for line in file)):
            label, _, entries = line.partition(b" ")
            yield float(label), entries


if __name__ == "__main__":
    if sys.argv[1] == "generate":
        sys.stdout.buffer.writelines(click_blocks(*map(int, sys.argv[2:])))
    else:
        print(json.dumps(convert(sys.argv[2], sys.argv[3], list(map(float, sys.argv[4:])))))
