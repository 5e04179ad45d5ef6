"""What all tracks of transcripts together show in a region."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from phylocrf.dataset.track import pooled
from phylocrf.formats.evidence.records import STRANDS
from phylocrf.genome.genes import Interval, Transcript
from phylocrf.genome.intervals import paint_sum
from phylocrf.genome.region import Chain, Evidence, Hint


@dataclass(frozen=True)
class Expression:
    depth: dict[str, np.ndarray]
    """By strand: the reads over each base that may be of that strand."""
    stranded: bool
    """Whether most reads have a strand."""
    junctions: dict[str, np.ndarray]
    """By strand: its INTRON records, in order of start."""
    chains: list[Chain]
    """In order of start."""

    @classmethod
    def of(cls, tracks: Sequence[Evidence], length: int) -> Self:
        records = np.concatenate([track.records for track in tracks])
        hints, strands = records["hint"].copy(), records["strand"].copy()

        def painted(chosen: np.ndarray) -> np.ndarray:
            return paint_sum(length, *(records[field][chosen] for field in ("start", "end", "value")))

        covering = hints == Hint.COVERAGE.value
        total = painted(covering)
        told = (covering | (hints == Hint.STRANDED.value)) & (strands != 0)
        depth = {
            name: total - painted(told & (strands != sign)) if told.any() else total for name, sign in STRANDS.items()
        }
        introns = pooled(records[hints == Hint.INTRON.value])
        junctions = {name: introns[introns["strand"] == sign] for name, sign in STRANDS.items()}
        stranded = bool(depth["+"].sum() + depth["-"].sum() < 1.5 * total.sum())
        return cls(depth, stranded, junctions, sorted(chain for track in tracks for chain in track.chains))

    @cached_property
    def reads(self) -> dict[Interval, float]:
        """Of each junction."""
        return {row[:2]: row[4] for junctions in self.junctions.values() for row in junctions.tolist()}

    def level(self, transcript: Transcript) -> float:
        """The mean depth of its coding bases."""
        depth = self.depth[transcript.strand]
        return float(np.mean(np.concatenate([depth[start:end] for start, end in transcript.exons])))

    def chains_from(self, start: int, end: int) -> list[Chain]:
        """Those that begin in an interval."""
        return self.chains[bisect_left(self.chains, (start,)) : bisect_left(self.chains, (end,))]
