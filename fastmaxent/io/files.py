"""Files, pipes and compressed streams as bytes and as lines, for every reader."""

import io
import os
import re
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import IO, Any, NamedTuple, TypeAlias

from fastmaxent.core import kernels

Source: TypeAlias = str | os.PathLike[str] | IO[bytes]
OnRead: TypeAlias = Callable[[int], object]

BLOCK_SIZE = 2**20
FIRST_READ = 2**16
FEWEST_BLOCKS = 12  # parsing one takes several times its size, which must not rival the result
LONGEST_LINE = 2**27
LONGEST_QUOTE = 40
NEWLINE = ord("\n")
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
WIDE_TEXT = re.compile(rb"\xff\xfe|\xfe\xff|.?\0")  # with a byte order mark, or without
# A pipe has no suffix, so a compressed stream is known by its first bytes.
SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "lzma": rb"\xfd7zXZ\0",
}
LONGEST_SIGNATURE = 10
DECOMPRESSORS = {"bz2": "BZ2Decompressor", "lzma": "LZMADecompressor"}


class InputError(ValueError):
    """A fault in a file, at a line counted from 1, or at None if no line is to blame."""

    def __init__(self, name: str, line: int | None, cause: str) -> None:
        super().__init__(name, line, cause)
        self.name, self.line, self.cause = name, line, cause

    def __str__(self) -> str:
        place = self.name if self.line is None else f"{self.name}:{self.line}"
        return f"{place}: {self.cause}"


class Block(NamedTuple):
    first_line: int
    text: bytes


def name_of(source: Source) -> str:
    if source == "-":
        return "<stdin>"
    path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    if not isinstance(path, str | os.PathLike):
        return "<stream>"
    name = os.fsdecode(path)
    return name if name.isprintable() else repr(name)


def quoted(token: str | bytes) -> str:
    """A piece of a file, short and safe to print."""
    shown = token[:LONGEST_QUOTE]
    text = shown.decode(errors="replace") if isinstance(shown, bytes) else shown
    return repr(text) + ("..." if len(token) > LONGEST_QUOTE else "")


@contextmanager
def opened(source: Source, on_read: OnRead | None = None) -> Iterator[io.BufferedReader]:
    """The bytes of a path, of stdin for "-", or of an open binary file, which stays open.

    gzip, bzip2 and xz are decompressed. `on_read` gets the size of each read before that, so its
    arguments add up to the file's size.
    """
    with ExitStack() as stack:
        file: Any = sys.stdin.buffer if source == "-" or source is sys.stdin else source
        if isinstance(file, str | os.PathLike):
            file = stack.enter_context(open(file, "rb", buffering=0))
        elif isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
            raise TypeError(f"Expected a path or a file in binary mode, not {type(file).__name__}.")
        stored = _Stored(file, on_read)
        stream: io.RawIOBase = stored
        for module, signature in SIGNATURES.items():
            if re.match(signature, stored.head):
                inner = stack.enter_context(_decompressing(module, io.BufferedReader(stored)))
                stream = _Decompressed(inner, name_of(source))
                break
        yield stack.enter_context(io.BufferedReader(stream))


def line_blocks(
    source: Source, size: int = BLOCK_SIZE, on_read: OnRead | None = None
) -> Iterator[Block]:
    """Whole lines, up to about `size` bytes at a time, or as many as a pipe has ready.

    A byte order mark is dropped, and the last line too ends in a newline.
    """
    for line, buffer, stop in lines_in_place(source, size, on_read):
        yield Block(line, bytes(memoryview(buffer)[:stop]))


