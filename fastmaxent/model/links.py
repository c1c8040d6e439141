"""What each link is: how many scores a row has, and what they mean."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastmaxent.core.types import Array, Floats
from fastmaxent.model.decisions import label_tuple, place_of

MANY = 2**31


class Link(NamedTuple):
    scores: str  # one for each of the "classes", "pairs" of them or "labels"; or one "number"
    n_classes: range
    has_probabilities: bool
    of_two: str | None = None  # the link that it is when there are two classes


LINKS = {
    "logistic": Link("classes", range(2, 3), True),
    "softmax": Link("classes", range(3, MANY), True, "logistic"),
    "ovr": Link("classes", range(1, MANY), True, "logistic"),
    "margin": Link("classes", range(1, MANY), False),
    "ovo": Link("pairs", range(3, MANY), True, "logistic"),
    "ovo-margin": Link("pairs", range(3, MANY), False, "margin"),
    "multilabel": Link("labels", range(1, MANY), True),
    "identity": Link("number", range(1), False),
    "candidates": Link("number", range(1), True),
}
WIDTHS: dict[str, Callable[[int], int]] = {
    "classes": lambda n: 1 if n == 2 else n,
    "pairs": lambda n: n * (n - 1) // 2,
    "labels": lambda n: n,
    "number": lambda n: 1,
}


def resolved(link: str, n_classes: int) -> str:
    """With two classes, several links are one and the same, and it has one name."""
    if link not in LINKS:
        raise ValueError(f"link must be one of {', '.join(map(repr, LINKS))}, not {link!r}.")
    return (n_classes == 2 and LINKS[link].of_two) or link


def width(link: str, n_classes: int) -> int:
    """The linear scores of a row."""
    return WIDTHS[LINKS[link].scores](n_classes)


def require_probabilities(link: str, method: str) -> None:
    if not LINKS[link].has_probabilities:
        raise ValueError(
            f"{method} needs probabilities, and a model with the {link} link has none. "
            "Use its `scores`, or train a LogisticRegression."
        )


def require_class_probabilities(link: str, method: str) -> None:
    require_probabilities(link, method)
    if link == "candidates":
        raise ValueError(f"{method} needs classes, and a model of candidates has none. Use `rank`.")


def has_groups(link: str, groups: Any, offset: Any) -> bool:
    """Whether rows compete. Only then may these be given."""
    if link != "candidates" and (groups is not None or offset is not None):
        raise ValueError(f"groups and offset are for the candidates link, not for {link}.")
    return link == "candidates"


def side(link: str, classes: Array, label: Any) -> tuple[Any, int, int]:
    """The label as the model spells it, the score that speaks of it, and that score's sign."""
    labels, n, scores = label_tuple(classes), len(classes), LINKS[link].scores
    if scores == "number":
        if label is not None:
            raise ValueError(f"A model with the {link} link has no classes, so give no label.")
        return None, 0, 1
    if scores == "pairs":
        if not isinstance(label, tuple) or len(label) != 2 or label[0] == label[1]:
            raise ValueError(
                "This model has a score for each pair of classes. Give two as the label: "
                f"{labels[:2]!r} means the first against the second."
            )
        ours, theirs = (place_of(one, classes) for one in label)
        i, j = sorted((ours, theirs))
        pair = i * (2 * n - i - 1) // 2 + j - i - 1
        return (labels[ours], labels[theirs]), pair, 1 if ours == j else -1
    if label is None and width(link, n) > 1:
        raise ValueError(f"Give the label of one of the {n:,} {scores}.")
    place = n - 1 if label is None else place_of(label, classes)
    if width(link, n) == n:
        return labels[place], place, 1
    return labels[place], 0, 2 * place - 1


def prior_shifts(link: str, log_ratios: Floats) -> Floats:
    """What Bayes' rule adds to the scores when the classes' rates change and p(x | class) stays."""
    if link == "softmax":
        return log_ratios - log_ratios.mean()
    first, second = np.triu_indices(len(log_ratios), 1)
    return log_ratios[second] - log_ratios[first]


def require_bayes(link: str) -> None:
    require_class_probabilities(link, "with_prior")
    if link not in ("logistic", "softmax", "ovo"):
        raise ValueError(
            f"with_prior cannot adjust the {link} link: each score sets one class against a mix "
            "of the others, which new rates would change. Train with weights instead."
        )
