"""Rows of one byte for each base of the genome, kept in a nameless temporary file so that memory stays flat."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO

import numpy as np

from phylocrf.formats.files import temporary_space

ROW_LENGTH = 1 << 40
"""The most bases in a genome. The largest known genome has a seventh as many bases."""
SLAB = 1 << 20
"""Addresses get their room in the file this many at a time, when first written."""
NEAR = 1 << 14
"""Stretches this close are edited as one: copying the bytes between costs less than another system call."""
MEMO_ROW = -ROW_LENGTH
"""The address of a row that is always there, and is never saved."""
_LOG = ROW_LENGTH
"""The address of the row that `append` fills."""


class Store:
    """A sparse array of bytes, which are 0 until written. Reading is thread-safe."""

    def __init__(self) -> None:
        with temporary_space():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (it is open for as long as the store is)
        self._slabs: dict[int, int] = {}
        """Where each slab begins in the file."""
        self._filled: dict[int, int] = {}
        """How far each slab has been written. Reading a hole would make the system fill its cache with zeros."""
        self._rows = 2
        self._appended = 0
        self._saved: IO[bytes] | None = None
        self._places: dict[int, int] = {}
        """Where each saved row begins in that file, by its address."""

    def reserve(self, width: int = 1) -> int:
        """The address of a new row, with `width` bytes for each base. The row at address 0 is always there."""
        self._rows += width
        return (self._rows - width) * ROW_LENGTH

    def close(self) -> None:
        self._file.close()
        if self._saved:
            self._saved.close()

    def append(self, data: bytes) -> tuple[int, int]:
        """Keep bytes that belong to no base. Returns their address and length."""
        self.write(address := _LOG + self._appended, np.frombuffer(data, np.uint8))
        self._appended += len(data)
        return address, len(data)

    def save(self, stream: IO[bytes], lengths: Mapping[int, int]) -> dict[int, int]:
        """Write so much of the rows at these addresses, and all that was appended. Returns where each begins."""
        places = {}
        for address, length in {**lengths, _LOG: self._appended}.items():
            places[address] = stream.tell()
            for chunk in self.chunks(address, length):
                if chunk.any():
                    stream.write(chunk.data)
                else:
                    stream.seek(len(chunk), os.SEEK_CUR)
        return places

    def attach(self, stream: IO[bytes], places: dict[int, int]) -> None:
        """Serve rows from a file that `save` wrote. They are never written to."""
        self._saved, self._places = os.fdopen(os.dup(stream.fileno()), "rb", 0), places
        self._rows = max(places) // ROW_LENGTH + 1

    def read(self, address: int, length: int) -> np.ndarray:
        data = np.zeros(length, np.uint8)
        self.read_into(address, data)
        return data

    def read_into(self, address: int, zeros: np.ndarray) -> None:
        row = address - address % ROW_LENGTH
        for slab, offset, part in _parts(address, zeros.data):
            if self._saved and row in self._places:
                os.preadv(self._saved.fileno(), [part], self._places[row] + slab * SLAB + offset - row)
            elif (filled := self._filled.get(slab, 0)) > offset:
                os.preadv(self._file.fileno(), [part[: filled - offset]], self._slabs[slab] + offset)

    def chunks(self, address: int, length: int) -> Iterator[np.ndarray]:
        return (self.read(address + start, min(SLAB, length - start)) for start in range(0, length, SLAB))

    def gather(self, addresses: np.ndarray) -> np.ndarray:
        """The byte at each address."""
        order = np.argsort(addresses)
        result = np.zeros(len(addresses), np.uint8)
        for group in np.split(order, np.flatnonzero(np.diff(addresses[order] // SLAB)) + 1) if len(order) else ():
            first, last = addresses[group[[0, -1]]].tolist()
            result[group] = self.read(first, last + 1 - first)[addresses[group] - first]
        return result

    def write(self, address: int, data: np.ndarray) -> None:
        with temporary_space():
            for slab, offset, part in _parts(address, data.data):
                place = self._slabs.setdefault(slab, len(self._slabs) * SLAB) + offset
                written = 0
                while written < len(part):  # A disk that fills up takes part of the data before it fails.
                    written += os.pwrite(self._file.fileno(), part[written:], place + written)
                self._filled[slab] = max(self._filled.get(slab, 0), offset + written)

    @contextmanager
    def editing(self, addresses: np.ndarray, lengths: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """A buffer that holds the given stretches, and where each begins in it. It is written back afterwards."""
        order = np.argsort(addresses, kind="stable")
        starts, reach = addresses[order], np.maximum.accumulate((addresses + lengths)[order])
        opens = np.append(True, starts[1:] > reach[:-1] + NEAR)
        run_starts, run_ends = starts[opens], reach[np.roll(opens, -1)]
        bounds = np.append(0, np.cumsum(run_ends - run_starts))
        buffer = np.zeros(bounds[-1], np.uint8)
        runs = list(zip(run_starts.tolist(), bounds[:-1].tolist(), bounds[1:].tolist(), strict=True))
        for address, start, end in runs:
            self.read_into(address, buffer[start:end])
        run = np.searchsorted(run_starts, addresses, "right") - 1
        yield buffer, bounds[run] + addresses - run_starts[run]
        for address, start, end in runs:
            self.write(address, buffer[start:end])


def _parts(address: int, data: memoryview) -> Iterator[tuple[int, int, memoryview]]:
    while len(data):
        slab, offset = divmod(address, SLAB)
        yield slab, offset, data[: SLAB - offset]
        address, data = (slab + 1) * SLAB, data[SLAB - offset :]
