"""A description of this installation, for bug reports and benchmarks."""

import platform
from importlib.metadata import version

from fastmaxent import __version__
from fastmaxent.core import kernels
from fastmaxent.core.machine import usable_cores


def show_config() -> None:
    """Print the kernels in use, the default number of threads, and versions."""
    facts = {
        "fastmaxent": __version__,
        "kernels": f"{kernels.INSTRUCTION_SET} (available: {', '.join(kernels.AVAILABLE)})",
        "threads": usable_cores(),
        "platform": platform.platform(),
        "python": platform.python_version(),
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
    }
    for name, fact in facts.items():
        print(f"{name:13}{fact}")
