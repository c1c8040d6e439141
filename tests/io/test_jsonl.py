import io
import json

import pytest

from fastmaxent.io.files import InputError
from fastmaxent.io.jsonl import read_jsonl


def test_records_keep_their_lines_across_blocks():
    records = [{"n": n, "text": "é\u2028\n" * 100, "tags": ["a"]} for n in range(3000)]
    data = "\ufeff" + "\r\n \r\n".join(json.dumps(r, ensure_ascii=False) for r in records)
    chunks = list(read_jsonl(io.BytesIO(data.encode())))
    assert len(chunks) > 1
    assert [record for chunk in chunks for record in chunk.records] == records
    assert [line for chunk in chunks for line in chunk.lines] == list(range(1, 6000, 2))


@pytest.mark.parametrize(
    "line",
    [
        b'{"a": 1',
        b"{'a': 1}",
        b"[1]",
        b"{},{}",
        b'{"a": 1\n"b": 2}',
        b'{"a": "\xe9"}',
        b"[" * 10**5,
    ],
    ids=lambda line: repr(line[:20]),
)
def test_a_faulty_line_is_named(line):
    with pytest.raises(InputError, match=r":3: the (line|text) "):
        list(read_jsonl(io.BytesIO(b"{}\n\n" + line + b"\n{}\n")))
