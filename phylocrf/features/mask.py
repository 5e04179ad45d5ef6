"""The soft mask: a hint that sequence is a repeat, weighed like any other and never a veto."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phylocrf.features.sensor import Sensor
from phylocrf.features.terms import AtBases, Term, surroundings
from phylocrf.region import MASK
from phylocrf.strand import Strand

_MASKED = np.array([0.0, 1.0])


@dataclass(frozen=True)
class Mask(Sensor):
    screens = False
    needs = MASK

    def terms(self, strand: Strand) -> Iterator[Term]:
        symbols = strand.masked.astype(np.uint16)
        yield AtBases(symbols, {"coding": _MASKED / 100}, {"intron": _MASKED / 100})
        yield from surroundings(strand, symbols, _MASKED, "around", (30, 300, 3000))
