"""A file of named, aligned, checksummed arrays. It knows nothing of models.

docs/model-file.md gives the layout, which is permanent.
"""

import mmap
import os
import stat
import struct
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from io import BufferedReader
from typing import NamedTuple
from zlib import crc32

import numpy as np

from fastmaxent.core.atomic import Path, replacing
from fastmaxent.core.types import Array

MAGIC = b"\x89FMX\r\n\x1a\n"
VERSION = 1
ALIGNMENT = 64
HEADER = struct.Struct("<8sIIQI")  # magic, version, sections, file length, the table's checksum
HEADER_SIZE = HEADER.size + 4  # its own checksum follows
NAME_SIZE = 36
ENTRY = struct.Struct(f"<QQII4s{NAME_SIZE}s")  # offset, size, checksum, flags, type, name
OPTIONAL = 1


class ModelFileError(ValueError):
    """The file is not a model, or is truncated, damaged or too new. The message says which."""


def damaged(reason: str) -> ModelFileError:
    return ModelFileError(f"The file is damaged: {reason}.")


def newer(reason: str) -> ModelFileError:
    return ModelFileError(f"The file is newer than this fastmaxent: {reason}. Upgrade fastmaxent.")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ModelFileError as error:
        error.args = (f"Cannot load {os.fspath(path)!r}. {error}",)
        raise


class Section(NamedTuple):
    name: str
    array: Array
    optional: bool = False  # a reader that does not know the name may skip it


class _Entry(NamedTuple):
    offset: int
    size: int
    type: str
    flags: int
    checksum: int


def write(path: Path, sections: Sequence[Section]) -> None:
    table, arrays = b"", []
    end = HEADER_SIZE + ENTRY.size * len(sections)
    for name, array, optional in sections:
        if len(name) > NAME_SIZE or not name.isascii():  # struct would cut it short
            raise ValueError(f"A section's name is at most {NAME_SIZE} bytes of ASCII: {name!r}.")
        array = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1)
        offset, code = _aligned(end), array.dtype.str[1:].encode()
        flags = OPTIONAL if optional else 0
        table += ENTRY.pack(offset, array.nbytes, crc32(array.data), flags, code, name.encode())
        arrays.append((offset - end, array))
        end = offset + array.nbytes
    header = HEADER.pack(MAGIC, VERSION, len(sections), end, crc32(table))
    with replacing(path) as file:
        file.write(header + crc32(header).to_bytes(4, "little") + table)
        for padding, array in arrays:
            file.write(bytes(padding))
            file.write(array.data)


class Container:
    """An open file, whose header, table and length are verified; if not `mapped`, all of it is."""

    def __init__(self, path: Path, mapped: bool) -> None:
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise ModelFileError("The file is a pipe or a device. Copy it to a regular file.")
            n_sections, checksum = _read_header(file.read(HEADER_SIZE), status.st_size)
            self._bytes = _map(file, status.st_size) if mapped else _read(file, status.st_size)
        self._mapped = mapped
        self._entries = self._read_table(n_sections, checksum)
        if not mapped:
            self.verify()

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def verify(self) -> None:
        for name in self._entries:
            self._verify(name)

    def require_known(self, names: Collection[str]) -> None:
        """Ignoring a section such as a feature map would give wrong answers."""
        for name, entry in self._entries.items():
            if name not in names and not entry.flags & OPTIONAL:
                raise newer(f"it needs the unknown section {name!r}")

    def array(self, name: str, *types: str) -> Array:
        """A read-only view of a section. Nothing is read."""
        if name not in self._entries:
            raise damaged(f"it has no section {name!r}")
        entry = self._entries[name]
        if entry.type not in types:
            raise newer(f"section {name!r} has the type {entry.type!r}")
        dtype = np.dtype(f"<{entry.type}")
        if entry.size % dtype.itemsize:
            raise damaged(f"section {name!r} ends within a number")
        view = self._bytes[entry.offset : entry.offset + entry.size].view(dtype)
        return view.astype(dtype.newbyteorder("="), copy=False)

    def verified(self, name: str, *types: str) -> Array:
        """The same, with its checksum verified even if the file is mapped."""
        array = self.array(name, *types)
        if self._mapped:
            self._verify(name)
        return array

    def _verify(self, name: str) -> None:
        offset, size, _, _, checksum = self._entries[name]
        if crc32(self._bytes[offset : offset + size].data) != checksum:
            raise damaged(f"section {name!r} fails its checksum")

    def _read_table(self, n_sections: int, checksum: int) -> dict[str, _Entry]:
        end = HEADER_SIZE + ENTRY.size * n_sections
        table = self._bytes[HEADER_SIZE:end].data
        if end > len(self._bytes) or crc32(table) != checksum:
            raise damaged("its table of sections fails its checksum")
        entries = {}
        for offset, size, checksum, flags, code, raw_name in ENTRY.iter_unpack(table):
            name = _text(raw_name)
            if name in entries:
                raise damaged(f"it has two sections named {name!r}")
            if offset != _aligned(end) or offset + size > len(self._bytes):
                raise damaged(f"section {name!r} is out of place")
            if self._bytes[end:offset].tobytes().strip(b"\0"):
                raise damaged(f"the padding before section {name!r} is not zero")
            if flags & ~OPTIONAL:
                raise newer(f"section {name!r} has the flags {flags:#x}")
            entries[name], end = _Entry(offset, size, _text(code), flags, checksum), offset + size
        if end != len(self._bytes):
            raise damaged("its sections do not fill it")
        return entries


def _read_header(header: bytes, file_size: int) -> tuple[int, int]:
    if not MAGIC.startswith(header[: len(MAGIC)]):
        raise ModelFileError("The file is not a fastmaxent model, or its start is damaged.")
    if len(header) < HEADER_SIZE:
        raise ModelFileError(f"The file is truncated: it has {len(header)} bytes.")
    if crc32(header[: HEADER.size]) != int.from_bytes(header[HEADER.size :], "little"):
        raise damaged("its header fails its checksum")
    _, version, n_sections, length, checksum = HEADER.unpack_from(header)
    if version > VERSION:
        raise newer(f"its format is version {version}, and the latest known is {VERSION}")
    if file_size < length:
        raise ModelFileError(f"The file is truncated: it has {file_size:,} of {length:,} bytes.")
    if file_size > length:
        raise damaged(f"it has {file_size:,} bytes, and should have {length:,}")
    if version < 1:
        raise damaged("its format is version 0")
    return n_sections, checksum


def _map(file: BufferedReader, size: int) -> Array:
    return np.frombuffer(mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ), np.uint8)


def _read(file: BufferedReader, size: int) -> Array:
    """Into memory that starts on a cache line, as the sections then do."""
    room = np.empty(size + ALIGNMENT, np.uint8)
    start = -room.__array_interface__["data"][0] % ALIGNMENT
    file.seek(0)
    if file.readinto(room[start : start + size].data) != size:
        raise ModelFileError("The file was truncated while it was read.")
    room.flags.writeable = False
    return room[start : start + size]


def _aligned(offset: int) -> int:
    return offset + -offset % ALIGNMENT


def _text(field: bytes) -> str:
    return field.rstrip(b"\0").decode("latin-1")
