"""The program `fastmaxent-liblinear-train`."""

import os
import sys
from collections.abc import Sequence
from typing import BinaryIO

from fastmaxent.cli.liblinear_words import check_files, status_with_help
from fastmaxent.cli.outputs import writing
from fastmaxent.liblinear.flags import parameter

USAGE = """\
Usage: fastmaxent-liblinear-train [options] training_file [model_file]

-s solver (default 1)
     0, 7  logistic regression      6  the same under an L1 penalty
     1, 2  SVM, squared hinge       5  the same under an L1 penalty
        3  SVM, hinge               4  Crammer and Singer's multi-class SVM
   11, 12  regression, squared     13  regression, absolute
       21  one-class SVM
-c C       the weight of the loss (default 1)
-wi x      multiply C by x for the label i, as in -w1 5 or -w-1 5
-B bias    add a feature of this value to each row, unless it is negative (default -1)
-R         leave the bias out of the penalty; needs -B 1 and solver 0, 2, 5, 6 or 11
-p p       the error that a regression ignores (default 0.1)
-n nu      the share of outliers, for solver 21 (default 0.5)
-e e       lower is more exact (default 0.01 for solvers 0, 2, 5, 6 and 21;
           0.0001 for solver 11; otherwise 0.1)
-v k       cross-validate with k folds, and write no model
-C         search for C (solvers 0 and 2) or for C and p (solver 11), and write no model
-m threads (default: every core)
-q         print only results

The training file may be compressed, or - for standard input. The model may be - too."""


def main(argv: Sequence[str] | None = None) -> int:
    return status_with_help(_train, USAGE, argv)


def _train(argv: Sequence[str]) -> None:
    param = parameter()
    files = param.read(argv)
    needs_name = files[:1] == ["-"] and not param.has_folds
    check_files(files, ["training", "model"] if needs_name else ["training"], most=2)
    param.check()
    if param.has_folds:
        _validate(param, files[0])
    else:
        output = files[1] if len(files) == 2 else f"{os.path.basename(files[0])}.model"
        with writing(output, files[:1]) as file:
            _save_model(param, files[0], file)


def _validate(param: parameter, source: str) -> None:
    # NumPy must load after the process is prepared.
    from fastmaxent.liblinear.statement import Statement
    from fastmaxent.liblinear.validation import validate

    if param.flag_find_parameters:
        if not param.flag_solver_specified:
            print("Solver not specified. Using -s 2", file=sys.stderr)
        print(f"Doing parameter search with {param.nr_fold}-fold cross validation.")
    validate(Statement.of_file(source, param))


def _save_model(param: parameter, source: str, file: BinaryIO) -> None:
    from fastmaxent.liblinear.fitting import fit
    from fastmaxent.liblinear.statement import Statement
    from fastmaxent.model.liblinear_file import write_to

    trained = fit(Statement.of_file(source, param))  # the matrix's memory now serves the printing
    write_to(file, trained, param.nr_thread)


if __name__ == "__main__":
    raise SystemExit(main())
