"""Check that default settings converge without a warning, under L2, the elastic net and L1."""

from collections.abc import Sequence

from benchmarks.data import MultiLabelError, UnusableDataError, data_parser, describe, load
from benchmarks.measure import report_fit

L1_RATIOS = (0.0, 0.5, 1.0)


def main(argv: Sequence[str] | None = None) -> int:
    args = data_parser(__doc__, nargs="+").parse_args(argv)
    failures = []
    for source in args.data:
        try:
            X, y = load(source, args.fraction)
        except MultiLabelError as error:
            print(f"skipped: {error}")
            continue
        except UnusableDataError as error:
            print(error)
            failures.append(source)
            continue
        print(describe(source, X, y))
        for l1_ratio in L1_RATIOS:
            report = report_fit(X, y, args.C, l1_ratio)
            print(f"  {report}", flush=True)
            if report.warnings:
                failures.append(f"{source} at l1_ratio={l1_ratio:g}")
    print(f"failed: {', '.join(failures)}" if failures else "Every fit converged.")
    return 1 if failures else 0


if __name__ == "__main__":
    raise SystemExit(main())
