"""`fastmaxent predict`: a CSV row for each row of the data, written as the data is read."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any

import numpy as np

from fastmaxent.cli import spreadsheet
from fastmaxent.cli.arguments import COLUMNS, add_model_arguments, model_of
from fastmaxent.cli.labels import class_names
from fastmaxent.cli.outputs import writing
from fastmaxent.cli.scoring import PIECE_SCORES, Scorer
from fastmaxent.core.types import Array
from fastmaxent.io.batch import objects
from fastmaxent.io.numbers import number_lines
from fastmaxent.model.model import Model

# Some rows: the columns that are copied, the predictions, and arrays of further numbers.
Pieces = Generator[tuple[list[Any], Array, list[Array]], None, None]


def add_arguments(parser: ArgumentParser) -> None:
    add_model_arguments(parser, weighted=False)
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", default="-", help="default: stdout")
    add("--proba", action="store_true", help="add each class's probability")
    add("--scores", action="store_true", help="add the scores, which every model has")
    add("--keep", **COLUMNS, help="columns to copy to the output, such as an ID")


def run(arguments: Namespace) -> None:
    with writing(arguments.output, [arguments.model, *arguments.data]) as file:
        model, keep = model_of(arguments), list(dict.fromkeys(arguments.keep))
        if arguments.proba and not model.has_probabilities:
            cause = f"a model with the {model.link} link has no probabilities"
            raise ValueError(f"{cause}; give --scores instead of --proba")
        scorer = Scorer(model, arguments, labelled=False, keep=keep)
        group, n_threads = scorer.request.group, scorer.request.n_threads
        titles = [*keep, *filter(None, [group]), "prediction", *_titles(model, arguments)]
        header = b",".join(map(spreadsheet.cell, titles)) + b"\n"  # waits for a sound first row
        spelled, source = _speller(model, n_threads), _rows if group is None else _candidates
        with closing(source(scorer, arguments, not file.isatty())) as pieces:
            for kept, chosen, numbers in pieces:
                columns = [*map(spreadsheet.cells, kept), spelled(chosen)]
                columns += [number_lines(part, ",", n_threads).splitlines() for part in numbers]
                file.writelines([header, spreadsheet.lines(columns)])
                file.flush()
                header = b""
        file.write(header)


def _rows(scorer: Scorer, arguments: Namespace, progress: bool) -> Pieces:
    with closing(scorer.batches(progress)) as batches:
        for batch in batches:
            for rows, chosen, *numbers in scorer.answers(batch, arguments.proba, arguments.scores):
                kept = [column[rows] for column in batch.kept]
                yield kept, chosen, [part for part in numbers if part is not None]


def _candidates(scorer: Scorer, arguments: Namespace, progress: bool) -> Pieces:
    with closing(scorer.contests(progress)) as contests:
        for contest in contests:
            groups, scores = contest.groups, contest.scores
            chosen, arranged = np.zeros(len(scores), np.intp), groups.arranged(scores)
            chosen[groups.row_at(groups.best(arranged))] = 1
            numbers = [groups.restored(groups.softmax(arranged))] if arguments.proba else []
            numbers += [scores] * arguments.scores
            for start in range(0, len(scores), PIECE_SCORES):
                rows = slice(start, start + PIECE_SCORES)
                *kept, ids = (column[rows].tolist() for column in contest.kept)
                yield [*kept, list(map(str, ids))], chosen[rows], [part[rows] for part in numbers]


def _titles(model: Model, arguments: Namespace) -> list[str]:
    names = class_names(model)
    probabilities = [f"p_{name}" for name in names] or ["p"]
    is_single = len(model.intercept) == 1 and model.link != "multilabel"
    scores = ["score"] if is_single else [f"score_{name}" for name in names]
    return probabilities * arguments.proba + scores * arguments.scores


def _speller(model: Model, n_threads: int) -> Callable[[Array], Iterable[bytes]]:
    """What turns predictions into cells."""
    if model.link == "identity":
        return lambda chosen: number_lines(chosen, ",", n_threads).splitlines()
    names = ["0", "1"] if model.link == "candidates" else class_names(model)
    if model.link != "multilabel":
        cells = objects(list(map(spreadsheet.cell, names)))
        return lambda chosen: cells.take(chosen).tolist()
    words = objects(list(map(_word, names)))
    # A reader would skip a line that held only an empty cell.
    return lambda chosen: [spreadsheet.cell(" ".join(words[row])) or b'""' for row in chosen != 0]


def _word(label: str) -> str:
    """As one of several that spaces set apart."""
    return '"' + label.replace('"', '""') + '"' if re.search('[ "]', label) else label
