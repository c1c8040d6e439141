"""Builds each kernel from one source, once for each instruction set."""

import os
import platform
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

PACKAGE = "fastmaxent._kernels"
GENERATED = Path("build/generated")
BASELINE_ONLY = {"cpu"}
INSTRUCTION_SETS = {"baseline": []}
if platform.machine().lower() in {"x86_64", "amd64"}:
    INSTRUCTION_SETS["x86_64_v3"] = ["-march=x86-64-v3"]
    INSTRUCTION_SETS["x86_64_v4"] = ["-march=x86-64-v4", "-mprefer-vector-width=512"]

FLAGS = [
    "-O3",
    "-g0",
    "-fno-wrapv",  # Python's own flags turn it on, and it hinders vectorising
    "-fopenmp-simd",  # reads `omp simd` hints; there is no OpenMP runtime
    "-fno-math-errno",
    "-fno-trapping-math",
]
MACROS = [
    ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"),
    ("CYTHON_INLINE", "inline __attribute__((always_inline))"),
]
DIRECTIVES = {
    "language_level": 3,
    "binding": False,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
}


def for_instruction_set(kernel: Extension, name: str) -> Extension:
    module = kernel.name.rpartition(".")[2]
    # A source file of its own gives each build an object file of its own.
    source = GENERATED / name / f"{module}.c"
    text = f'#include "{Path(kernel.sources[0]).relative_to(GENERATED).as_posix()}"\n'
    if not source.exists() or source.read_text() != text:
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_text(text)
    return Extension(
        f"{PACKAGE}.{name}.{module}",
        [source.as_posix()],
        depends=[*kernel.sources, *map(str, Path("src").rglob("*.h")), "setup.py"],
        include_dirs=["src", str(GENERATED), np.get_include()],
        define_macros=MACROS,
        extra_compile_args=FLAGS + INSTRUCTION_SETS[name],
    )


def extensions() -> list[Extension]:
    sources = sorted(Path("src").rglob("*.pyx"))
    kernels = cythonize(
        [Extension(f"{PACKAGE}.{path.stem}", [path.as_posix()]) for path in sources],
        build_dir=str(GENERATED),
        include_path=["src"],
        compiler_directives=DIRECTIVES,
    )
    return [
        for_instruction_set(kernel, name)
        for kernel, path in zip(kernels, sources, strict=True)
        for name in INSTRUCTION_SETS
        if name == "baseline" or path.stem not in BASELINE_ONLY
    ]


class BuildKernels(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def copy_extensions_to_source(self) -> None:
        for name in INSTRUCTION_SETS:
            Path(*PACKAGE.split("."), name).mkdir(parents=True, exist_ok=True)
        super().copy_extensions_to_source()


setup(ext_modules=extensions(), cmdclass={"build_ext": BuildKernels})
