"""How a cell's text stands for a number, in files and in data frames alike."""

# Both in lower case. They count only among numbers: as a category, NA is Namibia.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "null", "none", "\\n", "?", "-", "."}
    | {"--", "\N{EN DASH}", "\N{EM DASH}"}
)
TRUTHS = {"false": 0.0, "true": 1.0}

# Also what is meant as a number but cannot be read as one: 1,234.5, $5, 5%, (5).
_SIGNS = "[-+\N{MINUS SIGN}$€£¥%() \xa0\u202f]*"
AMOUNT = f"{_SIGNS}[.,]?[0-9]+([.,' \xa0\u202f][0-9]{{3}})*([.,][0-9]*)?([eE][-+]?[0-9]+)?{_SIGNS}"


def mostly_numbers(n_amounts: int, n_others: int) -> bool:
    """Whether the other cells are typos in a column of numbers, rather than categories."""
    return n_amounts >= max(n_others, 1)
