"""A parsed stretch of one sequence: what workers return, a work folder keeps and a prediction is made of."""

import zlib
from typing import NamedTuple

import msgspec
import numpy as np
from isal import isal_zlib

from phylocrf.formats.fasta import CODES
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.region import LETTERS, Span
from phylocrf.genome.rules import coding_bases, codons

# Coding probabilities are kept as whole multiples of 1 / LEVELS, in one byte each.
LEVELS = 250


class Call(NamedTuple):
    gene: Gene
    coding_sequences: tuple[str, ...]
    """Of each transcript, spliced and read along its strand."""


class WindowCalls(NamedTuple):
    span: Span
    calls: list[Call]
    """In order of start. With reads, one gene may lie in another."""
    coding: bytes = b""
    """For each base the coding probability of the plus and of the minus strand. Empty unless it was asked for."""

    def part(self, start: int, end: int) -> "WindowCalls":
        """The bases from start to end, and the genes that start among them."""
        calls = [call for call in self.calls if start <= call.gene.start < end]
        coding = self.coding[2 * (start - self.span.start) : 2 * (end - self.span.start)]
        return WindowCalls(self.span._replace(start=start, end=end), calls, coding)

    def then(self, following: "WindowCalls") -> "WindowCalls":
        span = self.span._replace(end=following.span.end)
        return WindowCalls(span, self.calls + following.calls, self.coding + following.coding)

    @property
    def coding_probability(self) -> np.ndarray:
        """float32 (2 strands, length)."""
        return np.frombuffer(self.coding, np.uint8).reshape(-1, 2).T / np.float32(LEVELS)


def spelled(bases: np.ndarray) -> str:
    return LETTERS.take(bases).tobytes().decode()


def coded(letters: str) -> np.ndarray:
    return CODES[np.frombuffer(letters.encode(), np.uint8)]


def spliced(transcript: Transcript, bases: np.ndarray) -> str:
    """Its coding sequence, from the plus strand's `bases` from its start on."""
    return spelled(coding_bases(transcript, bases))


def translated(coding: str, code: GeneticCode) -> str:
    """Without the stop, and with X for a codon that has an unknown base."""
    return code.letters[codons(coded(coding))].tobytes().decode().removesuffix("*")


def quantised(coding_probability: np.ndarray) -> bytes:
    return np.rint(np.clip(coding_probability.T, 0, 1) * LEVELS).astype(np.uint8).tobytes()


def pack(windows: list[WindowCalls]) -> bytes:
    return isal_zlib.compress(msgspec.msgpack.encode(windows, enc_hook=np.generic.item), 1)


def unpack(packed: bytes) -> list[WindowCalls]:
    return msgspec.msgpack.decode(zlib.decompress(packed), type=list[WindowCalls])
