"""What every program does around its work: signals, and each failure as one line."""

import atexit
import gc
import os
import re
import signal
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from fastmaxent.cli.terminal import say

FAILED, SIGNALLED = 1, 128
GRACE = 2  # seconds

_received: list[int] = [signal.SIGINT]  # the last is behind a KeyboardInterrupt


def exit_status(work: Callable[[Sequence[str]], None], argv: Sequence[str] | None) -> int:
    """Runs `work(argv)`. Without `argv`, the process is the program's own."""
    if argv is None:
        argv = sys.argv[1:]
        _prepare_process()
    try:
        work(argv)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return SIGNALLED + _received[-1]
    except BrokenPipeError:  # as with `| head`, which has all that it wants
        _settle_stdout()
        return 0
    except (ValueError, TypeError, OverflowError, OSError, MemoryError, ImportError) as error:
        say(f"error: {_described(error)}")
        _settle_stdout()
        return FAILED
    return 0


def _prepare_process() -> None:
    # A fit holds BLAS to one thread, and the idle ones would spin on our cores as NumPy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and rows make many objects and few cycles, and none is worth a search at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _terminate)


def _terminate(number: int, _: object) -> NoReturn:
    """Unwinds, which removes temporary files."""
    signal.alarm(GRACE)  # a compiled module that is being imported can swallow the exception
    _received.append(number)  # DuckDB turns the exception into a KeyboardInterrupt
    sys.exit(SIGNALLED + number)


def _settle_stdout() -> None:
    """Drops what cannot be written, or Python would try again at exit, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _described(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    message = str(error) or type(error).__name__
    return re.sub(r"pass categorical=\[(.*?)\]", r"give --categorical \1", message)
