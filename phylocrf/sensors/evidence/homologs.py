"""Agreement with a relative's genes and with proteins. Each exon and signal counts alone, by how alike it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import ClassVar

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.genome.homologs import INFORMANT_GENES, PROTEINS
from phylocrf.genome.intervals import interval_keys, paint_max
from phylocrf.genome.region import Hint
from phylocrf.grammar.sites import CUTS, SIGNALS, SiteKind, Sites
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import TrackSensor
from phylocrf.sensors.terms import AtBases, AtSites, Term

# What homologs say of a base, from the weakest to the strongest. An exon's symbol rises with its identity.
_NOTHING, _IN_INTRON, _OTHER_FRAME, _BROKEN, _EXON = range(5)
_IDENTITIES = np.linspace(0, 1, 41)
_SYMBOLS = np.arange(_EXON + len(_IDENTITIES))
_ROLES = {SiteKind.START: "start", SiteKind.DONOR: "splice", SiteKind.ACCEPTOR: "splice", SiteKind.STOP: "stop"}
_BEST = 0.9  # a homolog of this rank is as good as the best of its locus
_NEARBY = 300  # bases within which another signal of the same kind is a rival


@dataclass(frozen=True)
class _Homologs(TrackSensor):
    knots: ClassVar[np.ndarray]
    """Of the curves over identity."""
    priors = {
        "coding_in_frame": (0.3, 0.6),
        "coding_*": (0.0, 0.6),
        "spliced_out*": (0.0, 0.6),
        "*_unmatched": (0.0, 0.5),
        "*_inside*": (-0.3, 0.8),
        "*_matched": (0.7, 0.8),
        "*_identity_*": (0.2, 0.6),
        "*_whole": (0.3, 0.6),
        "*": (0.0, 0.6),
    }

    def terms(self, strand: Strand) -> Iterator[Term]:
        exons, introns = strand.records(self.track, Hint.CODING), strand.records(self.track, Hint.INTRON)
        yield self._at_bases(len(strand), exons, introns[introns["rank"] > _BEST])
        spans = np.concatenate([exons, introns])
        spans = spans[(spans["rank"] > _BEST) & (spans["intact"] > 0)]

        def at_junctions(sites: Sites, rows: np.ndarray) -> dict[str, np.ndarray]:
            wanted = interval_keys(*sites.junctions[rows - len(sites.kinds)].T)
            return self._agreement("intron", introns, interval_keys(introns["start"], introns["end"]), wanted)

        def at_signal(kind: SiteKind, sites: Sites, rows: np.ndarray) -> dict[str, np.ndarray]:
            name, positions = _ROLES[kind], sites.positions[rows]
            signals, places = strand.signals(self.track, kind)
            columns = self._agreement(name, signals, places, positions)
            unmatched, whole = 1 - columns[f"{name}_matched"], spans[spans["whole"] > 0]
            inside = partial(_greatest_at, positions)
            rivals = inside(places - _NEARBY, places + _NEARBY, signals["identity"] * signals["rank"])
            in_whole = inside(whole["start"], whole["end"], whole["identity"])
            return columns | {
                f"{name}_inside": unmatched * inside(spans["start"], spans["end"], spans["identity"]),
                f"{name}_inside_whole": unmatched * in_whole,
                f"{name}_inside_identical": unmatched * np.interp(in_whole, self.knots[-2:], (0, 1)),
                f"{name}_beside_rival": unmatched * rivals,
                "splice_unmatched" if name == "splice" else "end_unmatched": unmatched,
            }

        def at_cut(sites: Sites, rows: np.ndarray) -> dict[str, np.ndarray]:
            """A partial gene pays for the homologs' silence as a complete one does."""
            return {
                "end_unmatched": _greatest_at(sites.positions[rows], spans["start"], spans["end"], spans["rank"]) == 0
            }

        yield AtSites.named("junctions", at_junctions)
        yield from (AtSites.named(kind, partial(at_signal, kind)) for kind in SIGNALS)
        yield from (AtSites.named(kind, at_cut) for kind in CUTS)

    def _curve(self, name: str, identities: np.ndarray) -> dict[str, np.ndarray]:
        """Ramps, each of which rises from one knot to the next."""
        return {
            f"{name}_identity_{100 * high:.0f}": np.interp(identities, (low, high), (0, 1))
            for low, high in pairwise(self.knots)
        }

    def _agreement(self, name: str, records: np.ndarray, keys: np.ndarray, wanted: np.ndarray) -> dict[str, np.ndarray]:
        """The features of the record that has each wanted key, or 0 where none has."""
        features = self._curve(name, records["identity"]) | {
            f"{name}_matched": np.ones(len(records), np.float32),
            f"{name}_outranked": 1 - records["rank"],
            f"{name}_better_elsewhere": 1 - records["home"],
            f"{name}_whole": records["whole"] * records["rank"],
            f"{name}_broken": 1 - records["intact"],
            f"{name}_voters": np.log(records["voters"]),
        }
        order = np.append(np.argsort(keys), len(keys))
        found = order[np.searchsorted(keys[order[:-1]], wanted)]
        found[np.append(keys, -1)[found] != wanted] = len(keys)
        return {feature: np.append(values, np.float32(0))[found] for feature, values in features.items()}

    def _at_bases(self, length: int, exons: np.ndarray, introns: np.ndarray) -> AtBases:
        """Per hundred bases."""
        levels = np.where(exons["intact"], _EXON + np.rint(exons["identity"] * (len(_IDENTITIES) - 1)), _BROKEN)
        symbols = np.zeros((length, 4), np.uint8)
        for start, end in introns[["start", "end"]].tolist():
            symbols[start:end] = _IN_INTRON
        _paint(symbols, *(field.astype(np.int64) for field in (exons["start"], exons["end"], exons["value"], levels)))

        def on_exons(name: str) -> dict[str, np.ndarray]:
            curve = {feature: np.pad(table, (_EXON, 0)) for feature, table in self._curve(name, _IDENTITIES).items()}
            return curve | {name: _SYMBOLS >= _EXON, f"{name}_broken": _SYMBOLS == _BROKEN}

        others = {"coding_out_of_frame": _SYMBOLS == _OTHER_FRAME, "coding_on_intron": _SYMBOLS == _IN_INTRON}
        coding, intron = on_exons("coding_in_frame") | others, on_exons("spliced_out")
        return AtBases(symbols, *({name: table / 100 for name, table in some.items()} for some in (coding, intron)))


