"""Replaces a file so that, whatever happens, its name holds the old contents or all the new."""

import errno
import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, TypeAlias

Path: TypeAlias = str | os.PathLike[str]


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` once it is whole and on the disk.

    A symbolic link stays, and its target is replaced. The old file's permissions carry over.
    """
    if os.path.basename(path) in ("", ".", ".."):  # realpath would make "new/" the file "new"
        raise IsADirectoryError(f"Cannot save to {os.fspath(path)!r}: it names a folder.")
    folder, name = os.path.split(target := os.path.realpath(path))
    old = _existing(target)
    draft = os.path.join(folder, f".{name[:40]}.{os.urandom(8).hex()}.tmp")
    # Nobody who may not read the old file gets a moment in which to open the new one.
    mode = 0o666 if old is None else 0o600
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            if old is not None:
                _inherit(descriptor, old)
            _sync(descriptor)
        os.replace(draft, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise
    _sync_folder(folder)


def _existing(path: str) -> os.stat_result | None:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):  # a rename would destroy a device or a pipe
        raise OSError(f"Cannot save to {path!r}: it is not a regular file.")
    return status


def _inherit(descriptor: int, old: os.stat_result) -> None:
    for owner, group in (-1, old.st_gid), (old.st_uid, -1):
        with suppress(OSError):  # only root may give a file away
            os.fchown(descriptor, owner, group)
    if os.fstat(descriptor).st_mode != old.st_mode:  # some file systems have one mode for all
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if hasattr(fcntl, "F_FULLFSYNC"):  # on macOS, fsync stops at the drive's cache
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def _sync_folder(folder: str) -> None:
    """Makes the rename durable, where the folder may be read and its file system can."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EINVAL, errno.ENOTSUP):
            raise
