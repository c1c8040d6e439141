"""Lets dual ascent work where L2 is weak or absent: an accelerated proximal point method.

A row's update is fast only while it moves the row's own scores little, which takes a strong L2
penalty. So tension / 2 * |w - centre| ** 2 is added, and after each pass the centre follows the
weights, with momentum. The force tension * (w - centre) is then all that keeps the residuals from
proving the true problem solved.

Under L1, the largest outward force sets the gap, and it fades slowly where weight creeps from one
column to a near twin. So near the end the centres get floors, behind which they may not retreat.
The outward forces then vanish within a few passes, and an inward one costs only its weight's share.
"""

from __future__ import annotations

import math
import weakref
from typing import TYPE_CHECKING

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.types import Floats, Integers

if TYPE_CHECKING:
    from fastmaxent.training.solvers.ascent import Ascent

MOST_MOMENTUM, FLOORED_MOMENTUM = 0.9, 0.6
LAGGING, LEADING, RETUNING = 5, 1.5, 1.2  # of the passes' gap against the tether's energy
MOST_RETUNINGS = 50  # in one direction
SETTLING, MOST_FLOORED = 3, 64  # passes


class Tether:
    """Its arrays follow the sums at the flat `places` that have passed the threshold, or all."""

    def __init__(self, ascent: Ascent, places: Integers | None, centres: Floats) -> None:
        self.ascent: Ascent = weakref.proxy(ascent)  # a cycle would keep its arrays after the fit
        self.penalty = ascent.problem.penalty
        self.tension = self.next_tension = ascent.tension
        self.places, self.centres, self.weights = places, centres.copy(), centres.copy()
        self.floors: Floats | None = None
        self.margin = 0.0  # by which L1 is lowered, so that outward forces need not reach zero
        self.wanted_slack, self.n_coasted, self.n_tightenings = 0.6, 0, 0
        if places is not None:
            self.is_placed = np.zeros(ascent.sums.size, np.uint8)
            self.is_placed[places] = True
        self._set_tension(self.tension)
        self._sums[self._own] += self.tension / ascent.unit * centres

    def follow(self, noted_gap: float, allowance: float) -> float:
        """Move the centres. Returns what the tether is expected to add to a certificate's gap."""
        if self.places is not None:
            self._place_newcomers(self.places)
        tension, unit, (l1, l2) = self.tension, self.ascent.unit, (self.penalty.l1, self.penalty.l2)
        sums = self._sums[self._own]
        strain, motion, norm, slack, outward = kernels.following.follow(
            self,
            sums,
            self._momentum(),
            tension / unit,
            self.next_tension / unit,
            self.margin / tension,
        )
        if self.places is not None:
            self._sums[self.places] = sums
        self._set_tension(self.next_tension)
        self.n_coasted += 1
        if self.n_coasted > SETTLING:
            self._retune(noted_gap, tension * (strain if self.floors is None else motion))
        ridge_gap = tension * strain * tension / l2 / 2 if l2 else math.inf
        if not l1:
            return ridge_gap
        slack = tension * slack + norm * l2 * np.abs(self.weights).max(initial=0)
        shrinkage = norm * max(tension * outward - self.margin, 0)
        self._adjust_floors(slack / allowance, shrinkage / allowance, norm / allowance)
        return min(ridge_gap, slack + shrinkage)

    @property
    def _sums(self) -> Floats:
        return self.ascent.sums.ravel()

    @property
    def _own(self) -> Integers | slice:
        return slice(None) if self.places is None else self.places

    def _place_newcomers(self, places: Integers) -> None:
        new = kernels.following.beyond(self._sums, self.ascent.threshold, self.is_placed)
        if len(new):
            self.is_placed[new], zeros = True, np.zeros(len(new))
            self.places = np.append(places, new)
            self.centres = np.append(self.centres, zeros)
            self.weights = np.append(self.weights, zeros)
            self.floors = None if self.floors is None else np.append(self.floors, zeros)

    def _momentum(self) -> float:
        """Nesterov's, which is less the more of the curvature L2 provides."""
        root = math.sqrt(self.penalty.l2 / (self.penalty.l2 + self.tension))
        most = MOST_MOMENTUM if self.floors is None else FLOORED_MOMENTUM
        return min(self.n_coasted / (self.n_coasted + 3), (1 - root) / (1 + root), most)

    def _retune(self, noted_gap: float, energy: float) -> None:
        """Tighter if the passes lag behind the centres, and looser if they wait for them."""
        change = 1 if noted_gap > LAGGING * energy else -1 if noted_gap < LEADING * energy else 0
        if abs(self.n_tightenings + change) <= MOST_RETUNINGS:
            self.n_tightenings += change
            self.next_tension *= RETUNING**change

    def _set_tension(self, tension: float) -> None:
        self.tension = tension
        self.ascent.set_l2(self.penalty.l2 + tension)

    def _adjust_floors(self, slack: float, shrinkage: float, norm: float) -> None:
        """All in allowances. Floors that cannot lead to a certificate are lifted for a while."""
        if self.n_coasted <= SETTLING or not norm:
            return
        if self.floors is None and slack < self.wanted_slack:
            self.floors, self.n_coasted = self.weights.copy(), 0
            self.margin = min(0.15 / norm, 0.01 * self.penalty.l1)
        elif self.floors is not None and (
            slack > max(0.95, shrinkage) or self.n_coasted > MOST_FLOORED
        ):
            self.floors, self.margin, self.wanted_slack = None, 0, self.wanted_slack / 2
        self.ascent.threshold = (self.penalty.l1 - self.margin) / self.ascent.unit
