"""Which columns of text are numbers, from a count of how all their cells are spelled.

The functions that take a `cell` turn one SQL expression into another.
"""

from collections import Counter
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from fastmaxent.core.spelling import AMOUNT, MISSING, TRUTHS, mostly_numbers


class Spelling(IntEnum):
    MISSING = 0
    TRUTH = 1
    WHOLE = 2
    POINT = 3  # 1.5
    COMMA = 4  # 1,5
    POINT_OR_GROUP = 5  # 1.234
    COMMA_OR_GROUP = 6  # 1,234
    AMOUNT = 7  # $1,234.50
    WORD = 8


Census = Counter[Spelling]


class Fault(NamedTuple):
    spelling: Spelling  # of the cells to blame
    cause: str


def literal(text: str) -> str:
    """Binding a parameter instead would make DuckDB import pandas."""
    return "'" + text.replace("'", "''") + "'"


def spelling_of(cell: str) -> str:
    def readable(text: str) -> str:
        # A failed cast is slow, so words are spared it. DuckDB would read 18_24 as 1824.
        return (
            f"{cell} < ':' AND NOT contains({cell}, '_') AND isfinite(try_cast({text} AS DOUBLE))"
        )

    def grouped(mark: str) -> str:
        pattern = f"[-+]?[1-9][0-9]?[0-9]?[{mark}][0-9]{{3}}"
        return f"{cell} LIKE '%{mark}___' AND regexp_full_match({cell}, '{pattern}')"

    def among(words: Iterable[str]) -> str:
        return f"strlen({cell}) <= 5 AND lower({cell}) IN ({', '.join(map(literal, words))})"

    return f"""CASE
        WHEN {cell} IS NULL THEN {Spelling.MISSING}
        WHEN {cell} >= 'A' AND {cell} < '{{' AND strlen({cell}) > 5 THEN {Spelling.WORD}
        WHEN NOT contains({cell}, ',') AND {readable(cell)} THEN CASE
            WHEN NOT contains({cell}, '.') THEN {Spelling.WHOLE}
            WHEN {grouped(".")} THEN {Spelling.POINT_OR_GROUP} ELSE {Spelling.POINT} END
        WHEN contains({cell}, ',') AND {readable(_with_point(cell))} THEN CASE
            WHEN {grouped(",")} THEN {Spelling.COMMA_OR_GROUP} ELSE {Spelling.COMMA} END
        WHEN {among(MISSING)} THEN {Spelling.MISSING}
        WHEN {among(TRUTHS)} THEN {Spelling.TRUTH}
        WHEN regexp_full_match({cell}, {literal(AMOUNT)}) THEN {Spelling.AMOUNT}
        ELSE {Spelling.WORD} END"""


def number_of(cell: str, census: Census) -> str:
    has_commas = census[Spelling.COMMA] or census[Spelling.COMMA_OR_GROUP]
    number = f"try_cast({_with_point(cell) if has_commas else cell} AS DOUBLE)"
    if census[Spelling.TRUTH]:
        truths = " ".join(f"WHEN '{word}' THEN {value}" for word, value in TRUTHS.items())
        number = f"CASE lower({cell}) {truths} ELSE {number} END"
    return number


def holds_numbers(census: Census) -> bool:
    n_words = census[Spelling.WORD]
    n_amounts = census.total() - n_words - census[Spelling.MISSING] - census[Spelling.TRUTH]
    return not n_words or mostly_numbers(n_amounts, n_words)


def fault_of(census: Census, in_file: Census, semicolons: bool) -> Fault | None:
    """What keeps a column from being read as numbers. `in_file` counts all columns of numbers."""
    if census[Spelling.WORD]:
        return Fault(Spelling.WORD, "is not a number")
    if census[Spelling.AMOUNT]:
        return Fault(Spelling.AMOUNT, "is not a plain number, without units or digit groups")
    if census[Spelling.POINT] and census[Spelling.COMMA]:
        rarer = min(Spelling.COMMA, Spelling.POINT, key=census.__getitem__)
        return Fault(rarer, "has another decimal mark than other rows")
    # The column's other numbers settle what 1,234 and 1.234 mean, or failing them the file's.
    evidence = census if census[Spelling.POINT] or census[Spelling.COMMA] else in_file
    points, commas = evidence[Spelling.POINT], evidence[Spelling.COMMA]
    cause = "could be a decimal or thousands; drop the mark, or add a 0 to the decimals"
    if census[Spelling.COMMA_OR_GROUP] and (points or not commas):
        return Fault(Spelling.COMMA_OR_GROUP, cause)
    if census[Spelling.POINT_OR_GROUP] and (commas or (semicolons and not points)):
        return Fault(Spelling.POINT_OR_GROUP, cause)
    return None


def _with_point(cell: str) -> str:
    return f"replace({cell}, ',', '.')"
