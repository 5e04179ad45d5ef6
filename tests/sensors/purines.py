"""Purines, which are commoner in exons."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import Sensor
from phylocrf.sensors.terms import AtBases, Term


@dataclass(frozen=True)
class Purines(Sensor):
    family = "purines"
    priors = {"coding": (0.0, 0.1)}
    screens = False

    def terms(self, strand: Strand) -> Iterator[Term]:
        yield AtBases(strand.bases, coding={"coding": np.array([1.0, -1, 1, -1, 0])})
