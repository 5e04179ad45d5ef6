"""Parsed windows in a temporary file, so that a whole genome's can be read again and memory stays flat."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator
from itertools import pairwise

from phylocrf.formats.files import temporary_space
from phylocrf.prediction.window_calls import WindowCalls, pack, unpack

# Windows are packed together until they have this many bases, so that tiny sequences cost little each.
_RECORD_BASES = 200_000


class Spool:
    """Takes all the windows at once, and can then be iterated any number of times."""

    def __init__(self, windows: Iterable[WindowCalls]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it is open for as long as the spool lives)
        weakref.finalize(self, self._file.raw.close)
        self._offsets = [0]
        record, bases = [], 0
        for window in windows:
            record.append(window)
            bases += window.span.end - window.span.start
            if bases >= _RECORD_BASES:
                self._write(record)
                record, bases = [], 0
        self._write(record)

    def _write(self, record: list[WindowCalls]) -> None:
        with temporary_space():
            self._offsets.append(self._offsets[-1] + self._file.write(pack(record)))
            self._file.flush()

    def records(self) -> Iterator[list[WindowCalls]]:
        for start, end in pairwise(self._offsets):
            self._file.seek(start)
            yield unpack(self._file.read(end - start))

    def __iter__(self) -> Iterator[WindowCalls]:
        return (window for record in self.records() for window in record)
