"""What the two LIBLINEAR programs share: their help, and the files that follow their flags."""

from collections.abc import Callable, Sequence
from functools import partial

from fastmaxent.cli.process import exit_status
from fastmaxent.liblinear.flags import UsageError, is_flag

Work = Callable[[Sequence[str]], None]


def status_with_help(work: Work, usage: str, argv: Sequence[str] | None) -> int:
    return exit_status(partial(_with_help, work, usage), argv)


def _with_help(work: Work, usage: str, argv: Sequence[str]) -> None:
    if list(argv) in (["-h"], ["--help"]):
        print(usage)
        return
    try:
        work(argv)
    except UsageError:
        print(usage, flush=True)
        raise


def check_files(words: list[str], required: list[str], most: int) -> None:
    """LIBLINEAR would ignore a late flag, or take it for a file."""
    for word in filter(is_flag, words):
        raise UsageError(f"{word} follows a file name; options must come first.")
    if len(words) < len(required):
        raise UsageError(f"The {required[len(words)]} file is not named.")
    if len(words) > most:
        raise UsageError(f"{words[most]!r} is one file too many.")