def lines_in_place(
    source: Source, size: int, on_read: OnRead | None, padding: int = 0
) -> Generator[tuple[int, bytearray, int], None, None]:
    """`line_blocks` without a copy: the first line's number, a reused buffer, and the lines' end.

    At least `padding` more bytes follow, for kernels that read ahead.
    """
    buffer = bytearray()
    line, held = 1, 0  # `held` bytes of an unfinished line start the buffer
    with opened(source, on_read) as stream:
        n_stored, n_seen = _stored_size(source), 0
        while True:
            share = max(n_stored // FEWEST_BLOCKS, n_seen // FEWEST_BLOCKS, FIRST_READ)
            wanted = min(size, share, LONGEST_LINE)
            if (lacking := held + wanted + padding - len(buffer)) > 0:
                buffer += bytes(lacking)
            n_read = stream.raw.readinto(memoryview(buffer)[held : held + wanted])
            if not n_read:
                if not held:
                    return
                buffer[held], n_read = NEWLINE, 1
            end, n_seen = held + n_read, n_seen + n_read
            stop = buffer.rfind(NEWLINE, held, end) + 1
            if (buffer.find(NEWLINE, held) if stop else end) > LONGEST_LINE:
                cause = f"the line is longer than the limit of {LONGEST_LINE >> 20} MiB"
                raise InputError(name_of(source), line, cause)
            if stop:
                if line == 1 and WIDE_TEXT.match(buffer, 0, stop):
                    cause = "the text is not UTF-8, but looks like UTF-16; save it as UTF-8"
                    raise InputError(name_of(source), line, cause)
                if line == 1 and buffer.startswith(BYTE_ORDER_MARK):
                    mark = len(BYTE_ORDER_MARK)
                    buffer[: end - mark] = buffer[mark:end]
                    stop, end = stop - mark, end - mark
                yield line, buffer, stop
                line += kernels.buffers.count(buffer, NEWLINE, 0, stop)
                buffer[: end - stop] = buffer[stop:end]
            held = end - stop


def _stored_size(source: Source) -> int:
    """0 if it is not known."""
    return os.path.getsize(source) if isinstance(source, str | os.PathLike) and source != "-" else 0


class _Stored(io.RawIOBase):
    """A file whose first bytes, `head`, can be seen before they are read."""

    def __init__(self, file: Any, on_read: OnRead | None) -> None:
        self.file, self.on_read = file, on_read
        self.take = getattr(file, "read1", file.read)  # does not wait for a pipe to fill
        self.head = b""
        while len(self.head) < LONGEST_SIGNATURE and b"\n" not in self.head:
            if not (more := self.take(FIRST_READ)):
                break
            self.head += more

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self.head and isinstance(self.file, io.FileIO):
            size = self.file.readinto(buffer)
        else:
            data = self.head[: len(buffer)] or self.take(len(buffer))
            size = len(data)
            buffer[:size], self.head = data, self.head[size:]
        if self.on_read is not None:
            self.on_read(size)
        return size


def _decompressing(module: str, file: io.BufferedReader) -> io.BufferedIOBase:
    library = import_module(module)
    if module not in DECOMPRESSORS:
        return library.open(file)
    return io.BufferedReader(_Streams(file, getattr(library, DECOMPRESSORS[module])))


class _Streams(io.RawIOBase):
    """Compressed streams, one after another, with any zeros between them.

    `bz2.open` and `lzma.open` take padding or a damaged later stream for the end of the file.
    """

    def __init__(self, file: io.BufferedReader, new_decompressor: Callable[[], Any]) -> None:
        self.file, self.new_decompressor = file, new_decompressor
        self.decompressor = new_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            stored = b""
            if self.decompressor.eof:
                stored = self.decompressor.unused_data
                while not (stored := stored.lstrip(b"\0")):
                    if not (stored := self.file.read1()):
                        return 0
                self.decompressor = self.new_decompressor()
            elif self.decompressor.needs_input and not (stored := self.file.read1()):
                raise EOFError("it ends within a stream")
            if data := self.decompressor.decompress(stored, len(buffer)):
                buffer[: len(data)] = data
                return len(data)


class _Decompressed(io.RawIOBase):
    """Gives the errors of the three decompressors one type, and the file's name."""

    def __init__(self, file: io.BufferedIOBase, name: str) -> None:
        self.file, self.name = file, name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        from lzma import LZMAError
        from zlib import error as ZlibError

        try:
            return self.file.readinto(buffer)
        except (EOFError, LZMAError, OSError, ZlibError) as error:
            raise InputError(self.name, None, f"cannot decompress it: {error}") from error
