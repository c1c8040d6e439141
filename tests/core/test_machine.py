import os

import pytest

from fastmaxent.core import machine


@pytest.fixture
def container(monkeypatch, tmp_path):
    """Writes the control group files of a machine with 64 cores."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(machine, "CGROUP_ROOT", str(tmp_path))
    monkeypatch.setattr(machine, "CGROUP_MEMBERSHIP", str(tmp_path / "membership"))

    def forget():
        machine._cpu_quota.cache_clear()
        machine.usable_memory.cache_clear()

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        forget()

    yield write
    forget()


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu.max": "200000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"membership": "0::/pod/app\n", "pod/cpu.max": "200000 100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_threads_follow_the_containers_quota(container, files, cores):
    container(files)
    assert machine.thread_count(None) == machine.thread_count(-1) == cores
    assert machine.thread_count(-2) == max(cores - 1, 1)


def test_memory_follows_the_containers_limit(container):
    container({"memory.max": f"{2**30}\n"})
    with pytest.raises(MemoryError, match=r"This needs about 2\.0 GiB, .* allows 1\.0 GiB"):
        machine.require_memory(2**31, "This")
