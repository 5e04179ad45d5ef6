"""A parsed alignment on disk, with its genome: the store's rows, an index in JSON, and the index's length."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import IO

import msgspec

from phylocrf.dataset.alignment import Alignment
from phylocrf.dataset.genome import Genome
from phylocrf.dataset.store import Store
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, atomic, input_paths

STORE = "alignment.store"
"""The file's name in its folder."""
_MAGIC, _VERSION, _LENGTH_BYTES = b"phylocrf stored alignment\n", 1, 8
_AGAIN = "make it again with `phylocrf check --store`"


class _Origin(msgspec.Struct):
    """A file that was parsed."""

    path: str
    """From the store's folder."""
    stamp: tuple[int, int]
    digest: str


class _Index(msgspec.Struct):
    version: int
    origins: list[_Origin]
    has_genome_file: bool
    """Whether the first origin is that."""
    genome_digest: str
    lengths: dict[str, int]
    known: int
    lower_case: int
    target: str | None
    informants: dict[str, int]
    aligned: list[str]
    batches: dict[str, list[tuple[int, int]]]
    places: dict[int, int]
    """Where each row begins in the file, by its address."""


def store_among(alignments: Sequence[FilePath]) -> Path | None:
    """The stored alignment that these name, by its folder or its file."""
    for path in map(Path, alignments):
        if path.is_dir() or path.name == STORE:
            if len(alignments) > 1:
                raise InputError("a stored alignment cannot be given with others: store them together", path)
            file = path / STORE if path.is_dir() else path
            if not file.is_file():
                raise InputError("holds no stored alignment: make one with `phylocrf check --store`", file.parent)
            return file
    return None


def check_replaceable(file: Path) -> None:
    if file.is_file():
        with file.open("rb") as stream:
            if stream.read(len(_MAGIC)) != _MAGIC:
                raise InputError("is not a stored alignment, and will not be overwritten", file)


def write_store(
    file: Path,
    genome: FilePath | None,
    alignments: Sequence[FilePath],
    target: str | None,
    leaves: Sequence[str] = (),
    ignored: Sequence[str] = (),
) -> None:
    """Parse the files, and keep the result. `leaves` and `ignored` are as for `Alignment`."""
    paths = [path for path in input_paths([genome, *alignments]) if path.is_file()]
    folder = os.path.realpath(file.parent)
    origins = [_Origin(os.path.relpath(path, folder), _stamp(path), file_digest(path)) for path in paths]
    with closing(Store()) as store:
        sequences = Genome(store)
        if genome is not None:
            sequences.load(genome)
        alignment = Alignment(sequences, target, leaves, None, ignored)
        alignment.load(alignments, partial=False)
        with atomic(file) as draft, draft.open("wb") as stream:
            stream.write(_MAGIC)
            index = _Index(
                _VERSION,
                origins,
                genome is not None and input_paths([genome]) == paths[:1],
                sequences.digest(),
                sequences.lengths,
                sequences.known,
                sequences.lower_case,
                alignment.target,
                alignment.rows,
                sorted(alignment.aligned),
                alignment.batches,
                store.save(stream, dict.fromkeys((0, *alignment.rows.values()), sequences.size)),
            )
            stream.write(stream.write(msgspec.json.encode(index)).to_bytes(_LENGTH_BYTES))


def check_fresh(file: Path) -> None:
    with file.open("rb") as stream:
        _fresh_index(stream, file)


def restore(file: Path, alignment: Alignment, genome: FilePath | None) -> list[Path]:
    """Fill an empty alignment and its genome, in a time that does not depend on their size. Returns the origins."""
    sequences = alignment.genome
    with file.open("rb") as stream:
        index = _fresh_index(stream, file)
        sequences.store.attach(stream, index.places)
    origins = list(_located(index.origins, file))
    if genome is not None and not (
        index.has_genome_file and input_paths([genome]) == origins[:1] and origins[0].exists()
    ):
        with closing(Store()) as store:
            given = Genome(store)
            given.load(genome)
            if given.digest() != index.genome_digest:
                raise InputError(f"the stored alignment was not made with the genome {genome}: {_AGAIN}", file)
    if alignment.target not in (None, index.target):
        raise InputError(f"the stored alignment's target is {index.target}, not {alignment.target}", file)
    for name, length in index.lengths.items():
        sequences.add_sequence(name, length)
    sequences.known, sequences.lower_case = index.known, index.lower_case
    alignment.target, alignment.aligned, alignment.batches = index.target, set(index.aligned), index.batches
    alignment.adopt(index.informants, file)
    return origins


def _fresh_index(stream: IO[bytes], file: Path) -> _Index:
    """A store stands in for origins that are gone, but not for those that have changed."""
    try:
        end = stream.seek(-_LENGTH_BYTES, os.SEEK_END)
        length = int.from_bytes(stream.read())
        stream.seek(end - length)
        index = msgspec.json.decode(stream.read(length), type=_Index)
    except (OSError, ValueError, OverflowError, msgspec.DecodeError):
        index = None
    if index is None or index.version != _VERSION:
        raise InputError(f"the stored alignment is damaged, or comes from another release: {_AGAIN}", file)
    for origin, path in zip(index.origins, _located(index.origins, file), strict=True):
        if path.is_file() and _stamp(path) != origin.stamp and file_digest(path) != origin.digest:
            raise InputError(f"the stored alignment is stale, since {path} has changed: {_AGAIN}", file)
    return index


def _located(origins: Iterable[_Origin], file: Path) -> Iterable[Path]:
    return (Path(os.path.realpath(file.parent / origin.path)) for origin in origins)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
