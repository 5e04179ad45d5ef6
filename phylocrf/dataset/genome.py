"""The target's sequences, laid end to end in the first row of the store."""

import hashlib
import logging

import numpy as np

from phylocrf.dataset.memo import StoredMemo
from phylocrf.dataset.store import Store
from phylocrf.errors import InputError
from phylocrf.formats.fasta import LOWER_CASE, read_fasta
from phylocrf.formats.files import CHUNK, FilePath, Source
from phylocrf.genome.region import ABSENT, BASE_BITS, N, Span

log = logging.getLogger(__name__)

MASKED_SHARE = (0.001, 0.99)
"""Lower case is a repeat mask only between these shares of the genome. Less marks edits, and more is just a style."""


class Genome:
    """The store holds `code ^ ABSENT`, so that a byte never written reads as ABSENT."""

    def __init__(self, store: Store) -> None:
        self.store, self.memo = store, StoredMemo(store)
        self.lengths: dict[str, int] = {}
        self.offsets: dict[str, int] = {}
        self.size = 0
        self.known = 0
        """Bases that are A, C, G or T."""
        self.lower_case = 0

    @property
    def is_masked(self) -> bool:
        return MASKED_SHARE[0] * self.known < self.lower_case < MASKED_SHARE[1] * self.known

    def add_sequence(self, name: str, length: int) -> None:
        self.offsets[name], self.lengths[name] = self.size, length
        self.size += length

    def load(self, path: FilePath) -> None:
        name, empty, held = "", 0, bytearray()
        for piece in read_fasta(Source(path)):
            if isinstance(piece, str):
                name, empty = piece, empty + 1
                continue
            if name not in self.lengths:
                self.add_sequence(name, 0)
                empty -= 1
            self.lengths[name] += len(piece)
            self.size += len(piece)
            held += piece
            if len(held) >= CHUNK // 2:
                self._append(held)
                held = bytearray()
        self._append(held)
        if not self.size:
            raise InputError("there is no sequence in this file", path)
        if empty:
            log.warning("%s: left out %d records with no sequence", path, empty)

    def count(self, codes: np.ndarray) -> None:
        self.known += int(np.count_nonzero((codes & BASE_BITS) < N))
        self.lower_case += int(np.count_nonzero(codes & LOWER_CASE))

    def _append(self, held: bytearray) -> None:
        codes = np.frombuffer(held, np.uint8)
        self.count(codes)
        self.store.write(self.size - len(codes), codes ^ ABSENT)

    def digest(self) -> str:
        """A hash of the names, bases and mask, whichever file they came from."""
        digest = hashlib.sha256(repr(self.lengths).encode())
        for chunk in self.store.chunks(0, self.size):
            digest.update(chunk.data)
        return digest.hexdigest()

    def address(self, span: Span) -> int:
        if span.sequence not in self.lengths:
            raise InputError(f"the genome has no sequence {span.sequence}")
        if not 0 <= span.start <= span.end <= self.lengths[span.sequence]:
            place = f"{span.sequence}:{span.start + 1}-{span.end}"
            raise InputError(f"{place} is not within the sequence's {self.lengths[span.sequence]} bases")
        return self.offsets[span.sequence] + span.start

    def bases(self, span: Span) -> np.ndarray:
        return unpack_bases(self.store.read(self.address(span), span.end - span.start))


def unpack_bases(stored: np.ndarray) -> np.ndarray:
    return np.minimum((stored & BASE_BITS) ^ ABSENT, N)
