"""bigWig, through pybigtools."""

import math
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import repeat

import numpy as np

from phylocrf.errors import InputError
from phylocrf.formats.claims import MAX_VALUE, NUMBERS, Batch, runs
from phylocrf.formats.files import FilePath, Source, atomic, temporary_space
from phylocrf.region import RECORD, Hint, Span

MAGIC = (0x888FFC26.to_bytes(4, "little"), 0x888FFC26.to_bytes(4, "big"))
WINDOW = 1 << 20
DECIMALS = 3
"""Values are written with this many, so that neighbours which barely differ make one interval."""


def read_bigwig(source: Source) -> Iterator[Batch]:
    import pybigtools

    with temporary_space(), tempfile.TemporaryFile() as copy:  # The format needs to seek, and the source may be a pipe.
        copy.writelines(source.chunks())
        copy.seek(0)
        with _library_errors("the bigWig file is damaged", source.path):
            track = pybigtools.open(copy)
            for name, length in track.chroms().items():
                for start in range(0, length, WINDOW):
                    values = track.values(name, start, min(start + WINDOW, length), fillna=0)
                    records = runs(np.clip(values, -MAX_VALUE, MAX_VALUE), start, Hint.NUMBER, 0)
                    yield Batch(NUMBERS, [name], np.zeros(len(records), np.int64), records)


def write_bigwig(path: FilePath, lengths: Mapping[str, int], pieces: Iterable[tuple[Span, np.ndarray]]) -> None:
    with bigwig_writer(path, lengths) as add:
        for span, values in pieces:
            add(span, values)


@contextmanager
def bigwig_writer(path: FilePath, lengths: Mapping[str, int]) -> Iterator[Callable[[Span, np.ndarray], None]]:
    """A function that takes a value, or NaN, for each base of a span. Spans come in order, sequence by sequence."""
    import pybigtools

    sizes: list[tuple[str, int]] = []

    def add(span: Span, values: np.ndarray) -> None:
        records = runs(np.round(values, DECIMALS), span.start, Hint.NUMBER, 0)
        with temporary_space():
            waiting.write(records.tobytes())
        sizes.append((span.sequence, records.nbytes))

    def intervals() -> Iterator[tuple[str, int, int, float]]:
        if not any(size for _, size in sizes):
            yield next(iter(lengths)), 0, 1, math.nan  # The library cannot write a file with no interval.
        for name, size in sizes:
            records = np.frombuffer(waiting.read(size), RECORD)
            yield from zip(repeat(name), *(records[field].tolist() for field in ("start", "end", "value")))

    # The library pulls its intervals, so they wait on disk until the caller has pushed them all.
    with tempfile.TemporaryFile() as waiting:
        yield add
        with atomic(path, ".bw") as draft, _library_errors("cannot be written", path):
            waiting.seek(0)
            pybigtools.open(str(draft), "w").write(dict(lengths), intervals())
            with draft.open("rb") as written:  # The library only prints some errors, but it writes the magic last.
                if written.read(len(MAGIC[0])) not in MAGIC:
                    raise OSError("the bigWig library gave up")


@contextmanager
def _library_errors(problem: str, path: FilePath) -> Iterator[None]:
    try:
        yield
    except BaseException as error:  # A panic in Rust is no Exception.
        if isinstance(error, KeyboardInterrupt | GeneratorExit | SystemExit):
            raise
        raise InputError(f"{problem}: {error}", path) from None
