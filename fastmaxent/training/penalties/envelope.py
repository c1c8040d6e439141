"""A shaped penalty with its kinks and walls rounded off: Moreau's envelope.

It is the least, over allowed z, of penalty(z) + (w + give * forces - z) ** 2 / (2 * give): as if
the weights hung on z by springs. The springs' forces are the envelope's gradient. When they equal
the given `forces`, w is z, and an optimum of the envelope is one of the penalty.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from fastmaxent.core.types import Floats
from fastmaxent.core.weights import Weights, as_array
from fastmaxent.training.penalties.elastic_net import Bend, Penalty
from fastmaxent.training.penalties.shaped import ShapedPenalty

BLOCK = 8_192  # weights at a time, so that the many temporaries stay in the cache


@dataclass(frozen=True, eq=False)
class Envelope(Penalty):
    """Its own `l1` and `l2` are zero."""

    penalty: ShapedPenalty
    give: Floats  # one number for each column
    forces: Floats
    damping: Floats  # added to the Hessian alone, for where the loss is flat
    last: list[tuple[Floats, Floats, Bend]] = field(default_factory=list, init=False)

    @property
    def is_centred(self) -> bool:
        return False

    @property
    def is_piecewise(self) -> bool:
        return self.penalty.shape.is_kinked

    def value(self, weights: Weights) -> float:
        anchors, bend = self.anchored(as_array(weights))
        return self.penalty.value(anchors) + float((self.give * bend.gradient**2).sum()) / 2

    def bend(self, weights: Floats) -> Bend:
        return self.anchored(weights)[1]

    def anchored(self, weights: Floats) -> tuple[Floats, Bend]:
        """z, and the envelope's derivatives. A line search asks about the same weights again."""
        if not self.last or self.last[0][0] is not weights:
            step = max(1, BLOCK // weights.shape[1])
            blocks = (slice(first, first + step) for first in range(0, len(weights), step))
            parts = zip(*(self._anchored(weights[own], own) for own in blocks), strict=True)
            anchors, *derivatives = map(np.concatenate, parts)
            self.last[:] = [(weights, anchors, Bend(*derivatives))]
        return self.last[0][1:]

    def _anchored(self, weights: Floats, columns: slice) -> tuple[Floats, ...]:
        penalty, give = self.penalty.take(columns), self.give[columns]
        shape = penalty.shape
        l1, l2, power = penalty.l1 * shape.factors, penalty.l2 * shape.factors, shape.power
        aims = weights + give * self.forces[columns]
        open_aims = penalty.clipped(aims) if shape.is_grouped else aims
        lengths = shape.sizes(open_aims)
        sizes = _shrunk(lengths, give * l1 * power, 1 + give * l2, power)
        directions = open_aims / np.maximum(lengths, 1e-300)
        anchors = penalty.clipped(loose := sizes * directions)
        is_stuck = (anchors != loose) | (open_aims != aims) | ((sizes == 0) & (l1 > 0))

        # Where z moves with the weights, the penalty's own derivatives spare a cancellation.
        secants = l1 * power * np.maximum(sizes, 1e-100) ** (power - 2)
        forces = np.where(is_stuck, (aims - anchors) / give, (secants + l2) * anchors)
        across, along = (c / (1 + give * c) for c in (secants + l2, (power - 1) * secants + l2))
        diagonal = (
            np.where(is_stuck, 1 / give, across if shape.is_grouped else along)
            + self.damping[columns]
        )
        if not shape.is_grouped:
            return anchors, forces, diagonal
        directions *= ~is_stuck
        return anchors, forces, diagonal, (across - along) * directions, directions


def _shrunk(lengths: Floats, a: Floats, b: Floats, power: float) -> Floats:
    """Solves a * x ** (power - 1) + b * x = lengths, for x of at least zero."""
    if power == 1:
        return np.maximum(lengths - a, 0) / b
    # The left side's logarithm is convex in log(x), so Newton's method descends to the root.
    wanted, log_a, log_b = (np.log(np.maximum(x, 1e-300)) for x in (lengths, a, b))
    logs = np.minimum(wanted - log_b, (wanted - log_a) / (power - 1))
    for _ in range(50):
        first, second = np.exp(log_a + (power - 1) * logs - wanted), np.exp(log_b + logs - wanted)
        total = first + second
        logs -= (step := np.log(total) * total / ((power - 1) * first + second))
        if np.abs(step).max(initial=0) < 1e-7:  # the error left is about its square
            break
    return np.exp(logs) * (lengths > 0)
