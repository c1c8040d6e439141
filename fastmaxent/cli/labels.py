"""Labels as files spell them, and the classes that they stand for."""

import math
import re
from dataclasses import replace
from itertools import chain
from typing import Any
from unicodedata import normalize

import numpy as np

from fastmaxent.core.spelling import MISSING, TRUTHS
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.io.batch import Batch, at_lines, objects
from fastmaxent.io.files import quoted
from fastmaxent.model.decisions import label_tuple
from fastmaxent.model.model import Model

WHOLE = re.compile(r"([-+]?[0-9]{1,100})(\.0*|,00?)?")
CODE = re.compile(r"[-+]?0[0-9]")  # the zeros of 007 are part of its name
FRACTION = re.compile(r"[-+]?[0-9]*[.,][0-9]+([eE][-+]?[0-9]+)?")


def learned(batch: Batch, declared: bool) -> tuple[Array, dict[str, str]]:
    """Each row's class, and the file's spelling of each class that Python spells otherwise.

    If all are whole numbers, or all true or false, the classes are that too, and sort as such.
    Unless the format `declared` them to be labels, other numbers suggest a wrong target.
    """
    assert batch.labels is not None
    if batch.labels.dtype.kind == "i":
        return batch.labels, {}
    spellings, places = _distinct(batch)
    meanings = list(map(_class_of, spellings))
    words = [place for place, meaning in enumerate(meanings) if isinstance(meaning, str)]
    if words and not declared and all(_is_odd(spellings[at]) for at in words):
        raise _no_class(batch, spellings, places, words[0])
    first: dict[Any, str] = {}
    names = [first.setdefault(*pair) for pair in zip(meanings, spellings, strict=True)]
    if words:
        return objects(names)[places], {}
    classes = np.array(meanings)
    classes = classes if classes.dtype.kind in "bi" else objects(meanings)
    pairs = zip(map(str, classes.tolist()), names, strict=True)
    return classes[places], {plain: name for plain, name in pairs if plain != name}


def learned_sets(batch: Batch, declared: bool) -> tuple[list[set[Any]], dict[str, str]]:
    """`learned`, for rows with any number of labels."""
    each, rows = each_label(batch)
    classes, spellings = learned(each, declared)
    sets: list[set[Any]] = [set() for _ in range(len(batch))]
    for row, label in zip(rows.tolist(), classes.tolist(), strict=True):
        sets[row].add(label)
    return sets, spellings


def each_label(batch: Batch) -> tuple[Batch, Integers]:
    """The rows' labels one after another, and the row of each."""
    assert batch.labels is not None
    sets = [labels if isinstance(labels, list) else [labels] for labels in batch.labels]
    rows = np.arange(len(sets)).repeat(list(map(len, sets)))
    labels = objects(list(chain.from_iterable(sets)))
    return replace(batch, labels=labels, error=lambda at, why: batch.error(rows[at], why)), rows


def numbers(batch: Batch, least: float = -math.inf) -> Floats:
    """Labels that are amounts: a regression's targets, or how often candidates were chosen."""
    assert batch.labels is not None
    if batch.labels.dtype == object:
        spellings, places = _distinct(batch)
        amounts = np.array(list(map(_number, spellings)))[places]
    else:
        amounts = batch.labels.astype(np.float64)
    for row in np.flatnonzero(~(np.isfinite(amounts) & (amounts >= least))):
        what = "a number" if least == -math.inf else f"a number from {least:g} up"
        raise batch.error(int(row), f"the label {quoted(str(batch.labels[row]))} is not {what}")
    return amounts


