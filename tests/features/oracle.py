"""The rules of docs/features.md and docs/model-file.md, in plain Python."""

import numpy as np

WORD = 2**64 - 1


def mix(a, b):
    product = (a ^ 0x9E3779B97F4A7C15) * (b ^ 0xB7E151628AED2A6B)
    return product & WORD ^ product >> 64


def token_hash(token):
    state = mix(len(token), 0)
    for start in range(0, max(len(token), 1), 16):
        a, b = (int.from_bytes(token[i : i + 8], "little") for i in (start, start + 8))
        state = mix(a, b ^ state)
    return state


def hashed_column(tokens, bits):
    state, *others = map(token_hash, tokens)
    for other in others:
        state = mix(state, other)
    return mix(state, 0) >> 64 - bits


def number_of(slots, hashed, matches):
    """The search of a table."""
    mask = len(slots) - 1
    place = hashed >> 64 - mask.bit_length()
    while slot := int(slots[place]) % 2**32:
        if slot & ~mask == hashed % 2**32 & ~mask and matches((slot & mask) - 1):
            return (slot & mask) - 1
        place = place + 1 & mask
    return None


def named_rows(transformer, matrix):
    """A dict of names and values for each row."""
    names = transformer.get_feature_names_out()
    rows = [dict(zip(names[row.indices], row.data, strict=True)) for row in matrix]
    assert sum(map(len, rows)) == matrix.nnz
    return rows


def assert_same_columns(ours, matrix, peer, expected):
    names = ours.get_feature_names_out()
    order = np.argsort(names)
    assert names[order].tolist() == peer.get_feature_names_out().tolist()
    assert matrix.shape == expected.shape
    assert matrix.nnz == expected.nnz
    assert abs(matrix[:, order] - expected).max() < 1e-13


def assert_identical(a, b):
    assert a.shape == b.shape
    for part in "indptr", "indices", "data":
        np.testing.assert_array_equal(getattr(a, part), getattr(b, part))
