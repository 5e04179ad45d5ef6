"""How much of a genome's genes a track of evidence shows. Only a deep library's silence speaks against a gene."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from phylocrf.formats.evidence.records import GENES
from phylocrf.genome.genes import Gene, Transcript, phases
from phylocrf.genome.homologs import HOMOLOGY, PROTEINS
from phylocrf.genome.intervals import are_held, interval_keys
from phylocrf.genome.region import Hint, Region
from phylocrf.model.weight_sets import WeightSet

Recall = dict[str, float]
"""The share of the introns that a track holds, and of the exons that it covers or calls coding.

A track of genes or homologs also has its AGREEMENT: of the exons and introns that it has an opinion on, the share
where that is the same reading frame or the same intron. Proteins have the share of exons that are IDENTICAL to one.
"""
AGREEMENT, IDENTICAL = "agreement", "identical"

CODING_KINDS = (GENES, *HOMOLOGY)

_NOTICEABLE = 0.05
_NEARLY_ALL = 0.98


@dataclass(frozen=True)
class Library:
    """The track that a correction was made for."""

    recall: Recall
    sparse: WeightSet = field(default_factory=WeightSet)
    """The correction for a track that shows next to nothing."""

    def strength(self, recall: Recall) -> float:
        """How far a track with this recall is from the sparse one (0) to the one of training (1)."""
        ratios = [recall.get(name, share) / share for name, share in self.recall.items() if share > _NOTICEABLE]
        return depth(min([1, *ratios]))


def depth(recall: float) -> float:
    """What silence is worth, -log(1 - recall), grows about as the square."""
    return recall**2


def measure_recall(samples: Iterable[tuple[Region, Sequence[Gene]]]) -> dict[str, Recall]:
    """Of each track, on genes in their regions' coordinates. A region where the track is blank does not count."""
    shown: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for region, genes in samples:
        best = [gene.transcripts[0] for gene in genes]
        introns = np.array([intron for transcript in best for intron in transcript.introns], int).reshape(-1, 2)
        middles = np.array([(start + end) // 2 for transcript in best for start, end in transcript.exons], int)
        for track in region.evidence.keys() - region.blank_inputs():
            records = region.evidence[track].records
            junctions = records[records["hint"] == Hint.INTRON]
            held = np.isin(interval_keys(*introns.T), interval_keys(junctions["start"], junctions["end"]))
            shown[track]["introns"] += held.tolist()
            exonic = records[np.isin(records["hint"], (Hint.COVERAGE, Hint.CODING))]
            covered = _holds(exonic, middles)
            shown[track]["exons"] += covered.tolist()
            if region.evidence[track].kind == PROTEINS:
                shown[track][IDENTICAL] += _holds(exonic[exonic["identity"] > _NEARLY_ALL], middles).tolist()
            if region.evidence[track].kind in CODING_KINDS:
                shown[track][AGREEMENT] += _in_frame(exonic, best, middles)[covered].tolist()
                shown[track][AGREEMENT] += held[_holds(junctions, introns.sum(axis=1) // 2)].tolist()
    return {
        track: {name: float(np.mean(flags)) for name, flags in shown[track].items() if flags} for track in sorted(shown)
    }


def _holds(records: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return are_held(records["start"], records["end"], positions)


def _in_frame(exons: np.ndarray, transcripts: Sequence[Transcript], middles: np.ndarray) -> np.ndarray:
    """Whether a record holds the middle of each exon in its reading frame, or in an unknown one."""
    frames = [
        (1, start + phase) if transcript.strand == "+" else (-1, end - phase)
        for transcript in transcripts
        for (start, end), phase in zip(transcript.exons, phases(transcript), strict=True)
    ]
    strands, codons = np.array(frames, int).reshape(-1, 2).T
    theirs = np.where(
        exons["strand"] < 0, exons["end"] - exons["value"].astype(int), exons["start"] + exons["value"].astype(int)
    )
    agrees = np.zeros(len(middles), bool)
    for strand, lane in product((1, -1), range(3)):
        alike = exons[(exons["strand"] != -strand) & ((theirs % 3 == lane) | (exons["value"] < 0))]
        agrees |= (strands == strand) & (codons % 3 == lane) & _holds(alike, middles)
    return agrees
