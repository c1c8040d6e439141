"""Tells the user of each step: the progress bar and the callback."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from fastmaxent.training.options import Options, Progress

BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"


@contextmanager
def reporter(options: Options, n_problems: int = 1) -> Iterator[Callable[[Progress], bool]]:
    """A function to call after each step. It says whether the callback asks to stop."""

    def call_back(progress: Progress) -> bool:
        answer = options.callback and options.callback(progress)
        return answer is True or answer is np.True_  # a logger may return its count of bytes

    if not options.verbose:
        yield call_back
        return

    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        monitor_interval = 0  # its monitor thread would outlive the fit

    n_begun = 0
    with Bar(total=1.0, desc="fitting", bar_format=BAR) as bar:

        def show(progress: Progress) -> bool:
            nonlocal n_begun
            n_begun = min(n_begun + (progress.iteration == 1), n_problems)
            share = max(n_begun - 1, 0) + _share_done(progress.gap, options.tol)
            bar.n = share / n_problems
            bar.set_postfix_str(
                f"{progress.solver} step {progress.iteration}, "
                f"objective {progress.objective:.7g}, gap {progress.gap:.1e}"
            )
            return call_back(progress)

        yield show


def _share_done(gap: float, tol: float) -> float:
    """The gap falls about geometrically, so count its digits."""
    if gap <= tol:
        return 1.0
    return math.log(gap) / math.log(max(tol, 1e-16)) if gap < 1 else 0.0
