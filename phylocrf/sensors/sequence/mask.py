"""The soft mask: a hint that sequence is a repeat, weighed like any other and never a veto."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phylocrf.genome.region import MASK
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import Sensor
from phylocrf.sensors.terms import AtBases, Term

_PER_HUNDRED = np.array([0, 0.01])


@dataclass(frozen=True)
class Mask(Sensor):
    family = "mask"
    priors = {"coding": (-0.6, 1.0), "intron": (0.0, 0.2)}
    screens = False
    reads = MASK

    def terms(self, strand: Strand) -> Iterator[Term]:
        yield AtBases(strand.masked.astype(np.uint16), {"coding": _PER_HUNDRED}, {"intron": _PER_HUNDRED})
