"""The compiled kernels, as attributes, in the best instruction set that this processor runs."""

import os
from importlib import import_module
from types import ModuleType

try:
    _cpu = import_module("fastmaxent._kernels.baseline.cpu")
except ModuleNotFoundError as error:
    raise ImportError(
        "fastmaxent's kernels are not built. In the checkout, run `make build` or "
        "`pip install -e .`; to use an installed copy, leave the checkout's folder."
    ) from error

AVAILABLE: list[str] = _cpu.instruction_sets()
INSTRUCTION_SET = os.environ.get("FASTMAXENT_ISA") or AVAILABLE[-1]
if INSTRUCTION_SET not in AVAILABLE:
    raise ImportError(
        f"FASTMAXENT_ISA is {INSTRUCTION_SET!r}, but this processor runs {', '.join(AVAILABLE)}."
    )


def __getattr__(name: str) -> ModuleType:
    if name.startswith("_"):
        raise AttributeError(name)
    module = import_module(f"fastmaxent._kernels.{INSTRUCTION_SET.replace('-', '_')}.{name}")
    globals()[name] = module
    return module
