"""The functions of LIBLINEAR's `liblinearutil`: `from fastmaxent.liblinear import *`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastmaxent.liblinear.liblinearutil import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """Names load on first use, so that the program that predicts never imports training."""
    return getattr(import_module(f"{__name__}.liblinearutil"), name)
