"""Which rows dual ascent visits, and how often.

The kernel notes each row's share of the gap for free, and rows with larger shares are visited more.
Under a hinge, most rows have none, and note minus their slack. All but the nearest of those sleep,
and are only looked at now and then.
"""

from random import Random

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.types import Integers

EVEN_VISITS, TETHERED_VISITS, EARNED_VISITS, MOST_VISITS = 0.6, 0.4, 0.5, 30  # to a row in a pass
SLOW_RATE, SLOW_VISITS = 0.75, 1.5  # a hinge's slow end is the work of a few rows
WATCHED, FEWEST_WATCHED = 0.7, 100  # idle rows that stay awake, for each row that is not idle
WAKING_FALL, WAKING_WORK = 50, 2  # of the gap, and in visits for each sleeper
LOOK, FIXED_COST = 0.35, 100  # a look at a sleeper, and planning a pass, in visits


class Schedule:
    def __init__(self, n_rows: int, may_sleep: bool, random: Random) -> None:
        self.may_sleep, self.random = may_sleep, random
        self.gaps = np.zeros(n_rows, np.float32)
        self.priorities = np.zeros(n_rows, np.float32)
        self.awake: Integers | slice = slice(None)
        self.n_visits, self.waking_gap = 0, 0.0  # since, and at, the last look at every row
        self.earned, self.earlier_gap = EARNED_VISITS, np.inf
        self.was_asleep: Integers | None = None
        self.watched = WATCHED
        self.cost = 0.0  # of the last order, in visits

    @property
    def gap(self) -> float:
        """The sum of the shares, as last noted."""
        return float(np.maximum(self.gaps[self.awake], 0).sum()) + 1e-30

    @property
    def share_moving(self) -> float:
        return np.count_nonzero(self.gaps >= 0) / len(self.gaps)

    def keep_awake(self) -> None:
        self.may_sleep, self.awake, self.earned = False, slice(None), EARNED_VISITS

    def order(self, is_tethered: bool) -> Integers:
        """The rows of the next pass."""
        if not (self.may_sleep and self.gaps.any()):
            return self._draw(is_tethered)
        gap, earlier = self.gap, self.earlier_gap
        self.earlier_gap = gap
        self.earned = SLOW_VISITS if SLOW_RATE * earlier < gap < 1.5 * earlier else EARNED_VISITS
        if isinstance(self.awake, slice):
            self._learn_from_waking(gap)
        awake = self.awake = self._restless()
        order = awake[self._draw(is_tethered)]
        self.n_visits += len(order)
        n_sleepers = len(self.gaps) - len(awake)
        if gap * WAKING_FALL > self.waking_gap and self.n_visits < WAKING_WORK * n_sleepers:
            return order
        self.cost += LOOK * n_sleepers
        is_asleep = np.ones(len(self.gaps), bool)
        is_asleep[awake], self.awake = False, slice(None)
        self.was_asleep = np.flatnonzero(is_asleep)
        # Few sleepers move, so their order matters little, and that of storage is the fastest.
        return np.concatenate([self.was_asleep, order], dtype=np.int32)

    def wake(self) -> None:
        """Look at every row in the next pass."""
        self.waking_gap = np.inf

    def _learn_from_waking(self, gap: float) -> None:
        """Watch more rows if the sleepers turned out to hold most of the gap."""
        if self.was_asleep is not None:
            is_surprised = np.maximum(self.gaps[self.was_asleep], 0).sum() > gap / 2
            self.watched = 2 * self.watched if is_surprised else max(0.8 * self.watched, WATCHED)
        self.n_visits, self.waking_gap = 0, gap

    def _restless(self) -> Integers:
        gaps = self.gaps[self.awake]
        n_moving = int(np.count_nonzero(gaps >= 0))
        n_kept = min(n_moving + int(self.watched * max(n_moving, FEWEST_WATCHED)), len(gaps))
        kept = np.flatnonzero(gaps >= np.partition(gaps, -n_kept)[-n_kept]).astype(np.int32)
        return kept if isinstance(self.awake, slice) else self.awake[kept]

    def _draw(self, is_tethered: bool) -> Integers:
        """Places among the waking rows: each once, or more often the larger its recent gaps."""
        gaps = np.maximum(self.gaps[self.awake], 0)
        visits = np.ones(len(gaps), np.float32)
        if (mean := gaps.mean()) > 1e-25:
            gaps /= mean
            gaps += 0.4 * self.priorities[self.awake]
            self.priorities[self.awake] = gaps
            np.sqrt(gaps, out=visits)
            visits *= self.earned / visits.mean()
            visits += TETHERED_VISITS if is_tethered else EVEN_VISITS
            np.minimum(visits, MOST_VISITS, out=visits)
        order = kernels.shuffle.draw(visits, self.random.getrandbits(64))
        self.cost = len(order) + FIXED_COST
        return order
