import io
import random

import pytest

from fastmaxent.io.fasttext import read_fasttext
from fastmaxent.io.files import InputError


def read(data):
    chunks = read_fasttext(io.BytesIO(data))
    return [pair for chunk in chunks for pair in zip(chunk.labels, chunk.texts, strict=True)]


def test_agrees_with_splitting_into_words():
    rng = random.Random(0)
    words = ["a", "é", "日本", "_", "__label", "x__label__y", "___label__z", "😀"]
    lines, expected = [], []
    for _ in range(2000):
        text, label = rng.choices(words, k=rng.randrange(5)), rng.choice([None, "1", "ü_", "a,b"])
        line = text.copy()
        if label:
            line.insert(rng.randint(0, len(text)), f"__label__{label}")
        lines.append(rng.choice(["", " "]) + rng.choice([" ", "\t", "  "]).join(line))
        expected.append((label, text))
    data = b"\xef\xbb\xbf" + "".join(line + rng.choice(["\n", "\r\n"]) for line in lines).encode()
    assert [(label, text.split()) for label, text in read(data)] == expected


def test_any_space_ends_a_label():
    assert read("__label__a\xa0b\u3000c d".encode()) == [("a", "b c d")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"__label__a text __label__b", "several labels, 'a b'"),
        (b"__label__ a text", "no name follows"),
        (b"__label__a caf\xe9", "not UTF-8"),
    ],
)
def test_a_fault_is_placed_in_a_later_block(line, cause):
    with pytest.raises(InputError, match=f":3001: .*{cause}"):
        read((b"__label__a " + b"word " * 100 + b"\n") * 3000 + line)
