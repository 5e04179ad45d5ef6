"""The EST term: how deeply aligned transcripts cover each base, against the deepest coverage nearby."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from phylocrf.formats.evidence.records import TRANSCRIPTS
from phylocrf.genome.intervals import paint_sum
from phylocrf.genome.region import Hint
from phylocrf.grammar.sites import SiteKind, Sites
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import TrackSensor
from phylocrf.sensors.terms import AtBases, AtSites, Term, hats, log_levels

_NEARBY = 200
_LEVELS = 16
_HERE, _NEAR = np.indices([_LEVELS] * 2).reshape(2, -1)  # log2 of one more than the depth
# A ratio of depths means the same in a library of any size.
_COVERED, _LESS, _BARELY = (_HERE > 0) * hats(_NEAR - _HERE, np.array([0, 2, 5])).T
_TABLES = {
    "covered": _COVERED,
    "covered_less": _LESS,
    "covered_barely": _BARELY,
    "beside_covered": (_HERE == 0) * (_NEAR > 0),
    "beside_deeply_covered": (_HERE == 0) * np.interp(_NEAR, (2, 5), (0, 1)),
}
# Per hundred bases.
_CODING, _INTRON = (
    {f"{state}_{name}": table / 100 for name, table in _TABLES.items()} for state in ("coding", "intron")
)
# Coverage stops at a splice site. It goes on past a start or a stop, and would else draw the exon into the UTR.
_STRETCHES = {
    SiteKind.START: (-600, -300, -150, -50, 0),
    SiteKind.DONOR: (-20, 0, 20),
    SiteKind.ACCEPTOR: (-20, 0, 20),
    SiteKind.STOP: (0, 50, 150, 300, 600),
}


@dataclass(frozen=True)
class Coverage(TrackSensor):
    family = "coverage"
    reads = TRANSCRIPTS
    priors = {
        "coding_covered": (1.0, 1.5),
        "intron_covered": (-0.5, 1.5),
        "donor_covered_from_-20": (1.0, 1.5),
        "donor_covered_from_0": (-1.0, 1.5),
        "acceptor_covered_from_-20": (-1.0, 1.5),
        "acceptor_covered_from_0": (1.0, 1.5),
        "*": (0.0, 1.5),
    }

    def terms(self, strand: Strand) -> Iterator[Term]:
        records = strand.records(self.track, Hint.COVERAGE)
        if not len(records):
            return
        symbols = _symbols(strand, records)
        yield AtBases(symbols, _CODING, _INTRON)
        covered = np.append(0, np.cumsum(_COVERED[symbols]))

        def shares_covered(offsets: np.ndarray, sites: Sites, rows: np.ndarray) -> np.ndarray:
            return np.diff(covered[strand.within_piece(sites.positions[rows], offsets)]) / np.diff(offsets)

        for kind, offsets in _STRETCHES.items():
            names = tuple(f"{kind.name.lower()}_covered_from_{first}" for first in offsets[:-1])
            yield AtSites(names, kind, partial(shares_covered, np.array(offsets)))


def _symbols(strand: Strand, records: np.ndarray) -> np.ndarray:
    """Each base's level of depth, paired with the highest level nearby."""
    depth = paint_sum(len(strand), records["start"], records["end"], records["value"])
    here = log_levels(np.maximum(depth, 0), _LEVELS)
    starts = np.flatnonzero(np.diff(here, prepend=0) != 0)
    ends = np.append(starts, len(strand))[1:]
    starts, ends = starts[here[starts] > 0], ends[here[starts] > 0]
    near = strand.deepest(starts, ends, here[starts], (-_NEARBY, _NEARBY))
    return here * _LEVELS + near.astype(np.uint16)
