"""An array that is built from pieces, in no more memory than it ends up with."""

from typing import Any

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.types import Array

STEP = 2**16  # items converted at a time


class GrowingArray:
    def __init__(self, dtype: Any) -> None:
        self.dtype = np.dtype(dtype)
        self._bytes = kernels.buffers.Growing()

    def extend(self, piece: Array) -> None:
        self._bytes.append(np.ascontiguousarray(piece, self.dtype).view(np.uint8))

    def convert(self, dtype: Any) -> None:
        if self.dtype != dtype:
            so_far = self.finish()
            self.dtype, self._bytes = np.dtype(dtype), kernels.buffers.Growing()
            for start in range(0, len(so_far), STEP):
                self.extend(so_far[start : start + STEP])

    def finish(self) -> Array:
        return np.frombuffer(self._bytes, self.dtype)
