"""Prints many numbers at once."""

from functools import partial

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Array

WORK_A_NUMBER = 20


def number_lines(table: Array, separator: str = ",", n_threads: int = 1, digits: int = 0) -> bytes:
    """A line for each row of `table`, or for each number if it has one dimension.

    Numbers look as `repr` shows a float, but a whole one has no ".0". With 1 to 17 `digits` they
    are as C prints them instead: 17 is `%.17g`, and 6 is `%g`.
    """
    table = np.require(table[:, None] if table.ndim == 1 else table, np.float64, ("C", "A"))
    if not table.size:
        return b"\n" * len(table)
    split = Split(len(table), table.size * WORK_A_NUMBER, n_threads)
    lines = partial(kernels.printer.delimited, table, ord(separator), digits, False)
    return b"".join(split.map(lines))
