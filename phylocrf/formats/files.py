"""Reading inputs, compressed or piped, and writing outputs whole or not at all."""

import codecs
import io
import os
import secrets
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from phylocrf.errors import InputError

FilePath = str | os.PathLike[str]

CHUNK = 1 << 20
"""Bytes read at a time: enough to hide the cost of a Python call, and few enough to stay in the processor's cache."""
MAX_LINE = 1 << 24
"""Bytes in a line of a table. A PSL row with the sequence of the longest known transcript has under 1 MB."""

_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
"""The empty block that ends every BAM or bgzipped file."""


class Source:
    """An input that is read once from start to end, so that it may be a pipe. It may be compressed."""

    def __init__(self, path: FilePath) -> None:
        self.path = path
        self._rest = _decompressed(path)
        self.head = next(self._rest, b"")
        """The first chunk, by which to recognise the format."""
        self._copy: IO[bytes] | None = None

    def seekable(self) -> IO[bytes]:
        """A temporary copy of the content, at its start. From then on the source can be read again and again."""
        if self._copy is None:
            with temporary_space():
                copy = tempfile.TemporaryFile()  # noqa: SIM115 (it is open for as long as the source lives)
                weakref.finalize(self, copy.raw.close)
                copy.writelines(self.chunks())
                copy.flush()
            self._copy = copy
        self._copy.seek(0)
        return self._copy

    def first_lines(self) -> list[str]:
        """Those of the head. They are not used up."""
        lines = decode(self.head.removeprefix(codecs.BOM_UTF8)).splitlines()
        return lines[:-1] if len(self.head) == CHUNK and len(lines) > 1 else lines

    def chunks(self) -> Iterator[bytes]:
        return iter(partial(self.seekable().read, CHUNK), b"") if self._copy else chain([self.head], self._rest)

    def text(self) -> Iterator[bytes]:
        """Chunks with no byte-order mark, in which every line, even the last, ends in a line feed."""
        if b"\0" in self.head:
            raise InputError("expected text in UTF-8, and found binary data or UTF-16", self.path)
        last, chunks = b"\n", self.chunks()
        for chunk in chain([next(chunks, b"").removeprefix(codecs.BOM_UTF8)], chunks):
            plain = chunk.removeprefix(b"\n") if last == b"\r" else chunk
            yield plain.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in plain else plain
            last = chunk[-1:] or last
        if last not in b"\r\n":
            yield b"\n"

    def whole_lines(self, limit: int = MAX_LINE) -> Iterator[bytes]:
        """Chunks of text that end where a line does."""
        held: list[bytes] = []
        for chunk in self.text():
            if end := chunk.rfind(b"\n") + 1:
                yield b"".join([*held, memoryview(chunk)[:end]])
                held = []
            held.append(chunk[end:])
            if sum(map(len, held)) > limit:
                raise InputError(f"a line is longer than the limit of {limit >> 20} MB", self.path)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line without its end, after its number."""
        return enumerate(chain.from_iterable(decode(text).split("\n")[:-1] for text in self.whole_lines()), 1)


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


class _Bytes(io.RawIOBase):
    """A file with no name, so that xopen goes by its content. Keeps its first and last bytes as they pass."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.first, self.last = file, b"", b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.file.read(len(buffer))
        buffer[: len(data)] = data
        self.first, self.last = self.first or data, (self.last + data[-len(_BGZF_END) :])[-len(_BGZF_END) :]
        return len(data)

    def lacks_bgzf_end(self) -> bool:
        return self.first[:4] == _BGZF_END[:4] and self.first[12:14] == b"BC" and self.last[-12:] != _BGZF_END[-12:]


def _decompressed(path: FilePath) -> Iterator[bytes]:
    try:
        with (
            open(0 if path == "-" else path, "rb", closefd=path != "-") as file,
            xopen(io.BufferedReader(raw := _Bytes(file)), "rb", threads=0) as stream,
        ):
            while chunk := stream.read(CHUNK):
                yield chunk
        if raw.lacks_bgzf_end():
            raise EOFError
    except EOFError:
        raise InputError("the compressed file is cut short", path) from None
    except Exception as error:  # Each decompressor has exceptions of its own.
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}", path) from None


def split_name(item: FilePath) -> tuple[str | None, FilePath]:
    """The two parts of "NAME=FILE". An existing file with "=" in its name is not split."""
    name, _, path = os.fspath(item).partition("=")
    return (name, path) if name and path and "/" not in name and not os.path.lexists(item) else (None, item)


def input_paths(inputs: Iterable[object]) -> list[Path]:
    """Where the files among these lie, each given as a path, as NAME=FILE or as "-" for standard input."""
    paths = (split_name(item)[1] for item in inputs if isinstance(item, str | os.PathLike))
    return [Path(os.path.realpath("/dev/stdin" if path == "-" else path)) for path in paths]


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work, an output that cannot be written, is also an input, or is named twice."""
    sources = input_paths(inputs)
    seen = set()
    for path in (Path(output) for output in outputs if output is not None):
        with _writing(path):
            if path.is_dir():
                raise InputError("is a folder, not a file", path)
            if path.is_file() and any(source.exists() and path.samefile(source) for source in sources):
                raise InputError("is an input, and will not be overwritten", path)
            if path.exists() and not os.access(path, os.W_OK):
                raise InputError("cannot be written: Permission denied", path)
            if not _is_stream(path):
                place = os.path.realpath(path)
                if place in seen:
                    raise InputError("is named for two outputs", path)
                seen.add(place)
                tempfile.TemporaryFile(dir=Path(place).parent).close()


@contextmanager
def atomic(path: FilePath) -> Iterator[Path]:
    """A temporary path with the same suffix, which becomes `path` only if the block succeeds."""
    check_outputs([path])
    stream, place = _is_stream(Path(path)), Path(os.path.realpath(path))
    folder = Path(tempfile.gettempdir()) if stream else place.parent
    draft = folder / f".phylocrf-{secrets.token_hex(8)}{Path(path).suffix}"
    try:
        with _writing(path):
            draft.touch(0o600 if stream else 0o666, exist_ok=False)
            yield draft
            if stream:
                with draft.open("rb") as finished, Path(path).open("ab") as destination:
                    shutil.copyfileobj(finished, destination)
            else:
                if place.exists():
                    shutil.copymode(place, draft)
                draft.replace(place)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_text(path: FilePath) -> Iterator[IO[str]]:
    """`atomic`, opened for text, and compressed if the name ends in .gz, .bz2, .xz or .zst."""
    with atomic(path) as draft, xopen(draft, "wt", threads=0) as stream:
        yield stream


@contextmanager
def temporary_space() -> Iterator[None]:
    """Around any use of a temporary file, to explain a full disk."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot keep temporary data ({error.strerror}): set TMPDIR to a folder with room") from None


def _is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device or an open descriptor, which must be written to and never replaced."""
    descriptor = os.fspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/"))
    return descriptor or (path.exists() and not path.is_file())


@contextmanager
def _writing(path: FilePath) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror or error}", path) from None
