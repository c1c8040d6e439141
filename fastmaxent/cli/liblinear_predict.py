"""The program `fastmaxent-liblinear-predict`."""

from collections.abc import Sequence

from fastmaxent.cli.liblinear_words import check_files, status_with_help
from fastmaxent.cli.outputs import writing
from fastmaxent.liblinear.flags import predict_flags

USAGE = """\
Usage: fastmaxent-liblinear-predict [options] test_file model_file output_file

-b 1   write each label's probability too (solvers 0, 6 and 7)
-q     print no summary

The test file may be compressed, or - for standard input. The output may be - too."""


def main(argv: Sequence[str] | None = None) -> int:
    return status_with_help(_predict, USAGE, argv)


def _predict(argv: Sequence[str]) -> None:
    flags = predict_flags(argv)
    check_files(flags.rest, ["test", "model", "output"], most=3)
    source, model_path, output = flags.rest
    # NumPy must load after the process is prepared.
    from fastmaxent.liblinear.models import model
    from fastmaxent.liblinear.prediction import write_predictions
    from fastmaxent.model import liblinear_file

    with writing(output, [source, model_path]) as file:
        trained = model(liblinear_file.read(model_path))
        tally = write_predictions(trained, source, file, flags.probabilities)
    if not flags.quiet:
        print(tally.summary(trained.is_regression_model()))


if __name__ == "__main__":
    raise SystemExit(main())
