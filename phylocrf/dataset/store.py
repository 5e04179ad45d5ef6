"""Rows of one byte for each base of the genome, kept in a nameless temporary file so that memory stays flat."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from phylocrf.errors import InputError

ROW_LENGTH = 1 << 40
"""Row r begins at address r * ROW_LENGTH. The largest known genome has a seventh as many bases."""
SLAB = 1 << 20
"""Addresses get their room in the file this many at a time, when first written."""
NEAR = 1024
"""Stretches this close are edited as one: copying the bytes between costs less than another system call."""


class Store:
    """A sparse array of bytes, which are 0 until written. Reading is thread-safe."""

    def __init__(self) -> None:
        with _disk():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it is open for as long as the store is)
        self._slabs: dict[int, int] = {}
        self._lock = threading.Lock()

    @property
    def room(self) -> int:
        """No more bytes than this have been written."""
        return len(self._slabs) * SLAB

    def close(self) -> None:
        self._file.raw.close()  # What is still buffered is not wanted, and on a full disk could not be written.

    def read(self, address: int, length: int) -> np.ndarray:
        data = np.zeros(length, np.uint8)
        self.read_into(address, data)
        return data

    def read_into(self, address: int, zeros: np.ndarray) -> None:
        with self._lock, _disk():
            for slab, offset, part in _parts(address, zeros.data):
                if slab in self._slabs:
                    self._file.seek(self._slabs[slab] + offset)
                    self._file.readinto(part)

    def write(self, address: int, data: np.ndarray) -> None:
        with _disk():
            for slab, offset, part in _parts(address, data.data):
                self._file.seek(self._slabs.setdefault(slab, len(self._slabs) * SLAB) + offset)
                self._file.write(part)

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


@contextmanager
def _disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot keep temporary data ({error.strerror}): set TMPDIR to a folder with room") from None
