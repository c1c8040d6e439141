"""A sparse matrix without SciPy, whose import takes longer than many a fit."""

import sys
from dataclasses import dataclass
from typing import Any, ClassVar

from fastmaxent.core.types import Array, Integers


@dataclass(frozen=True, eq=False)
class Rows:
    """The attributes of a SciPy CSR matrix that training and prediction read."""

    indptr: Integers
    indices: Integers
    data: Array
    shape: tuple[int, int]

    format: ClassVar[str] = "csr"
    ndim: ClassVar[int] = 2

    def to_scipy(self) -> Any:
        """Shares the arrays, apart from any indices that SciPy must widen."""
        from scipy.sparse import csr_matrix

        return csr_matrix((self.data, self.indices, self.indptr), shape=self.shape)


def is_sparse(X: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # without it, X cannot be one of its matrices
    return isinstance(X, Rows) or (sparse is not None and sparse.issparse(X))
