"""Whether a library is stranded, by how its spliced reads point against their introns' motifs."""

import logging

import numpy as np

from phylocrf.dataset.genome import Genome, unpack_bases
from phylocrf.formats.files import FilePath
from phylocrf.genome.region import Hint, reverse_complement
from phylocrf.genome.rules import SPLICE_MOTIFS

log = logging.getLogger(__name__)

_VOTES, _AGREEMENT = 20, 0.9
"""On each strand of the genome, so many junctions must vote, and this share of them agree. Kits give 0.95 or more."""

_MOTIF_STRANDS = np.zeros((5,) * 4, np.int8)
_MOTIF_STRANDS[tuple(SPLICE_MOTIFS.T)] = 1
_MOTIF_STRANDS[tuple(np.array([reverse_complement(motif) for motif in SPLICE_MOTIFS]).T)] = -1


def motif_strands(introns: np.ndarray, genome: Genome) -> np.ndarray:
    """For each record, the strand on which it has a splice motif, or 0."""
    places = introns["start"], introns["start"] + 1, np.maximum(introns["end"] - 2, 0), introns["end"] - 1
    return _MOTIF_STRANDS[tuple(unpack_bases(genome.store.gather(np.concatenate(places))).reshape(4, -1))]


class Strandedness:
    """Of one file, which is read once: until enough junctions have voted, its reads count as unstranded."""

    def __init__(self, genome: Genome, path: FilePath) -> None:
        self._genome, self._path = genome, path
        self._votes = np.zeros((2, 2), int)
        """By the motif's strand, and by whether a read points along it."""
        self.sense = 0
        """1 if reads, or first mates, point along their transcripts, -1 if against them, and else 0."""

    def orient(self, records: np.ndarray) -> None:
        """Turn the direction of each COVERAGE record, in place, into its transcript's strand or into 0."""
        covering = records["hint"] == Hint.COVERAGE.value
        if self._votes.sum(axis=1).min() < _VOTES:
            self._vote(records, covering)
        np.multiply(records["strand"], self.sense, out=records["strand"], where=covering)
        if self.sense:
            np.copyto(records["hint"], Hint.STRANDED.value, where=covering)

    def _vote(self, records: np.ndarray, covering: np.ndarray) -> None:
        """One read for each junction, lest one gene decide. An intron's record follows a block of the same read."""
        introns = np.flatnonzero(records["hint"] == Hint.INTRON.value)
        introns = introns[np.unique(records["start"][introns], return_index=True)[1]]
        blocks = np.maximum.accumulate(covering * np.arange(len(records)))[introns]
        motifs, directions = motif_strands(records[introns], self._genome), records["strand"][blocks]
        np.add.at(self._votes, (1 * (motifs > 0), 1 * (motifs == directions)), motifs != 0)
        totals = self._votes.sum(axis=1)
        for sense, name, agreeing in zip((-1, 1), ("against", "along"), self._votes.T, strict=True):
            if totals.min() >= _VOTES and (agreeing >= _AGREEMENT * totals).all():
                self.sense = sense
                log.info("%s: stranded, with reads or first mates that point %s their transcripts", self._path, name)
