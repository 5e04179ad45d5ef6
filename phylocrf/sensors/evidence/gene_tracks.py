"""The combiner: agreement with other programs' genes, or with aligned proteins."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from phylocrf.formats.evidence.records import GENES
from phylocrf.genome.intervals import interval_keys, look_up, paint_sum
from phylocrf.genome.region import Hint
from phylocrf.grammar.sites import SIGNALS, SiteKind, Sites
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import TrackSensor
from phylocrf.sensors.terms import AtBases, AtSites, Term

# A symbol says how many records (none, one or more) call a base each place in a codon, coding, and intron.
_SHAPE = (3, 3, 3, 3, 3)
*_PLACES, _CODING, _SPLICED = np.indices(_SHAPE).reshape(len(_SHAPE), -1)
_IN_FRAME = np.column_stack(_PLACES)
_ON_CODING = {
    "coding_in_frame": (_IN_FRAME > 0) / 100,
    "coding_in_frame_twice": (_IN_FRAME > 1) / 100,
    "coding_on_coding": (_CODING > 0) / 100,
    "coding_on_intron": (_SPLICED > 0) / 100,
}
_ON_INTRON = {"intron_on_coding": (_CODING > 0) / 100, "intron_on_intron": (_SPLICED > 0) / 100}


@dataclass(frozen=True)
class GeneTrack(TrackSensor):
    family = "predictions"
    reads = GENES
    priors = {"coding_in_frame": (0.3, 0.7), "intron": (1.5, 0.7), "start": (0.5, 0.7), "*": (0.0, 0.7)}

    def terms(self, strand: Strand) -> Iterator[Term]:
        exons, introns = strand.records(self.track, Hint.CODING), strand.records(self.track, Hint.INTRON)
        yield AtBases(_symbols(len(strand), exons, introns), _ON_CODING, _ON_INTRON)

        def at_junctions(sites: Sites, rows: np.ndarray) -> dict[str, np.ndarray]:
            wanted = interval_keys(*sites.junctions[rows - len(sites.kinds)].T)
            return _agreement(
                "intron", look_up(interval_keys(introns["start"], introns["end"]), introns["value"], wanted)
            )

        def at_signal(kind: SiteKind, sites: Sites, rows: np.ndarray) -> dict[str, np.ndarray]:
            return _agreement(kind.name.lower(), strand.support(self.track, kind, sites.positions[rows]))

        yield AtSites.named("junctions", at_junctions)
        for kind in SIGNALS:
            yield AtSites.named(kind, partial(at_signal, kind))


def _agreement(name: str, count: np.ndarray) -> dict[str, np.ndarray]:
    return {name: count > 0, f"{name}_twice": count > 1}


def _symbols(length: int, exons: np.ndarray, introns: np.ndarray) -> np.ndarray:
    framed = exons[exons["value"] >= 0]
    lanes = (framed["start"] + framed["value"].astype(int)) % 3
    places = np.zeros((3, length), int)
    for lane in range(3):
        coding = paint_sum(length, framed["start"][lanes == lane], framed["end"][lanes == lane])
        for place in range(3):
            places[place, (lane + place) % 3 :: 3] = coding[(lane + place) % 3 :: 3]
    counts = (*places, *(paint_sum(length, records["start"], records["end"]) for records in (exons, introns)))
    return np.ravel_multi_index(counts, _SHAPE, mode="clip").astype(np.uint16)
