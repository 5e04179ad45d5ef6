"""Splice junctions from ESTs and RNA-seq, unfiltered.

A junction is judged by its depth and by its share of the depth around it. An intron without one is suspect only where
the locus is expressed, and so is an exon that deep junctions splice out.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from phylocrf.formats.evidence.records import TRANSCRIPTS
from phylocrf.genome.intervals import interval_keys, look_up, paint_max
from phylocrf.genome.region import Hint
from phylocrf.grammar.sites import SIGNALS, SiteKind, Sites
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import TrackSensor
from phylocrf.sensors.terms import AtBases, AtSites, Term, hats, log_levels

_LOCUS = 600  # a junction this near shows that the locus is expressed
_READS = np.array([0, 1, 4, 30, 300])
_SHARES = np.array([0.003, 0.03, 0.2, 0.6, 1])
_DEPTHS = np.array([0.001, 0.01, 0.1, 1])  # relative to the library's typical depth
# A junction just beside a start or a stop suggests that the gene goes on. Offsets are from that end of the intron.
_BESIDE = {
    "just_before_acceptor": ("end", (-100, 0)),
    "after_acceptor": ("end", (50, 400)),
    "before_donor": ("start", (-400, -50)),
    "just_after_donor": ("start", (1, 100)),
}
_LEVELS = 16
# Symbols pair the levels of two log read counts: of the deepest junction over the base, and of the deepest near it.
_OVER, _NEAR = np.expm1(np.indices([_LEVELS] * 2).reshape(2, -1) * np.log(2))


def _curve(name: str, values: np.ndarray, knots: np.ndarray) -> dict[str, np.ndarray]:
    """Hats in log value. The first knot is the baseline."""
    offset = 1 if knots[0] == 0 else 0
    columns = hats(np.log(np.maximum(values + offset, 1e-9)), np.log(knots + offset)).T
    return {f"{name}_{knot:g}": column for knot, column in zip(knots[1:], columns[1:], strict=True)}


def _spliced_out(state: str) -> dict[str, np.ndarray]:
    """Per hundred bases."""
    share = _OVER / np.maximum(_NEAR, 1)
    curves = _curve("share", share, _SHARES) | _curve("reads", _OVER * (share > 0.2), _READS)
    return {f"{state}_spliced_out_{name}": table / 100 for name, table in curves.items()} | {
        f"{state}_expressed_{name}": table / 100 for name, table in _curve("reads", _NEAR, _READS[::2]).items()
    }


_CODING, _INTRON = _spliced_out("coding"), _spliced_out("intron")


@dataclass(frozen=True)
class Junctions(TrackSensor):
    family = "junctions"
    reads = TRANSCRIPTS
    priors = {
        "intron_reads_4": (1.0, 1.0),
        "intron_reads_30*": (2.0, 1.0),
        "intron_share_of_rival_0.6": (2.0, 1.0),
        "intron_share_of_rival_1": (3.0, 1.0),
        "intron_share_of_locus_0.03": (0.5, 1.0),
        "intron_share_of_locus_*": (2.0, 1.0),
        "donor_expressed_30": (-1.5, 1.0),
        "donor_expressed_300": (-3.0, 1.0),
        "coding_spliced_out_reads_30*": (-1.0, 1.0),
        "*": (0.0, 1.0),
    }

    def terms(self, strand: Strand) -> Iterator[Term]:
        junctions, opposite = (strand.records(self.track, Hint.INTRON, side) for side in (1, -1))
        over = paint_max(len(strand), junctions["start"], junctions["end"], junctions["value"])
        near, near_opposite = (
            strand.deepest(records["start"], records["end"], records["value"], (-_LOCUS, _LOCUS))
            for records in (junctions, opposite)
        )
        beside = {
            name: strand.deepest(junctions[end], junctions[end], junctions["value"], reach)
            for name, (end, reach) in _BESIDE.items()
        }
        yield AtBases(log_levels(over, _LEVELS) * _LEVELS + log_levels(near, _LEVELS), _CODING, _INTRON)

        def at_junctions(sites: Sites, rows: np.ndarray) -> dict[str, np.ndarray]:
            starts, ends = sites.junctions[rows - len(sites.kinds)].T
            reads = look_up(
                interval_keys(junctions["start"], junctions["end"]), junctions["value"], interval_keys(starts, ends)
            )
            rival = np.maximum(np.maximum(over[starts], over[ends - 1]), 1e-9)
            around = np.maximum(np.maximum(near[starts], near[ends - 1]), 1e-9)
            columns = {
                **_curve("reads", reads, _READS),
                **_curve("depth", reads / strand.evidence[self.track].depth, _DEPTHS),
                **_curve("share_of_rival", reads / rival, _SHARES),
                **_curve("share_of_locus", reads / around, _SHARES),
                **_curve("expressed", around, _READS[1:]),
            }
            return {f"intron_{name}": column * (reads > 0) for name, column in columns.items()}

        def at_signal(kind: SiteKind, sites: Sites, rows: np.ndarray) -> dict[str, np.ndarray]:
            positions = sites.positions[rows]
            inside = np.minimum(positions, len(strand) - 1)
            columns = _curve("expressed", near[inside], _READS) | _curve("opposite", near_opposite[inside], _READS[::2])
            if kind in (SiteKind.DONOR, SiteKind.ACCEPTOR):
                reads = strand.support(self.track, kind, positions)
                columns |= {"supported": reads > 0} | _curve("share", reads / np.maximum(near[inside], 1), _SHARES)
            else:
                for name, reads in beside.items():
                    trust = np.minimum(np.log1p(reads[inside]) / 3, 1)
                    columns[name] = trust * np.sqrt(np.minimum(reads[inside] / np.maximum(near[inside], 1), 1))
            return {f"{kind.name.lower()}_{name}": column for name, column in columns.items()}

        yield AtSites.named("junctions", at_junctions)
        for kind in SIGNALS:
            yield AtSites.named(kind, partial(at_signal, kind))
