"""What a network that was trained on other species makes of the sequence: its frames, introns and signals."""

from collections import defaultdict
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
from phylocrf.sensors.sequence.markov import HEXAMERS
from phylocrf.sensors.sequence.signals import MOTIF_OFFSETS
from phylocrf.sensors.terms import AtBases, AtSites, Term, hats

# Log-odds are kept in one byte each.
_STEPS_PER_NAT, _EVEN = 8, 160
LOG_ODDS = (np.arange(256) - _EVEN) / _STEPS_PER_NAT
# A long sequence is read in tiles whose activations fit the processor's cache, each with context on either side.
_TILE, _CONTEXT = 160 * unet.CELL, 5 * unet.CELL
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
        if "states" not in strand.memo:
            states, signals = np.zeros((len(strand), unet.STATES), np.uint8), np.zeros(len(strand), np.uint8)
            for tiles, hexamers in _batches(strand):
                _quantise(unet.logits(self._parameters, hexamers), tiles, strand.codons, states, signals)
            strand.memo.update(states=states, signals=signals)
        return strand.memo["states"], strand.memo["signals"]

    @cached_property
    def _parameters(self) -> dict[str, np.ndarray]:
        return {name: values.astype(np.float32) for name, values in self.parameters.items()}


def _at_signal(signals: np.ndarray, offset: int, sites: Sites, rows: np.ndarray) -> np.ndarray:
    """The network has never seen a minor site, which is given modest odds."""
    log_odds = np.where(sites.minor[rows], -2, LOG_ODDS[signals[sites.positions[rows] + offset]])
    return np.column_stack([log_odds + 4, np.maximum(log_odds + 2, 0)])


def _batches(strand: Strand) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Tiles of one width, as rows of (first base read, first base kept, end of those kept), and their hexamers.

    A tile holds one sequence alone, so that its scores do not depend on what else is in the region.
    """
    by_width = defaultdict(list)
    for start, end in strand.pieces.tolist():
        for kept in range(start, end, _TILE):
            first, last = max(kept - _CONTEXT, start), min(kept + _TILE + _CONTEXT, end)
            by_width[-((first - last) // unet.CELL) * unet.CELL].append((first, kept, min(kept + _TILE, end), last))
    for width, tiles in by_width.items():
        for at in range(0, len(tiles), size := max(_TILE // width, 1)):
            hexamers = np.full((len(batch := tiles[at : at + size]), width), HEXAMERS - 1, np.uint16)
            for row, (first, _, _, last) in zip(hexamers, batch, strict=True):
                row[: last - first] = strand.hexamers[first:last]
            yield np.array(batch)[:, :3].copy(), hexamers


@kernel
def _quantise(
    logits: np.ndarray, tiles: np.ndarray, codons: np.ndarray, states: np.ndarray, signals: np.ndarray
) -> None:
    def level(log_odds: np.float32) -> np.float32:
        return min(max(log_odds * np.float32(_STEPS_PER_NAT) + np.float32(_EVEN + 0.5), np.float32(0)), np.float32(255))

    for tile in range(len(tiles)):
        first, start, end = tiles[tile]
        given, kept = logits[tile, start - first : end - first], states[start:end]
        for at in range(len(kept)):
            for state in range(4):
                kept[at, state] = np.int32(level(given[at, state]))
            signals[np.uint64(start + at)] = np.int32(level(given[at, _SIGNAL_OUTPUTS[codons[np.uint64(start + at)]]]))
