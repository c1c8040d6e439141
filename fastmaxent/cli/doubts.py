"""Signs that columns or fields are not read as their author meant: errors, or else warnings."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, compress, repeat
from typing import Any

from fastmaxent.cli.labels import FRACTION
from fastmaxent.core.spelling import AMOUNT, MISSING, mostly_numbers
from fastmaxent.io.batch import Batch
from fastmaxent.io.files import InputError, quoted

SAMPLED_ROWS = 100
FEWEST_ROWS = 20  # for it to mean something that their cells differ
IS_AMOUNT = re.compile(AMOUNT).fullmatch


def field_types(records: list[dict[str, Any]]) -> set[tuple[str, type]]:
    """Each field, with each type that its values have."""
    types = map(type, chain.from_iterable(map(dict.values, records)))
    return set(zip(chain.from_iterable(records), types, strict=True))


def check_fields(batch: Batch) -> None:
    """Refuses numbers that are written as JSON strings, which would become categories."""
    records = batch.X
    seen = field_types(records)
    for name in sorted(name for name, kind in seen if kind is str):
        if not seen.isdisjoint([(name, int), (name, float)]):
            raise string_among_numbers(batch, name)
    for name, texts in _numeric_strings(records):
        if fractions := set(filter(FRACTION.fullmatch, texts)):
            cause = "is a number in quotes; remove them, or give --categorical"
            raise _string_error(batch, name, cause, fractions)


def string_among_numbers(batch: Batch, name: str) -> InputError:
    cure = "write a number or null, or give --categorical"
    return _string_error(batch, name, f"is a string among numbers; {cure}")


def number_among_categories(batch: Batch, name: str) -> InputError:
    row = next(row for row, record in enumerate(batch.X) if type(record.get(name)) in (int, float))
    cause = f"{quoted(name)} is a number here, but its first values were strings or null"
    return batch.error(row, f"{cause}; give --categorical, or begin with a row that has a number")


def check_against(features: Any, batch: Batch) -> None:
    """Refuses a string in a field that a vocabulary knows as a number, as it would fire nothing."""
    records = batch.X
    is_string = map(isinstance, chain.from_iterable(map(dict.values, records)), repeat(str))
    for name in sorted(set(compress(chain.from_iterable(records), is_string))):
        if len(features.row({name: 1})[0]):
            texts = {text for record in records if isinstance(text := record.get(name), str)}
            if unknown := {text for text in texts if not len(features.row({name: text})[0])}:
                cause = "is a string, but the model learnt a number or a boolean there"
                raise _string_error(batch, name, cause, unknown)


def warnings(X: Any, features: Any, categorical: Collection[str]) -> Iterator[str]:
    """About the `features` that were fitted to X."""
    if features is not None and features.kind == "named":
        for name, _ in _numeric_strings(X):
            yield f"{quoted(name)} holds numbers in quotes, which were read as categories"
    elif features is not None and features.kind == "table" and len(X) >= FEWEST_ROWS:
        for field in features.fields:
            is_guess = field.kind == "category" and field.name not in categorical
            if is_guess and 2 * field.width > len(X):
                yield (
                    f"{quoted(field.name)} was read as {field.width:,} categories, most of one "
                    "row; --ignore an ID, give --text for words, and write dates as 2024-12-31"
                )


def _numeric_strings(records: list[dict[str, Any]]) -> Iterator[tuple[str, list[str]]]:
    """The fields whose strings are mostly numbers, and some of those strings."""
    strings: dict[str, list[str]] = {}
    for record in records[:: len(records) // SAMPLED_ROWS + 1]:
        for name, value in record.items():
            if isinstance(value, str) and value.lower() not in MISSING:
                strings.setdefault(name, []).append(value)
    for name, texts in strings.items():
        n_amounts = sum(map(bool, map(IS_AMOUNT, texts)))
        if mostly_numbers(n_amounts, len(texts) - n_amounts):
            yield name, texts


def _string_error(batch: Batch, name: str, cause: str, among: set[str] | None = None) -> InputError:
    """About the first string in the field, or the first of those `among`."""
    row, text = next(
        (row, text)
        for row, record in enumerate(batch.X)
        if isinstance(text := record.get(name), str) and (among is None or text in among)
    )
    return batch.error(row, f"{quoted(text)} in field {quoted(name)} {cause}")
