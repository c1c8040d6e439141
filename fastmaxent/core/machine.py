"""The cores and memory that this process may use, within a container's limits."""

import math
import os
from functools import cache
from numbers import Integral

CGROUP_ROOT = "/sys/fs/cgroup"
CGROUP_MEMBERSHIP = "/proc/self/cgroup"


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every usable core, -2 all but one, and so on."""
    if n_jobs is None:
        return usable_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, usable_cores() + 1 + int(n_jobs))


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, _cpu_quota()))


def require_memory(n_bytes: int, purpose: str, cure: str = "") -> None:
    """Refuse now what the system would grant lazily, and kill the process for later."""
    if n_bytes > usable_memory():
        raise MemoryError(
            f"{purpose} needs about {n_bytes / 2**30:,.1f} GiB, "
            f"and this machine allows {usable_memory() / 2**30:,.1f} GiB. {cure}".rstrip()
        )


@cache
def usable_memory() -> float:
    limits = [float(limit) for (limit,) in _limits("memory.max", "memory/memory.limit_in_bytes")]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    return min(limits, default=math.inf)


@cache
def _cpu_quota() -> float:
    version_1 = zip(_limits("cpu/cpu.cfs_quota_us"), _limits("cpu/cpu.cfs_period_us"), strict=False)
    quotas = _limits("cpu.max") + [quota + period for quota, period in version_1]
    return min((int(quota) / int(period) for quota, period in quotas), default=math.inf)


def _limits(*names: str) -> list[list[str]]:
    """The words of each of these files that sets a limit, in our control group and those above."""
    own = next((word[3:] for word in _words(CGROUP_MEMBERSHIP) if word.startswith("0::")), "")
    steps = own.rstrip("/").split("/")
    groups = ["/".join(steps[: depth + 1]) for depth in range(len(steps))]
    found = [_words(f"{CGROUP_ROOT}{group}/{name}") for group in groups for name in names]
    return [words for words in found if words and words[0].isdigit()]


def _words(path: str) -> list[str]:
    try:
        with open(path, encoding="utf-8") as file:
            return file.read().split()
    except OSError:
        return []
