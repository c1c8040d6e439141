"""A model's answers, for a matrix and for a file."""

from typing import BinaryIO

import numpy as np

from fastmaxent.core.csr import Rows
from fastmaxent.core.machine import usable_cores
from fastmaxent.core.types import Floats
from fastmaxent.io.numbers import number_lines
from fastmaxent.io.svmlight_parser import Settings, parse
from fastmaxent.liblinear.data import Table, with_width
from fastmaxent.liblinear.metrics import Tally
from fastmaxent.liblinear.models import model

EXACT_DIGITS, SHORT_DIGITS = 17, 6
NUMBERS_A_BLOCK = 2**19


class Predictor:
    """A model's answers for a matrix of any width, whose column 0 is feature 1."""

    def __init__(self, trained: model, x: Table) -> None:
        self.model, x = trained.scorer, with_width(x, trained.nr_feature)
        if isinstance(x, Rows):
            self.x: Table = Rows(x.indptr, x.indices + 1, x.data, (x.shape[0], x.shape[1] + 1))
        else:
            self.x = np.pad(x, [(0, 0), (1, 0)])

    def labels(self) -> Floats:
        return self.model.predict(self.x).astype(np.float64, copy=False)

    def scores(self) -> Floats:
        scores = self.model.scores(self.x)
        return scores[:, None] if scores.ndim == 1 else scores

    def probabilities(self) -> Floats:
        """In the order of the model's labels, which a Model reverses if they are two."""
        table = self.model.predict_proba(self.x)
        return table[:, ::-1] if table.shape[1] == 2 else table


def require_probabilities(trained: model) -> None:
    if not trained.is_probability_model():
        raise TypeError("-b 1 is only for logistic regression: solvers 0, 6 and 7.")


def write_predictions(trained: model, source: str, file: BinaryIO, probabilities: bool) -> Tally:
    """Each piece of the file is scored as it is parsed, while it is still in the cache."""
    tally, n_threads, digits = Tally(), usable_cores(), EXACT_DIGITS
    if probabilities:
        require_probabilities(trained)
        file.write(" ".join(["labels", *map(str, trained.label)]).encode() + b"\n")
        digits = max(SHORT_DIGITS, len(str(max(map(abs, trained.label)))))  # no label is rounded
    step = NUMBERS_A_BLOCK // trained.nr_class + 1
    settings = Settings(trained.nr_feature, drops_columns=True, zero_based=False)
    for piece in parse(source, settings, n_threads):
        for start in range(0, len(piece.lines), step):
            part = piece.rows(start, start + step)
            shape = len(part.lines), trained.nr_feature
            predictor = Predictor(trained, Rows(part.indptr, part.indices, part.values, shape))
            table = predictor.labels()
            tally.add(part.labels, table)
            if probabilities:
                table = np.column_stack([table, predictor.probabilities()])
            file.write(number_lines(table, " ", n_threads, digits))
    return tally