@dataclass(frozen=True)
class InformantGenes(_Homologs):
    family = "informant_genes"
    reads = INFORMANT_GENES
    knots = np.array([0.65, 0.9])  # of bases


@dataclass(frozen=True)
class Proteins(_Homologs):
    family = "proteins"
    reads = PROTEINS
    knots = np.array([0.3, 0.6, 0.9, 1.0])  # of residues


def _greatest_at(positions: np.ndarray, starts: np.ndarray, ends: np.ndarray, values: np.ndarray) -> np.ndarray:
    """At each of the sorted positions, the greatest value of the intervals that hold it or end there, or 0."""
    return paint_max(
        len(positions), np.searchsorted(positions, starts), np.searchsorted(positions, ends, "right"), values
    )


@kernel
def _paint(symbols: np.ndarray, starts: np.ndarray, ends: np.ndarray, phases: np.ndarray, levels: np.ndarray) -> None:
    """Raise symbols (bases, 4) to each exon's level, and to _OTHER_FRAME at the two other places in a codon."""
    for interval in range(len(starts)):
        level = levels[interval]
        for at in range(starts[interval], ends[interval]):
            place = (at - starts[interval] - phases[interval]) % 3
            for column in range(4):
                symbol = level if column == place or column == 3 else _OTHER_FRAME
                symbols[at, column] = max(symbols[at, column], symbol)