class StreamLabels:
    """`learned`, for labels that come in batches, and may be numbers at first and words later.

    Until the end, a class is the text that first spelled it.
    """

    def __init__(self, classes: Array, declared: bool) -> None:
        """`classes` are those of a checkpoint. Unless they are text, new ones follow them."""
        known = classes.tolist()
        self._is_text = not known or isinstance(known[0], str)
        self._classes = {_class_of(_spelled(label)): label for label in known}
        self._takes_any = declared or any(map(_is_word, map(_spelled, known)))
        self._doubt: Exception | None = None

    def of(self, batch: Batch) -> Array:
        assert batch.labels is not None
        if batch.labels.dtype.kind == "i":
            return batch.labels
        spellings, places = _distinct(batch)
        meanings = list(map(_class_of, spellings))
        for at, (meaning, text) in enumerate(zip(meanings, spellings, strict=True)):
            if meaning in self._classes:
                continue
            self._classes[meaning] = text if self._is_text else meaning
            self._takes_any = self._takes_any or _is_word(text)
            if not self._takes_any:
                if isinstance(meaning, str) and self._doubt is None:
                    self._doubt = _no_class(batch, spellings, places, at)
                if self._doubt is not None and len(self._classes) > 1:
                    raise self._doubt
        return objects([self._classes[meaning] for meaning in meanings])[places]

    def typed(self, classes: Array) -> tuple[Array, dict[str, str]]:
        """The final classes, in the same order, and the spellings that Python would lose."""
        if not (self._is_text and len(classes)):
            return classes, {}
        return learned(Batch(classes, at_lines("", ()), classes), declared=True)


class Matcher:
    """Finds a label among a model's classes: the one spelled so, or else one that means the same.

    `labels` are the classes, and then the labels that were found to be none of them.
    """

    def __init__(self, classes: Array) -> None:
        self.labels = list(label_tuple(classes))
        names = list(enumerate(map(_spelled, self.labels)))
        self._by_spelling = {name: place for place, name in names}
        self._by_meaning = {_meaning(name.strip()): place for place, name in reversed(names)}

    def place(self, text: str) -> int:
        meaning = _meaning(text)
        if meaning not in self._by_meaning:
            self._by_meaning[meaning] = len(self.labels)
            self.labels.append(text if isinstance(self.labels[0], str) else meaning)
        return self._by_spelling.get(text, self._by_meaning[meaning])

    def places(self, batch: Batch) -> Integers:
        spellings, places = _distinct(batch)
        return np.array(list(map(self.place, spellings)))[places]


def lookalikes(classes: Array) -> tuple[str, str] | None:
    """Two classes that were likely meant as one, such as ham and Ham."""
    first: dict[str, str] = {}
    for name in map(str, classes.tolist()):
        if (
            other := first.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)
        ) != name:
            return other, name
    return None


def class_names(model: Model) -> list[str]:
    """The classes, as the training data spelled them."""
    spellings = model.training.get("data", {}).get("labels", {})
    return [spellings.get(name, name) for name in map(_spelled, label_tuple(model.classes))]


def _number(text: str) -> float:
    try:
        return float(TRUTHS.get(text.lower(), text))
    except ValueError:
        return math.nan


def _spelled(label: Any) -> str:
    return label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)


def _class_of(text: str) -> Any:
    return text if CODE.match(text) else _meaning(text)


def _is_odd(text: str) -> bool:
    """Whether it suggests a target that holds amounts, or has gaps."""
    return bool(FRACTION.fullmatch(text)) or text.lower() in MISSING


def _is_word(text: str) -> bool:
    return isinstance(_class_of(text), str) and not _is_odd(text)


def _no_class(batch: Batch, spellings: list[str], places: Integers, place: int) -> Exception:
    cause = f"the label {quoted(spellings[place])} is no class: among numbers, each is whole"
    return batch.error(int(np.argmax(places == place)), cause)


def _meaning(text: str) -> Any:
    if whole := WHOLE.fullmatch(text):
        return int(whole[1])
    return bool(TRUTHS[text.lower()]) if text.lower() in TRUTHS else normalize("NFC", text)


def _distinct(batch: Batch) -> tuple[list[str], Integers]:
    """The distinct labels as text without stray spaces, and each row's place among them."""
    assert batch.labels is not None
    labels = batch.labels.tolist()
    if not set(map(type, labels)).isdisjoint((list, dict)):
        row = next(row for row, label in enumerate(labels) if isinstance(label, list | dict))
        raise batch.error(row, f"a row has one label, not {quoted(str(labels[row]))}")
    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    spellings = [
        str(label).lower() if isinstance(label, bool) else str(label).strip() for label in places
    ]
    for label, text in zip(places, spellings, strict=True):
        if label is None or label != label or not text:
            raise batch.error(labels.index(label), "the row has no label")
    return spellings, np.fromiter(map(places.__getitem__, labels), np.intp, len(labels))
