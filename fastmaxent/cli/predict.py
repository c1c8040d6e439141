"""`fastmaxent predict`: a CSV row for each row of the data, written as the data is read."""

from argparse import ArgumentParser, Namespace
from contextlib import closing

from fastmaxent.cli import spreadsheet
from fastmaxent.cli.arguments import COLUMNS, add_model_arguments, model_of
from fastmaxent.cli.labels import class_names
from fastmaxent.cli.outputs import writing
from fastmaxent.cli.scoring import Scorer
from fastmaxent.io.batch import objects
from fastmaxent.io.numbers import number_lines


def add_arguments(parser: ArgumentParser) -> None:
    add_model_arguments(parser, weighted=False)
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", default="-", help="default: stdout")
    add("--proba", action="store_true", help="add each class's probability")
    add("--keep", **COLUMNS, help="columns to copy to the output, such as an ID")


def run(arguments: Namespace) -> None:
    with writing(arguments.output, [arguments.model, *arguments.data]) as file:
        model, keep = model_of(arguments), list(dict.fromkeys(arguments.keep))
        scorer = Scorer(model, arguments, labelled=False, keep=keep)
        names, n_threads = class_names(model), scorer.request.n_threads
        labels = objects(list(map(spreadsheet.cell, names)))
        titles = [*keep, "prediction", *(f"p_{name}" for name in names if arguments.proba)]
        header = b",".join(map(spreadsheet.cell, titles)) + b"\n"  # waits for a sound first row
        with closing(scorer.batches(progress=not file.isatty())) as batches:
            for batch in batches:
                for rows, chosen, probabilities in scorer.answers(batch, arguments.proba):
                    columns = [spreadsheet.cells(column[rows]) for column in batch.kept]
                    if model.link == "identity":
                        columns.append(number_lines(chosen, ",", n_threads).splitlines())
                    else:
                        columns.append(labels.take(chosen).tolist())
                    if probabilities is not None:
                        columns.append(number_lines(probabilities, ",", n_threads).splitlines())
                    file.writelines([header, spreadsheet.lines(columns)])
                    header = b""
                file.flush()
        file.write(header)
