"""Maps the range of each column of a SciPy matrix to one interval."""

import warnings
from typing import Any

import numpy as np

from fastmaxent.core.types import Floats


def csr_find_scale_param(x: Any, lower: float = -1, upper: float = 1) -> dict[str, Floats]:
    """`coef` and `offset` that take each column to [lower, upper], and a constant one to 0."""
    if not lower < upper:
        raise ValueError(f"lower must be below upper, but they are {lower} and {upper}.")
    least, most = (ends.toarray().ravel().astype(np.float64) for ends in (x.min(0), x.max(0)))
    varies = most > least
    coef = np.divide(upper - lower, most - least, out=np.zeros(len(least)), where=varies)
    return {"coef": coef, "offset": np.where(varies, lower - least * coef, 0)}


def csr_scale(x: Any, scale_param: dict[str, Floats]) -> Any:
    """`x * coef + offset`, as wide as `scale_param`: a column that `x` lacks counts as zeros."""
    from scipy.sparse import csr_matrix, diags

    coef, offset = scale_param["coef"], scale_param["offset"]
    width, n_rows = len(coef), x.shape[0]
    if n_rows * np.count_nonzero(offset) > 3 * x.nnz:
        advice = "If its values are not negative, find the parameters with lower=0."
        warnings.warn(f"Scaling fills in most of this sparse matrix. {advice}", stacklevel=2)
    scaled = x @ diags(coef[: x.shape[1]], shape=(x.shape[1], width))
    return csr_matrix(scaled + csr_matrix(np.ones((n_rows, 1))) @ csr_matrix(offset))
