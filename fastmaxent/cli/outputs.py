"""Guards the files that a run writes."""

import errno
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, TextIO

from fastmaxent.core.atomic import replacing


class _Rehearsal(Exception):
    """Abandons a file that was opened only to see that it can be."""


def check_output(path: str, inputs: Iterable[str]) -> None:
    """Fails now, before the long work, if saving to `path` would fail or replace an input."""
    # The file that is replaced is the one at the real path, which `missing/../data` too has.
    with suppress(FileNotFoundError):
        _check_apart(os.stat(os.path.realpath(path)), path, inputs)
        if not os.access(os.path.realpath(path), os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    with suppress(_Rehearsal), replacing(path):
        raise _Rehearsal


def check_stdout(inputs: Iterable[str]) -> None:
    """Refuses `>> data`, which would spoil the data, and might never end."""
    if (status := _status("-", sys.stdout)) is not None:
        _check_apart(status, "standard output", inputs)


@contextmanager
def writing(path: str, inputs: Iterable[str]) -> Iterator[BinaryIO]:
    """Standard output for "-"; otherwise a file that takes its name once it is whole."""
    named, stdout = _status(path, sys.stdout), _status("-", sys.stdout)
    if path == "-" or (named and stdout and os.path.samestat(named, stdout)):  # /dev/stdout
        check_stdout(inputs)
        yield sys.stdout.buffer
    elif os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe
        with open(path, "wb") as file:
            yield file
    else:
        check_output(path, inputs)
        with replacing(path) as file:
            yield file


def _check_apart(output: os.stat_result, name: str, inputs: Iterable[str]) -> None:
    for path in inputs:
        status = _status(path, sys.stdin)
        if status and stat.S_ISREG(status.st_mode) and os.path.samestat(status, output):
            source = "standard input" if path == "-" else f"the input {path}"
            raise ValueError(f"{name} is the same file as {source}; write to another")


def _status(path: str, standard: TextIO) -> os.stat_result | None:
    try:
        return os.stat(standard.fileno() if path == "-" else path)
    except (OSError, AttributeError):  # the reader reports a missing input
        return None
