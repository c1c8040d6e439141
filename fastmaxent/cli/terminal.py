"""Messages and progress, on standard error."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fastmaxent.core.display import printable

PATIENCE = 0.5  # seconds; shorter work shows nothing, and is spared the import of tqdm


def say(message: str) -> None:
    print(f"fastmaxent: {printable(message)}", file=sys.stderr)


def show(text: str) -> None:
    """A result, on standard output, whatever its encoding can hold."""
    encoding = sys.stdout.encoding
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def is_watched() -> bool:
    return sys.stderr.isatty()


@contextmanager
def reading_progress(paths: Sequence[str], wanted: bool = True) -> Iterator[Callable[[int], None]]:
    """A function to tell of each read's size."""
    total = sum(map(os.path.getsize, paths)) if all(map(os.path.isfile, paths)) else None
    with progress("reading", "B", total, wanted) as advance:
        yield advance


@contextmanager
def progress(
    title: str, unit: str, total: int | None = None, wanted: bool = True
) -> Iterator[Callable[..., None]]:
    """A function to tell of more units, and of a note. The bar is gone when the block ends."""
    wanted = wanted and is_watched()
    began, done = time.monotonic(), 0
    bar: Any = None

    def advance(size: int, note: str = "") -> None:
        nonlocal bar, done
        done += size
        if bar is not None:
            bar.set_postfix_str(note, refresh=False)
            bar.update(size)
        elif wanted and time.monotonic() - began >= PATIENCE:
            from tqdm import tqdm

            bar = tqdm(
                None, title, total, False, initial=done, unit=unit, unit_scale=True, postfix=note
            )

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()
