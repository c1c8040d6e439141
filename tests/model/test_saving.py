"""Saving leaves the old file or the new one, and nothing between."""

import os
import signal
import stat
import subprocess
import sys

import pytest
from numpy.testing import assert_array_equal

import fastmaxent as fm
from tests.model.cases import make

SAVE = """
import os, resource, signal, sys, numpy as np, fastmaxent as fm
model = fm.Model(np.arange(2), 10**5, None, np.ones(1), np.ones((10**5, 1)), None)
signal.signal(signal.SIGXFSZ, signal.{})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5))
model.save(sys.argv[1])
"""


@pytest.mark.parametrize("killed", [False, True], ids=["out of room", "killed"])
def test_a_failed_save_leaves_the_old_file(killed, path):
    make()[0].save(path)
    old, code = path.read_bytes(), SAVE.format("SIG_DFL" if killed else "SIG_IGN")
    ended = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)
    assert path.read_bytes() == old
    if killed:
        assert ended.returncode == -signal.SIGXFSZ
    else:
        assert "File too large" in ended.stderr
        assert list(path.parent.iterdir()) == [path]


def test_the_file_is_synced_before_the_rename_and_the_folder_after(path, monkeypatch):
    seen = []
    monkeypatch.setattr(os, "fsync", lambda fd: seen.append((os.fstat(fd), path.exists())))
    make()[0].save(path)
    (file, existed), (folder, exists) = seen
    assert (file.st_ino, file.st_size, existed) == (path.stat().st_ino, path.stat().st_size, False)
    assert (folder.st_ino, exists) == (path.parent.stat().st_ino, True)


def test_a_mapped_model_outlives_its_file(path):
    (old, weights), (new, _) = make(), make(seed=1)
    old.save(path)
    mapped = fm.load(path, mmap=True)
    new.save(path)
    assert_array_equal(mapped.coef.T, weights)
    assert_array_equal(fm.load(path).coef, new.coef)


def test_links_and_permissions_stay(path):
    link = path.with_name("current.fmx")
    link.symlink_to(path.name)
    umask = os.umask(0o027)
    try:
        make()[0].save(link)
        assert stat.S_IMODE(path.stat().st_mode) == 0o640
        path.chmod(0o604)
        make(2)[0].save(link)
    finally:
        os.umask(umask)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o604
    assert len(fm.load(path).classes) == 2


def test_bad_places_are_named(path):
    model, _ = make()
    with pytest.raises(FileNotFoundError, match=r"missing/model\.fmx"):
        model.save(path.parent / "missing" / path.name)
    os.mkfifo(path)
    for place in path, path.parent:
        with pytest.raises(OSError, match="not a regular file"):
            model.save(place)
    model.save(path.with_name("x" * 255))


@pytest.mark.parametrize("name", ["new/", "new/."])
def test_a_folder_name_does_not_become_a_file(name, tmp_path):
    with pytest.raises(IsADirectoryError, match="names a folder"):
        make()[0].save(f"{tmp_path}/{name}")
    assert not list(tmp_path.iterdir())
