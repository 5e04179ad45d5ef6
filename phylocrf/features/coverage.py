"""The EST term: how deeply aligned transcripts cover each base, against the deepest coverage nearby."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phylocrf.features.sensor import TrackSensor
from phylocrf.features.terms import AtBases, Term, hats, log_levels
from phylocrf.painting import paint_max, paint_sum
from phylocrf.region import Hint
from phylocrf.strand import Strand

_NEARBY = 200
_LEVELS = 16
_HERE, _NEAR = np.indices([_LEVELS] * 2).reshape(2, -1)  # log2 of one more than the depth


def _tables(state: str) -> dict[str, np.ndarray]:
    """Per hundred bases. A ratio of depths means the same in a library of any size."""
    drop = hats(_NEAR - _HERE, np.array([0, 2, 5])).T
    return {
        f"{state}_covered": (_HERE > 0) * drop[0] / 100,
        f"{state}_covered_less": (_HERE > 0) * drop[1] / 100,
        f"{state}_covered_barely": (_HERE > 0) * drop[2] / 100,
        f"{state}_beside_covered": (_HERE == 0) * (_NEAR > 0) / 100,
        f"{state}_beside_deeply_covered": (_HERE == 0) * drop[2] / 100,
    }


_CODING, _INTRON = _tables("coding"), _tables("intron")


@dataclass(frozen=True)
class Coverage(TrackSensor):
    def terms(self, strand: Strand) -> Iterator[Term]:
        records = strand.records(self.track, Hint.COVERAGE)
        depth = paint_sum(len(strand), records["start"], records["end"], records["value"])
        here = log_levels(np.maximum(depth, 0), _LEVELS)
        starts = np.flatnonzero(np.diff(here, prepend=0) != 0)
        ends = np.append(starts, len(strand))[1:]
        starts, ends = starts[here[starts] > 0], ends[here[starts] > 0]
        left, right = strand.within_piece(starts, np.array([-_NEARBY])), strand.within_piece(ends, np.array([_NEARBY]))
        near = paint_max(len(strand), left.ravel(), right.ravel(), here[starts])
        yield AtBases(here * _LEVELS + near.astype(np.uint16), _CODING, _INTRON)
