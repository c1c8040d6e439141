"""Learns from svmlight and fastText files, a block at a time."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from fastmaxent.io import formats
from fastmaxent.io.batch import Batch
from fastmaxent.io.files import InputError, Source, name_of
from fastmaxent.io.line_batches import fasttext_batches, svmlight_batches
from fastmaxent.io.pipes import widened
from fastmaxent.io.svmlight_parser import Settings
from fastmaxent.online.learner import Learner
from fastmaxent.online.stream import Steps, learn_steps, passes


def paths_of(X: Any) -> list[str] | None:
    """The paths, if X is one or a list of them."""
    listed = X if isinstance(X, list | tuple) and X else [X]
    are_paths = all(isinstance(item, str | os.PathLike) for item in listed)
    return list(map(os.fsdecode, listed)) if are_paths else None


def learn_files(
    new_learner: Callable[[bool], Learner], paths: Sequence[str], epochs: int, n_threads: int
) -> Learner:
    """`new_learner` is told whether the files hold texts, as a pipe shows that only when read."""
    check_paths(paths, epochs)
    with ExitStack() as stack:
        first = _opened(paths[0], stack)
        learner = new_learner(first[1] == "fasttext")
        wanted = "svmlight" if learner.feature_map is None else "fasttext"

        def batches() -> Iterator[Batch]:
            for number, path in enumerate(paths):
                with ExitStack() as inner:
                    source, found = _opened(path, inner) if number else first
                    if found not in (wanted, None):
                        cause = f"this is {found} data, but the model learns from {wanted} files"
                        raise InputError(name_of(path), None, cause)
                    if wanted == "svmlight":
                        yield from svmlight_batches(source, Settings(), n_threads)
                    else:
                        yield from fasttext_batches(source)

        def one_pass() -> Steps:
            for batch in filter(len, batches()):
                with batch.placing_errors():
                    prepared = learner.prepare(batch.X, batch.labels, None, n_threads)
                yield prepared

        learn_steps(learner, passes(learner, one_pass, epochs), n_threads)
    return learner


def check_paths(paths: Sequence[str], epochs: int) -> None:
    """Fails now, and not when a long pass comes to the file."""
    if list(paths).count("-") > 1:
        raise ValueError("Standard input can be read only once.")
    for path in paths:
        if (path == "-" or not stat.S_ISREG(os.stat(path).st_mode)) and epochs > 1:
            cause = f"{epochs} epochs need a regular file, which can be read again"
            raise InputError(name_of(path), None, cause)


def _opened(path: str, stack: ExitStack) -> tuple[Source, str | None]:
    """A source, and its format if it shows one."""
    source = widened(path, stack)
    if found := formats.by_extension(path):
        return source, found
    line, source = formats.first_line(source, stack, None)
    return source, formats.by_first_line(line, ())
