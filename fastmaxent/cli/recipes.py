"""The features that the options and the data call for."""

from argparse import ArgumentTypeError, Namespace
from dataclasses import fields
from importlib import import_module
from itertools import chain
from typing import Any

from fastmaxent.cli.arguments import option
from fastmaxent.cli.doubts import SAMPLED_ROWS, check_fields
from fastmaxent.cli.reading import DEFAULT_TEXT, field_table
from fastmaxent.core.csr import Rows
from fastmaxent.core.machine import require_memory
from fastmaxent.core.table import Table
from fastmaxent.features.inference import RECIPES
from fastmaxent.features.protocol import Recipe
from fastmaxent.io.batch import Batch
from fastmaxent.io.files import quoted

OPTIONS = "ngrams", "analyzer", "weighting", "min_count", "hash_bits", "crosses"
SUBJECTS = {"text": "texts", "named": "JSON without --text", "table": "a table without --text"}
PROSE_WORDS = 4  # in an average cell


def add_arguments(group: Any) -> None:
    """An option that is not given is left out, so that the recipe's own default holds."""
    add = group.add_argument
    add("--ngrams", type=_lengths, metavar="N|M,N", help="of texts: lengths 1 to N, or M to N")
    add("--analyzer", metavar="word|char", help="of texts: what n-grams are made of")
    add("--weighting", metavar="tfidf|count|binary", help="of texts: an n-gram's value")
    add("--min-count", type=int, metavar="N", help="drop what occurs in fewer rows")
    add("--hash-bits", type=int, metavar="N", help="hash into 2**N columns, without a vocabulary")
    each = {"action": "append", "type": lambda text: text.split(","), "metavar": "FIELD,FIELD"}
    add("--crosses", **each, help="of JSON fields: add their combinations; repeat it for more")


def check(arguments: Namespace) -> None:
    """Refuses a bad value before the data is read."""
    if given := _given(arguments):
        _recipe("named" if "crosses" in given else "text", given)


def chosen(
    arguments: Namespace, batch: Batch, hashes_tables: bool = False
) -> tuple[Recipe | None, Any, list[str]]:
    """The recipe, X as it takes it, and the columns of free text."""
    given, text, categorical = _given(arguments), arguments.text, arguments.categorical
    X = batch.X
    if isinstance(X, Rows):
        refuse(given, "svmlight data")
        return None, X, []
    if isinstance(X, list) and isinstance(X[0], str):
        return _recipe("text", given), X, []
    text = list(dict.fromkeys(text)) or [n for n in _prose_columns(X) if n not in categorical]
    if isinstance(X, list):
        if not text and not categorical:
            check_fields(batch)
            return _recipe("named", given), X, []
        X = _fields(X, [*text, *categorical])
    if len(text) == 1 and list(X.columns) == text and not categorical:
        return _recipe("text", given), X[text[0]], text
    if hashes_tables and not text:
        given.pop("hash_bits", None)  # it is for the caller to apply
    settings = {"text": text, "text_features": _recipe("text", given)} if text else given
    return _recipe("table", settings | {"categorical": categorical}), X, text


def _prose_columns(X: Table | list[dict[str, Any]]) -> list[str]:
    """Those of sentences, which as categories would give each row a feature of its own."""
    step = len(X) // SAMPLED_ROWS + 1
    if isinstance(X, Table):
        sample = {name: column[::step] for name, column in X.columns.items()}
    else:
        sample = field_table(X[::step], _names(X[::step])).columns

    def is_prose(name: str) -> bool:
        texts = [cell for cell in sample[name] if isinstance(cell, str)]
        is_wordy = sum(text.count(" ") + 1 for text in texts) >= PROSE_WORDS * len(texts)
        return bool(texts) and (
            name == DEFAULT_TEXT or (is_wordy and 2 * len({*texts}) > len(texts))
        )

    return [name for name, column in sample.items() if column.dtype == object and is_prose(name)]


def _fields(records: list[dict[str, Any]], named: list[str]) -> Table:
    names = _names(records)
    for name in sorted(set(named).difference(names)):
        raise ValueError(f"no object has the field {quoted(name)}")
    require_memory(16 * len(records) * len(names), f"A table of {len(names):,} JSON fields")
    return field_table(records, names)


def _names(records: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(records)))


def _given(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in OPTIONS if name in arguments}


def _recipe(kind: str, settings: dict[str, Any]) -> Any:
    recipe = getattr(import_module(f"fastmaxent.features.{kind}"), RECIPES[kind])
    known = {field.name for field in fields(recipe)}
    refuse([name for name in settings if name not in known], SUBJECTS[kind])
    return recipe(**settings)


def refuse(names: Any, subject: str) -> None:
    for name in names:
        raise ValueError(f"{option(name)} does not apply to {subject}")


def _lengths(text: str) -> int | tuple[int, ...]:
    try:
        return tuple(map(int, text.split(","))) if "," in text else int(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a length, such as 2, or two, as 3,5") from None
