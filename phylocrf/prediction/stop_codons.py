"""Tell a genome's genetic code by the stop codons that stand in the middle of coding sequence."""

from itertools import chain, islice

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.dataset import Dataset
from phylocrf.errors import InputError
from phylocrf.genome.genetic_code import CODONS, NO_CODON, STANDARD_CODE, GeneticCode
from phylocrf.grammar.strand import both_strands
from phylocrf.model.pretrained import Pretrained
from phylocrf.prediction.assembly import sample_regions
from phylocrf.sensors.sequence.markov import HEXAMERS, hexamer_log_odds
from phylocrf.sensors.sequence.pretrained import LOG_ODDS

_STOPS = ("TAA", "TAG", "TGA")
_TRANSLATED = {6: ("TAA", "TAG"), 10: ("TGA",), 15: ("TAG",)}  # nuclear codes, and the usual stops that they read
_PIECES, _ENOUGH_CODONS = 3, 25_000
_SCANNED, _LEANING = 8, 600.0  # a chain of high order would know its examples by heart
_FLANK, _CODING = 150, 5.0  # a codon is amid coding sequence if so many bases on either side have these log-odds
# Short introns and pseudogenes put all three stops there now and then. A sense codon has at least this share of such
# codons, and is surely so many times as enriched there as any true stop. Two codons at once seldom are by chance, but
# one may be: a mammal's pseudogenes are rich in TGA, to which CGA decays.
_SHARE, _TIMES = 0.0015, {6: 1.1, 10: 2.2, 15: 3.0}


def genetic_code_of(dataset: Dataset) -> int:
    amid, everywhere = _amid_coding(dataset)

    def enrichment(stop: str, deviations: int) -> float:
        count = amid[CODONS.index(stop)]
        return (count + deviations * np.sqrt(count + 1)) / (everywhere[CODONS.index(stop)] + 1)

    for number, sense in _TRANSLATED.items():
        least = _TIMES[number] * max(enrichment(stop, 2) for stop in _STOPS if stop not in sense)
        if all(amid[CODONS.index(stop)] > _SHARE * amid.sum() and enrichment(stop, -2) > least for stop in sense):
            return number
    return 1


def check_genetic_code(dataset: Dataset, code: GeneticCode, advice: str, force: bool) -> None:
    """Refuse a code with a stop that the genes read through. Too few stops show only as a model that does not fit."""
    number = 1 if force else genetic_code_of(dataset)
    if sense := [codon for codon in _TRANSLATED.get(number, ()) if code.is_stop[CODONS.index(codon)]]:
        problem = f"this genome's genes read through {' and '.join(sense)}, as in genetic code {number}"
        raise InputError(f"{problem}: {advice}; --force goes on")


def _amid_coding(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """How often each codon stands between two stretches that are coding in its frame, and how often anywhere.

    The network ends a frame at any usual stop, so it only supplies examples to a Markov chain that is blind to stops.
    """
    network, hexamers = Pretrained.load().network, np.zeros((4, HEXAMERS))
    pairs = [both_strands(region, STANDARD_CODE, None) for region in islice(sample_regions(dataset), _SCANNED)]
    for strand in chain(*pairs[:_PIECES]):
        if hexamers[0].sum() >= _ENOUGH_CODONS:
            break
        chosen = (*(LOG_ODDS[network.levels(strand)[0][:, :3].T] > 0), slice(None))
        hexamers += [np.bincount(strand.hexamers[bases], minlength=HEXAMERS) for bases in chosen]
    tables = np.array([hexamer_log_odds(counts, hexamers[3], _LEANING) for counts in hexamers[:3]])
    tables[2, np.tile(STANDARD_CODE.is_stop, NO_CODON + 1)] = 0
    counts = np.zeros(NO_CODON + 1, int)
    for plus, minus in pairs:
        plus_best, plus_frames = _best_frames(plus.hexamers, tables)
        minus_best, minus_frames = _best_frames(minus.hexamers, tables)
        _count_amid(plus.codons, plus_frames, (plus_best > _CODING) & (plus_best >= minus_best[::-1]), counts)
        _count_amid(minus.codons, minus_frames, (minus_best > _CODING) & (minus_best >= plus_best[::-1]), counts)
    return counts, hexamers[3].reshape(NO_CODON + 1, -1).sum(axis=0)


@kernel
def _best_frames(hexamers: np.ndarray, tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the _FLANK bases from each position: the best log-odds of any frame, and where modulo 3 its codons begin."""
    sums = np.zeros((len(hexamers) + 1, 3))
    for at in range(len(hexamers)):
        for frame in range(3):
            sums[at + 1, frame] = sums[at, frame] + tables[(at + 3 - frame) % 3, hexamers[at]]
    windows = max(len(sums) - _FLANK, 0)
    best, frames = np.empty(windows), np.empty(windows, np.uint8)
    for at in range(windows):
        best[at], frames[at] = -np.inf, 0
        for frame in range(3):
            score = sums[at + _FLANK, frame] - sums[at, frame]
            if score > best[at]:
                best[at], frames[at] = score, frame
    return best, frames


@kernel
def _count_amid(codons: np.ndarray, frames: np.ndarray, is_coding: np.ndarray, counts: np.ndarray) -> None:
    """Add to `counts` each codon for which the windows before and after it are both coding in its frame."""
    for at in range(_FLANK, len(frames) - 3):
        if is_coding[at - _FLANK] and is_coding[at + 3] and frames[at - _FLANK] == frames[at + 3] == at % 3:
            counts[codons[at]] += 1
