"""A data frame without pandas."""

from dataclasses import dataclass

from fastmaxent.core.types import Array


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of one length. A missing number is NaN, and a missing object None."""

    columns: dict[str, Array]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]
