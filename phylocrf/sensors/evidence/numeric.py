"""A numeric track, on any scale: a free curve over the quantiles that its values had in training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from phylocrf.formats.evidence.records import NUMBERS
from phylocrf.genome.intervals import paint_max
from phylocrf.genome.region import Hint
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import FitOptions, Labels, TrackSensor
from phylocrf.sensors.terms import AtBases, Term, hats

_RANKS = 200
_PERCENTILES = np.array([0, 10, 30, 50, 70, 85, 95, 100])
_SAMPLED = 2000  # records on each strand of a training block
# Symbol 0 is a base without a value. Tables are per hundred bases.
_CURVE = np.pad(hats(np.linspace(0, 100, _RANKS + 1), _PERCENTILES), ((1, 0), (0, 0))).T / 100
_CODING, _INTRON = (
    {f"{state}_percentile_{knot}": hat for knot, hat in zip(_PERCENTILES, _CURVE, strict=True)}
    for state in ("coding", "intron")
)


@dataclass(frozen=True)
class Numbers(TrackSensor):
    family = "numbers"
    reads = NUMBERS
    priors = {"*": (0.0, 3.0)}

    quantiles: np.ndarray

    @classmethod
    def tally(cls, strand: Strand, labels: Labels) -> dict[str, np.ndarray]:
        values = {track: strand.records(track, Hint.NUMBER)["value"] for track in strand.evidence}
        return {track: numbers[:: len(numbers) // _SAMPLED + 1] for track, numbers in values.items()}

    @classmethod
    def fit(cls, tallies: Sequence[dict[str, np.ndarray]], options: FitOptions) -> Self:
        values = np.concatenate([[0.0], *(tally.get(options.track, ()) for tally in tallies)])
        return cls(options.track, np.quantile(values, (np.arange(_RANKS) + 0.5) / _RANKS))

    def terms(self, strand: Strand) -> Iterator[Term]:
        records = strand.records(self.track, Hint.NUMBER)
        ranks = 1 + np.searchsorted(self.quantiles, records["value"])
        symbols = paint_max(len(strand), records["start"], records["end"], ranks)
        yield AtBases(symbols.astype(np.uint16), _CODING, _INTRON)
