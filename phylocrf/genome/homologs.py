"""A homolog: a relative's transcript or a protein, as it lies on the target."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phylocrf.genome.region import RECORD, Hint

INFORMANT_GENES, PROTEINS = HOMOLOGY = ("informant_genes", "proteins")
"""The kinds of track that hold homologs."""

HOMOLOG_RECORD = np.dtype(
    [*RECORD.descr, *((field, "f4") for field in ("identity", "rank", "home", "whole", "intact", "voters"))]
)
"""A record of such a track. Each added field is the greatest among the homologs that agree on the record.

identity  of the exon, or of the less alike exon beside an intron
rank      the homolog's score over the best at this locus
home      its score over its best anywhere in the genome
whole     1 if it has its start, its stop and every splice site, and is intact
intact    1 if it has no frameshift and no inner stop codon
voters    how many proteins or species agree
"""


class Part(NamedTuple):
    """A stretch that is aligned in one reading frame."""

    start: int
    end: int
    phase: int
    identity: float
    opens: Hint | None
    closes: Hint | None
    """The signals that the homolog has at the 5' and the 3' end. The target may have lost them."""


class Origin(NamedTuple):
    """A relative's gene, or a protein."""

    source: str
    """The informant, or the track of proteins."""
    name: str
    symbol: str = ""
    description: str = ""


@dataclass(frozen=True, slots=True)
class Homolog:
    origin: Origin
    sequence: str
    strand: str
    parts: tuple[Part, ...]
    """From 5' to 3'."""
    score: float
    shifted: bool
    """Whether the target has a frameshift against it."""
    share: float = 1.0
    """Of all that was carried over from this transcript, the share that lies here."""

    @property
    def start(self) -> int:
        return min(self.parts[0].start, self.parts[-1].start)

    @property
    def end(self) -> int:
        return max(self.parts[0].end, self.parts[-1].end)

    @property
    def coding_length(self) -> int:
        return sum(part.end - part.start for part in self.parts)
