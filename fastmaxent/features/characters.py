"""What each character is to a word. Model files rely on these rules, so they are permanent."""

import sys
import unicodedata

import numpy as np

SEPARATOR, SPACE, MARK, LETTER, UNSPACED = range(1, 6)  # as in src/text/words.pxd

UNSPACED_SCRIPTS = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x1950, 0x19DF),  # Tai Le, New Tai Lue
    (0x1A20, 0x1AAF),  # Tai Tham
    (0x1B00, 0x1B7F),  # Balinese
    (0x3000, 0x312F),  # ideographic signs, kana, Bopomofo
    (0x31A0, 0x31FF),  # more of those
    (0x3400, 0xA48F),  # Han, Yi
    (0xA980, 0xA9FF),  # Javanese, Myanmar
    (0xAA60, 0xAADF),  # Myanmar, Tai Viet
    (0xF900, 0xFAFF),  # Han
    (0xFF66, 0xFF9F),  # half-width kana
    (0x1AFF0, 0x1B16F),  # kana
    (0x20000, 0x3FFFF),  # Han
)
BLOCK = 64

# Describing all of Unicode would take a second, so the kernel asks for what it meets.
TRAITS = np.zeros(sys.maxunicode + 1, np.int32)


def learn(code: int) -> None:
    """Fill in the traits of a code point and its neighbours: kind << 24 | lower case."""
    first = code - code % BLOCK
    block = map(chr, range(first, first + BLOCK))
    TRAITS[first : first + BLOCK] = [_kind(c) << 24 | ord(c.lower()[0]) for c in block]


def _kind(character: str) -> int:
    if character.isdecimal() or character == "_":
        return LETTER
    if character.isalnum():
        code = ord(character)
        return UNSPACED if any(a <= code <= b for a, b in UNSPACED_SCRIPTS) else LETTER
    if unicodedata.category(character).startswith("M"):
        return MARK
    return SPACE if character.isspace() else SEPARATOR
