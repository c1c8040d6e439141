"""What an evaluation may be asked, checked before any row is read."""

from __future__ import annotations

from typing import Any, NamedTuple

from fastmaxent.analysis.ranking import Ranking, Threshold, checked_goal
from fastmaxent.core.types import Array, Floats
from fastmaxent.model.model import Model


class Goal(NamedTuple):
    """What the best threshold is best for."""

    costs: Floats | None
    precision: float | None

    @classmethod
    def of(
        cls, costs: Any, precision: float | None, classes: Array, has_class_probabilities: bool
    ) -> Goal | None:
        if costs is None and precision is None:
            return None
        if len(classes) != 2 or not has_class_probabilities:
            raise ValueError(
                "Costs and a precision choose a threshold, which needs a model of two classes "
                "with probabilities. For another, use `report.rankings[label].best_threshold`."
            )
        table = checked_goal(costs, precision, classes)
        return cls(None if costs is None else table, precision)

    def met(self, rankings: dict[Any, Ranking]) -> Threshold:
        if not rankings:
            raise ValueError("Choosing a threshold needs rows of both classes.")
        (ranking,) = rankings.values()
        return ranking.best_threshold(costs=self.costs, precision=self.precision)


def require_classes(model: Model) -> None:
    if not len(model.classes):
        raise ValueError(
            f"Evaluation measures classifiers, and a model with the {model.link} link has no "
            "classes. Give its predictions to a metric of your own, such as the squared error."
        )
