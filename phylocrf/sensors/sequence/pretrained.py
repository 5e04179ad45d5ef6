"""What a network that was trained on other species makes of the sequence: its frames, introns and signals."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.genome.genetic_code import STANDARD_CODE, GeneticCode
from phylocrf.grammar.sites import SIGNALS, Sites
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import Sensor
from phylocrf.sensors.sequence import unet
from phylocrf.sensors.sequence.signals import MOTIF_OFFSETS
from phylocrf.sensors.sequence.tiles import Tile, batches, tiles
from phylocrf.sensors.terms import AtBases, AtSites, Term, hats

# Log-odds are kept in one byte each.
_STEPS_PER_NAT, _EVEN = 8, 160
LOG_ODDS = (np.arange(256) - _EVEN) / _STEPS_PER_NAT
_SIGNAL_OUTPUTS = unet.signal_kinds()


def _curve(state: str, knots: tuple[int, ...]) -> dict[str, np.ndarray]:
    """The log-odds, level beyond the outer knots, and a free curve on top. Per hundred bases."""
    bends = zip(knots, hats(LOG_ODDS, np.array(knots)).T, strict=True)
    tables = {state: LOG_ODDS.clip(knots[0], knots[-1])} | {f"{state}_at_{knot}": hat for knot, hat in bends}
    return {name: table / 100 for name, table in tables.items()}


_CODING, _INTRON = _curve("coding", (-9, -5, -2, 1, 5)), _curve("intron", (-7, -4, -1, 2))


@dataclass(frozen=True)
class PretrainedNetwork(Sensor):
    family = "pretrained"
    tallied = False
    priors = {
        "coding": (0.3, 1.0),
        "coding_at_*": (0.0, 1.5),
        "intron*": (0.0, 0.4),
        "*_likely": (0.0, 0.3),
        "*": (0.3, 0.3),
    }

    parameters: dict[str, np.ndarray]
    """float16, by the names of `unet.shapes`."""

    @staticmethod
    def suits(code: GeneticCode) -> bool:
        """It has seen only genes with the usual three stops."""
        return bool((code.is_stop == STANDARD_CODE.is_stop).all())

    def terms(self, strand: Strand) -> Iterator[Term]:
        states, signals = self.levels(strand)
        yield AtBases(states, _CODING, _INTRON)
        for kind in SIGNALS:
            name = kind.name.lower()
            yield AtSites((name, f"{name}_likely"), kind, partial(_at_signal, signals, MOTIF_OFFSETS[kind]))

    def levels(self, strand: Strand) -> tuple[np.ndarray, np.ndarray]:
        """Indices into LOG_ODDS: (bases, 4) for the states, and (bases,) for the signal whose motif begins there."""
        levels, unread = np.zeros((len(strand), unet.STATES + 1), np.uint8), []
        for tile in tiles(strand):
            if strand.memo and (recalled := strand.memo.recall(self._key(tile))) is not None:
                levels[tile.start : tile.end] = recalled.reshape(-1, levels.shape[1])
            else:
                unread.append(tile)
        for batch in batches(unread):
            logits = unet.logits(self._parameters, np.array([tile.hexamers for tile in batch]))
            _quantise(logits, np.array([(tile.start, tile.end, tile.lead) for tile in batch]), strand.codons, levels)
        if strand.memo:
            for tile in unread:
                strand.memo.keep(self._key(tile), levels[tile.start : tile.end])
        return levels[:, : unet.STATES], levels[:, unet.STATES]

    def _key(self, tile: Tile) -> bytes:
        digest = hashlib.sha256(self._digest + b"%d %d" % (tile.lead, tile.end - tile.start))
        digest.update(tile.hexamers.data)
        return digest.digest()

    @cached_property
    def _digest(self) -> bytes:
        return hashlib.sha256(b"".join(self.parameters[name].tobytes() for name in sorted(self.parameters))).digest()

    @cached_property
    def _parameters(self) -> unet.Parameters:
        return unet.prepared(self.parameters)


def _at_signal(signals: np.ndarray, offset: int, sites: Sites, rows: np.ndarray) -> np.ndarray:
    """The network has never seen a minor site, which is given modest odds."""
    log_odds = np.where(sites.minor.take(rows), -2, LOG_ODDS.take(signals[sites.positions.take(rows) + offset]))
    return np.column_stack([log_odds + 4, np.maximum(log_odds + 2, 0)])


@kernel
def _quantise(logits: np.ndarray, places: np.ndarray, codons: np.ndarray, levels: np.ndarray) -> None:
    """Fill `levels` from the logits of some tiles. `places` has the start, end and lead of each."""

    def level(log_odds: np.float32) -> np.float32:
        return min(max(log_odds * np.float32(_STEPS_PER_NAT) + np.float32(_EVEN + 0.5), np.float32(0)), np.float32(255))

    for tile in range(len(places)):
        start, end, lead = places[tile]
        given, kept, motifs = logits[tile, lead:], levels[start:end], codons[start:end]
        for at in range(len(kept)):
            for state in range(4):
                kept[at, state] = np.int32(level(given[at, state]))
            kept[at, 4] = np.int32(level(given[at, _SIGNAL_OUTPUTS[motifs[at]]]))
