"""A Summary for a terminal and for a notebook."""

from __future__ import annotations

import math
from collections.abc import Sequence
from html import escape
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from fastmaxent.core.display import aligned, printable

if TYPE_CHECKING:
    from fastmaxent.analysis.summary import Summary, Term

LONGEST_TABLE, SHORTENED_TABLE = 500, 50  # lines
WIDTH = 88


def text(summary: Summary) -> str:
    table, n_labels, notes = _table(summary)
    parts = printable(summary.title), aligned(_figures(summary)), aligned(table, n_labels)
    wrapped = (fill(printable(note), WIDTH, break_on_hyphens=False) for note in notes)
    return "\n\n".join([*parts, *wrapped])


def html(summary: Summary) -> str:
    (head, *body), n_labels, notes = _table(summary)
    figures = "".join(_row("td", row, 1) for row in _figures(summary))
    lines = "".join(_row("td", row, n_labels) for row in body)
    # These classes keep Jupyter's MathJax from reading the dollars in names.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><strong>{_escaped(summary.title)}</strong></p><table>{figures}</table>"
        f"<table><thead>{_row('th', head, n_labels)}</thead><tbody>{lines}</tbody></table>"
        f"{''.join(f'<p>{_escaped(note)}</p>' for note in notes)}</div>"
    )


def _figures(summary: Summary) -> list[tuple[str, str]]:
    rows = [
        ("observations", f"{summary.n_observations:,.10g}"),
        ("log-likelihood", f"{summary.log_likelihood:,.3f}"),
        ("null log-likelihood", f"{summary.null_log_likelihood:,.3f}"),
        ("pseudo R-squared", f"{summary.pseudo_r_squared:.4f}"),
    ]
    if summary.n_parameters is not None:
        rows += [("AIC", f"{summary.aic:,.3f}"), ("BIC", f"{summary.bic:,.3f}")]
    if test := summary.null_test:
        rows.append((f"likelihood ratio, {test.degrees_of_freedom:,} df", f"{test.statistic:,.3f}"))
        rows.append(("its p", _p_value(test.p_value)))
    return rows


def _table(summary: Summary) -> tuple[list[list[str]], int, Sequence[str]]:
    """The heading and lines, how many of their columns are text, and the notes."""
    has_errors, has_outcomes = summary.covariance is not None, len(summary.outcomes) > 1
    terms, notes = _shown(summary)
    head = ["class"] * has_outcomes + ["term", "coefficient"]
    if has_errors:
        error, level = "robust SE" if summary.is_robust else "SE", f"{100 * summary.level:g}%"
        head += [error, "z", "p", f"{level} low", f"{level} high"]
    rows = [[*head, "odds ratio"]]
    for term in terms:
        row = [str(term.outcome)] * has_outcomes + [term.name, _number(term.coefficient)]
        if has_errors and math.isnan(term.standard_error):
            row += ["-"] * 5
        elif has_errors:
            row += [_number(term.standard_error), f"{term.z:.2f}", _p_value(term.p_value)]
            row += [_number(term.low), _number(term.high)]
        rows.append([*row, _number(term.odds_ratio)])
    return rows, 1 + has_outcomes, notes


def _shown(summary: Summary) -> tuple[list[Term], Sequence[str]]:
    if summary.coefficients.size <= LONGEST_TABLE:
        return summary.terms(), summary.notes
    by_z = summary.covariance is not None
    sizes = np.nan_to_num(np.abs(summary.z if by_z else summary.coefficients))
    largest = sizes.reshape(len(summary.names), -1).max(axis=1)
    places = np.argsort(-largest, kind="stable")[: math.ceil(SHORTENED_TABLE / sizes[0].size)]
    note = (
        f"The table shows {len(places)} of {len(summary.names):,} names, by the size of "
        f"{'z' if by_z else 'the coefficient'}. `terms()` has them all."
    )
    return summary.terms(places), (note, *summary.notes)


def _number(value: float) -> str:
    return f"{value:.4f}" if 0.01 <= abs(value) < 1e5 or not value else f"{value:#.4g}"


def _p_value(p: float) -> str:
    return f"{p:.4f}" if p >= 0.001 else f"{p:.1e}" if p >= 1e-300 else "<1e-300"


def _row(tag: str, cells: Sequence[str], n_labels: int) -> str:
    sides = ["left"] * n_labels + ["right"] * (len(cells) - n_labels)
    parts = (
        f'<{tag} style="text-align: {side}">{_escaped(cell)}</{tag}>'
        for side, cell in zip(sides, cells, strict=True)
    )
    return f"<tr>{''.join(parts)}</tr>"


def _escaped(cell: str) -> str:
    return escape(printable(cell))
