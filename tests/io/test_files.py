import bz2
import gzip
import io
import lzma
import os
import pickle
import sys

import pytest

from fastmaxent.io import files
from fastmaxent.io.files import InputError, line_blocks, name_of, opened, quoted

TEXT = b"".join(b"%d %s\n" % (line, b"x" * (line % 97)) for line in range(1, 3001))
COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress]


class Trickle(io.BytesIO):
    def read1(self, size):
        return super().read1(min(size, 3))


@pytest.mark.parametrize("compress", [bytes, *COMPRESSORS])
@pytest.mark.parametrize("text", [TEXT, b"", b"BZh9 is text"], ids=["long", "empty", "lookalike"])
def test_every_source_gives_the_same_bytes(compress, text, tmp_path, monkeypatch):
    stored = compress(text) + compress(text)
    (path := tmp_path / "data").write_bytes(stored)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stored)))
    with open(path, "rb") as file:
        for source in path, str(path), "-", file, Trickle(stored):
            sizes = []
            with opened(source, sizes.append) as stream:
                assert stream.read() == text * 2
            assert sum(sizes) == len(stored)
        assert not file.closed


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_damaged_compression_names_the_file(compress, tmp_path):
    stored = compress(TEXT)
    for damaged in stored[:-9], stored[:200] + bytes(50) + stored[250:]:
        (path := tmp_path / "data").write_bytes(damaged)
        with pytest.raises(InputError, match="data: cannot decompress"):
            list(line_blocks(path))


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_no_later_stream_is_lost(compress):
    stored = compress(TEXT)
    with opened(io.BytesIO(stored + bytes(20_000) + stored + bytes(4))) as stream:
        assert stream.read() == TEXT * 2
    for later in stored[:200] + bytes(50) + stored[250:], b"?" + stored[1:], stored[:3], TEXT:
        with pytest.raises(InputError, match="cannot decompress"):
            list(line_blocks(io.BytesIO(stored + later)))


@pytest.mark.parametrize("size", [2, 50, 4096, 2**20])
def test_blocks_are_whole_numbered_lines(size):
    blocks = list(line_blocks(io.BytesIO(files.BYTE_ORDER_MARK + TEXT[:-1]), size))
    assert b"".join(block.text for block in blocks) == TEXT
    assert all(int(text.split()[0]) == line and text.endswith(b"\n") for line, text in blocks)


def test_a_block_is_a_small_share_of_the_file(tmp_path):
    (path := tmp_path / "data").write_bytes(text := TEXT * 10)
    for source in path, io.BytesIO(text):
        sizes = [len(block.text) for block in line_blocks(source)]
        assert files.FIRST_READ < max(sizes) < len(text) / 7


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf_16_is_named(encoding):
    with pytest.raises(InputError, match=r"<stream>:1: .*UTF-16"):
        list(line_blocks(io.BytesIO("1 2:3\n".encode(encoding))))


def test_a_pipe_gives_what_it_has():
    reading, writing = os.pipe()
    with open(reading, "rb") as source, open(writing, "wb", buffering=0) as sink:
        blocks = line_blocks(source)
        sink.write(b"a\nb")
        assert next(blocks) == (1, b"a\n")
        sink.write(b"c\n")
        assert next(blocks) == (2, b"bc\n")


def test_a_line_has_a_limit(monkeypatch):
    monkeypatch.setattr(files, "LONGEST_LINE", 100)
    assert list(line_blocks(io.BytesIO(b"a\n" + b"x" * 100)))[-1] == (2, b"x" * 100 + b"\n")
    with pytest.raises(InputError, match="<stream>:2: the line is longer"):
        list(line_blocks(io.BytesIO(b"a\n" + b"x" * 101 + b"\n")))


def test_a_text_file_is_refused():
    with pytest.raises(TypeError, match="binary mode"):
        list(line_blocks(io.StringIO("a")))


def test_messages_are_short_and_printable():
    assert quoted(b"\x1b[2J\xff") == "'\\x1b[2J\ufffd'"
    assert quoted("x" * 1000) == f"'{'x' * 40}'..."
    assert (name_of("-"), name_of("a\nb")) == ("<stdin>", "'a\\nb'")
    assert str(pickle.loads(pickle.dumps(InputError("a.svm", 3, "bad")))) == "a.svm:3: bad"
