"""JSON Lines: an object on each line."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import compress, count
from typing import Any, NamedTuple

from fastmaxent.io.files import InputError, OnRead, Source, line_blocks, name_of, quoted


class Records(NamedTuple):
    lines: Sequence[int]
    records: list[dict[str, Any]]


def read_jsonl(source: Source, on_read: OnRead | None = None) -> Iterator[Records]:
    """The file, a block at a time. Blank lines are skipped."""
    for first_line, block in line_blocks(source, on_read=on_read):
        every = list(map(bytes.strip, block.split(b"\n")))
        texts, lines = list(filter(None, every)), list(compress(count(first_line), every))
        if (records := _together(texts)) is None:
            name = name_of(source)
            records = [_alone(text, name, line) for text, line in zip(texts, lines, strict=True)]
        yield Records(lines, records)


def _together(texts: list[bytes]) -> list[dict[str, Any]] | None:
    """One call parses all the lines, and shares their keys. None if some line is faulty."""
    with suppress(ValueError, RecursionError):
        records = json.loads((b"[%b]" % b"\n,".join(texts)).decode())
        if len(records) == len(texts) and set(map(type, records)) <= {dict}:
            return records
    return None


def _alone(text: bytes, name: str, line: int) -> dict[str, Any]:
    try:
        record = json.loads(text.decode())
    except UnicodeDecodeError:
        cause = "the text is not UTF-8"
    except json.JSONDecodeError as error:
        place = quoted(rest) if (rest := error.doc[error.pos :]) else f"the end of {quoted(text)}"
        cause = f"the line is not one JSON object: {error.msg.removesuffix(' at')} at {place}"
    except (ValueError, RecursionError) as error:
        cause = f"the line cannot be read as JSON: {error}"
    else:
        if isinstance(record, dict):
            return record
        cause = f"the line is not one JSON object, but {quoted(text)}"
    raise InputError(name, line, cause)
