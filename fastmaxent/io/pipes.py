"""Makes a pipe large, so that a read brings a whole block and the writer seldom waits."""

import fcntl
import os
import stat
import sys
from contextlib import ExitStack, suppress

from fastmaxent.io.files import Source

PIPE_SIZE = 2**20  # the most that Linux grants by default


def widened(path: str, stack: ExitStack) -> Source:
    """The source to read in place of `path`. It lasts as long as `stack`."""
    if path != "-" and not stat.S_ISFIFO(os.stat(path).st_mode):
        return path
    pipe = sys.stdin if path == "-" else stack.enter_context(open(path, "rb", 0))  # noqa: SIM115
    if sys.platform == "linux":
        with suppress(OSError):  # standard input is no pipe, or the user's pipes fill their quota
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_SIZE)
    return path if path == "-" else pipe  # type: ignore[return-value]
