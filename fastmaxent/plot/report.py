"""An evaluation on one page. It needs no screen, and leaves pyplot alone."""

from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import ConfusionMatrixDisplay, PrecisionRecallDisplay, RocCurveDisplay

from fastmaxent.analysis.ranking import Ranking
from fastmaxent.analysis.report import Report
from fastmaxent.core.types import Array
from fastmaxent.plot.canvas import literal

MOST_CURVES, MOST_LABELS, MOST_NUMBERED = 8, 20, 10


def save_page(report: Report, file: BinaryIO, format: str) -> None:
    page(report).savefig(file, format=format, dpi=110)


def page(report: Report) -> Figure:
    """The first four pictures that the report has the facts for."""
    panels: list[Callable[[Report, Axes], None]] = []
    panels += [_roc, _precision_recall] * bool(report.rankings)
    panels += [_calibration] * (report.calibration is not None)
    panels += [_confusion] * (not report.is_multilabel)
    panels = [*panels, _f1][:4]
    n_rows, n_columns = (2, 2) if len(panels) == 4 else (1, len(panels))
    figure = Figure((6 * n_columns, 5.5 * n_rows), layout="constrained")
    for panel, ax in zip(
        panels, figure.subplots(n_rows, n_columns, squeeze=False).flat, strict=True
    ):
        panel(report, ax)
    right = "exact matches" if report.is_multilabel else "accuracy"
    figure.suptitle(f"{report.n_rows:,} rows, {right} {report.accuracy:.4f}", fontsize="x-large")
    return figure


def _roc(report: Report, ax: Axes) -> None:
    for ranking in (shown := _rankings(report)).values():
        # Each score is two corners: before the rows that have it, and after them.
        false = np.column_stack([ranking.false_above, ranking.false_alarms]) / ranking.n_negatives
        fpr, tpr = np.r_[0, false.ravel(), 1], np.r_[0, 0, ranking.recall.repeat(2)]
        RocCurveDisplay(fpr=fpr, tpr=tpr).plot(ax=ax)
    _name_curves(ax, report, {label: one.roc_auc for label, one in shown.items()}, "lower right")
    ax.plot([0, 1], [0, 1], "k:")
    ax.set(title=f"ROC-AUC {report.roc_auc:.4f}", xlabel="false positive rate", ylabel="recall")


def _precision_recall(report: Report, ax: Axes) -> None:
    for ranking in (shown := _rankings(report)).values():
        precision, recall = np.r_[ranking.precision[::-1], 1], np.r_[ranking.recall[::-1], 0]
        PrecisionRecallDisplay(precision, recall).plot(ax=ax)
    areas = {label: ranking.average_precision for label, ranking in shown.items()}
    _name_curves(ax, report, areas, "lower left")
    if (best := report.best_threshold) is not None:
        ax.plot(best.recall, best.precision, "ko")
        name, place = f"threshold {best.threshold:.3g}", (best.recall, best.precision)
        side = "right" if best.recall > 0.5 else "left"
        ax.annotate(name, place, (0, -16), textcoords="offset points", ha=side)
    title = f"average precision {report.average_precision:.4f}"
    ax.set(title=title, xlabel="recall", ylabel="precision")


def _calibration(report: Report, ax: Axes) -> None:
    assert report.calibration is not None
    predicted, observed, support = np.transpose(report.calibration.bins)
    ax.plot(predicted, observed, "o-")
    ax.plot([0, 1], [0, 1], "k:")
    for x, y, weight in zip(predicted, observed, support, strict=True):  # few rows, much noise
        count = f"{weight:,.0f}" if weight >= 1 else f"{weight:.1g}"
        ax.annotate(count, (x, y), (0, 6), textcoords="offset points", ha="center", size="x-small")
    whose = "a label" if report.is_multilabel else "the likeliest class"
    if not report.is_multilabel and len(report.labels) - len(report.unseen) == 2:
        whose = literal(report.labels[1])
    title = f"calibration error {report.calibration.error:.4f}"
    ax.set(title=title, xlabel=f"probability of {whose}", ylabel="observed rate", aspect="equal")


def _confusion(report: Report, ax: Axes) -> None:
    places, labels = np.sort(_commonest(report)), report.labels
    counts = report.confusion[np.ix_(places, places)]
    names = [literal(labels[place]) for place in places]
    ConfusionMatrixDisplay(counts, display_labels=names).plot(
        ax=ax,
        cmap="Blues",
        colorbar=len(places) > MOST_NUMBERED,
        include_values=len(places) <= MOST_NUMBERED,
        values_format=".0f" if counts.max() >= 100 else ".3g",
        xticks_rotation="vertical" if len(places) * max(map(len, names)) > 40 else "horizontal",
    )
    title = f"confusion{_share(len(places), len(report.used))}"
    ax.set(title=title, xlabel="predicted", ylabel="true")


def _f1(report: Report, ax: Axes) -> None:
    every = list(report.per_class.items())
    shown = [every[place] for place in _commonest(report)]
    ax.barh(range(len(shown)), [scores.f1 for _, scores in shown])
    ax.set_yticks(range(len(shown)), [literal(label) for label, _ in shown])
    title = f"micro F1 {report.micro.f1:.4f}, macro F1 {report.macro.f1:.4f}"
    xlabel = f"F1{_share(len(shown), len(report.used))}"
    ax.set(title=title, xlabel=xlabel, xlim=(0, 1), ylim=(len(shown), -1))


def _commonest(report: Report) -> Array:
    support, used = np.array([scores.support for scores in report.per_class.values()]), report.used
    return used[np.argsort(-support[used], kind="stable")[:MOST_LABELS]]


def _rankings(report: Report) -> dict[Any, Ranking]:
    return dict(sorted(report.rankings.items(), key=lambda item: -item[1].hits[-1])[:MOST_CURVES])


def _name_curves(ax: Axes, report: Report, areas: dict[Any, float], corner: Any) -> None:
    names = [f"{literal(label)}: {area:.3f}" for label, area in areas.items()]
    title = _share(len(areas), len(report.rankings)).lstrip(", ")
    ax.legend(list(ax.lines), names, title=title, loc=corner, fontsize="small")


def _share(n_shown: int, n_labels: int) -> str:
    return f", the commonest {n_shown} of {n_labels:,}" * (n_shown < n_labels)
