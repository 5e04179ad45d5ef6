"""The combiner: agreement with other programs' genes, or with aligned proteins."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from phylocrf.genome.intervals import interval_keys, look_up, paint_sum
from phylocrf.genome.region import Hint
from phylocrf.grammar.sites import SiteKind, Sites
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import TrackSensor
from phylocrf.sensors.terms import AtBases, AtSites, Term

# A symbol says how many records (none, one or more) claim a base as each place in a codon, as coding, and as intron.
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
_SIGNALS = {
    SiteKind.START: (Hint.START, "start"),
    SiteKind.DONOR: (Hint.INTRON, "start"),
    SiteKind.ACCEPTOR: (Hint.INTRON, "end"),
    SiteKind.STOP: (Hint.STOP, "end"),
}


@dataclass(frozen=True)
class GeneTrack(TrackSensor):
    def terms(self, strand: Strand) -> Iterator[Term]:
        exons, introns = strand.records(self.track, Hint.CODING), strand.records(self.track, Hint.INTRON)
        yield AtBases(_symbols(len(strand), exons, introns), _ON_CODING, _ON_INTRON)

        def at_junctions(sites: Sites, rows: np.ndarray) -> dict[str, np.ndarray]:
            wanted = interval_keys(*sites.junctions[rows - len(sites.kinds)].T)
            return _agreement(
                "intron", look_up(interval_keys(introns["start"], introns["end"]), introns["value"], wanted)
            )

        def at_signal(kind: SiteKind, sites: Sites, rows: np.ndarray) -> dict[str, np.ndarray]:
            hint, side = _SIGNALS[kind]
            records = strand.records(self.track, hint)
            return _agreement(
                kind.name.lower(), look_up(records[side], np.maximum(records["value"], 1), sites.positions[rows])
            )

        yield AtSites.named("junctions", at_junctions)
        for kind in _SIGNALS:
            yield AtSites.named(kind, partial(at_signal, kind))


def _agreement(name: str, count: np.ndarray) -> dict[str, np.ndarray]:
    return {name: count > 0, f"{name}_twice": count > 1}


def _symbols(length: int, exons: np.ndarray, introns: np.ndarray) -> np.ndarray:
    framed = exons[exons["value"] >= 0]
    lanes = (framed["start"] + framed["value"].astype(int)) % 3
    places = np.zeros((3, length), int)
    for lane in range(3):
        claimed = paint_sum(length, framed["start"][lanes == lane], framed["end"][lanes == lane])
        for place in range(3):
            places[place, (lane + place) % 3 :: 3] = claimed[(lane + place) % 3 :: 3]
    counts = (*places, *(paint_sum(length, records["start"], records["end"]) for records in (exons, introns)))
    return np.ravel_multi_index(counts, _SHAPE, mode="clip").astype(np.uint16)
