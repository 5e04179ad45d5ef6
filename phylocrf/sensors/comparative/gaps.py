"""Gap terms: indels that shift or keep the reading frame, deleted bases, and how much of the tree is aligned."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.genome.region import ALIGNMENT
from phylocrf.grammar.pileup import VOTES
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import Sensor
from phylocrf.sensors.terms import AtBases, Term, hats

_LEVELS = 8
# A symbol packs four shares, each rounded up to a level. All but the first are shares of the aligned informants.
_ALIGNED, _DELETED, _SHIFTING, _KEEPING = np.indices([_LEVELS] * 4).reshape(4, -1) / (_LEVELS - 1)
_KNOTS = (0, 0.15, 0.5, 1)


def _tables() -> dict[str, np.ndarray]:
    """Tables of bases are per hundred, and those of events per event, so that one prior suits both."""
    aligned = hats(_ALIGNED, np.array(_KNOTS)).T / 100
    return {
        **{f"aligned_{knot}": hat for knot, hat in zip(_KNOTS[1:], aligned[1:], strict=True)},
        "deleted": _DELETED / 100,
        "any_frameshift": (_SHIFTING > 0) * 1.0,
        "frameshift": _SHIFTING,
        "frameshift_votes": _SHIFTING * _ALIGNED,
        "whole_codons": _KEEPING,
    }


_CODING = {f"coding_{name}": table for name, table in _tables().items()}
_INTRON = {f"intron_{name}": table for name, table in _tables().items() if name.startswith(("aligned", "deleted"))}


@dataclass(frozen=True)
class Gaps(Sensor):
    family = "gaps"
    priors = {
        "coding_aligned_0.5": (0.3, 0.25),
        "coding_aligned_1": (1.0, 0.25),
        "coding_any_frameshift": (-0.5, 0.25),
        "coding_frameshift_votes": (-1.0, 0.25),
        "*": (0.0, 0.25),
    }
    reads = ALIGNMENT

    def terms(self, strand: Strand) -> Iterator[Term]:
        pile = strand.pileup
        symbols = _pack(pile.aligned, pile.deleted, pile.shifting, pile.keeping)
        yield AtBases(symbols, _CODING, _INTRON)


@kernel
def _pack(aligned: np.ndarray, deleted: np.ndarray, shifting: np.ndarray, keeping: np.ndarray) -> np.ndarray:
    symbols = np.empty(len(aligned), np.uint16)
    top, almost = np.float32(_LEVELS - 1), np.float32(0.99)
    for i in range(len(aligned)):
        scale = top / np.float32(max(aligned[i], 1))
        symbol = np.int32(np.float32(aligned[i]) * (top / np.float32(VOTES)) + almost)
        for votes in (deleted[i], shifting[i], keeping[i]):
            symbol = np.int32(symbol * _LEVELS + np.int32(min(np.float32(votes) * scale + almost, top)))
        symbols[i] = symbol
    return symbols
