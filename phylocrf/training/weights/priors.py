"""The Gaussian prior on each weight: what it usually is, and how far a genome may differ.

The means are round figures from folds of a plant, a mammal and two fungi. Enough genes overrule them. With few genes
they keep a model sound, and with none they are all there is.
"""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

# The first pattern that fits a feature's name gives its (mean, standard deviation). Sums over bases treat neighbours
# as independent, so their weights are well below the generative 1.
_USUAL = {
    "lengths.log_probability": (1.0, 0.15),
    "lengths.single": (1.0, 0.5),
    "lengths.initial": (0.5, 0.5),
    "lengths.internal": (-1.0, 0.5),
    "lengths.intron": (-0.5, 0.5),
    "lengths.per_coding_kb": (7.0, 3.0),
    "lengths.*": (0.0, 0.5),
    "signals.st*": (0.7, 0.15),
    "signals.*": (1.0, 0.15),
    "content.coding": (0.4, 0.1),
    "content.intron": (0.2, 0.1),
    "flanks.*": (0.1, 0.08),
    "branch_point.*": (0.6, 0.25),
    "sites.*": (0.8, 0.15),
    "aligned_sites.*": (0.8, 0.15),
    "mask.coding": (-1.0, 1.0),
    "*.periodicity": (0.1, 0.05),
    "*.conservation": (0.1, 0.05),
    "phylogeny.*": (0.0, 0.1),
    "latent.*": (0.0, 0.1),
    "codons.log_odds": (0.1, 0.05),
    "codons.nonsense": (-1.0, 0.25),
    "codons.*": (0.0, 0.08),
    "gaps.coding_aligned_0.5": (0.3, 0.25),
    "gaps.coding_aligned_1": (1.0, 0.25),
    "gaps.coding_any_frameshift": (-0.5, 0.25),
    "gaps.coding_frameshift_votes": (-1.0, 0.25),
    "gaps.*": (0.0, 0.25),
    "kept_signals.st*_kept": (1.0, 0.7),
    "kept_signals.*_lost": (-0.5, 0.7),
    "kept_signals.*_stronger": (0.4, 0.25),
    "kept_signals.*": (0.0, 0.7),
    "junctions:*.intron_reads_4": (1.0, 1.0),
    "junctions:*.intron_reads_30*": (2.0, 1.0),
    "junctions:*.intron_share_of_rival_0.6": (2.0, 1.0),
    "junctions:*.intron_share_of_rival_1": (3.0, 1.0),
    "junctions:*.intron_share_of_locus_0.03": (0.5, 1.0),
    "junctions:*.intron_share_of_locus_*": (2.0, 1.0),
    "junctions:*.donor_expressed_30": (-1.5, 1.0),
    "junctions:*.donor_expressed_300": (-3.0, 1.0),
    "junctions:*.coding_spliced_out_reads_30*": (-1.0, 1.0),
    "junctions:*": (0.0, 1.0),
    "coverage:*.coding_covered": (1.0, 1.5),
    "coverage:*.intron_covered": (-0.5, 1.5),
    "coverage:*.donor_covered_from_-20": (1.0, 1.5),
    "coverage:*.donor_covered_from_0": (-1.0, 1.5),
    "coverage:*.acceptor_covered_from_-20": (-1.0, 1.5),
    "coverage:*.acceptor_covered_from_0": (1.0, 1.5),
    "coverage:*": (0.0, 1.5),
    # An accurate track deserves more. But with no annotation to tell it from a poor program's genes, more does harm.
    "predictions:*.coding_in_frame": (0.3, 0.7),
    "predictions:*.intron": (1.5, 0.7),
    "predictions:*.start": (0.5, 0.7),
    "predictions:*": (0.0, 0.7),
    "mask.*": (0.0, 1.0),
    "*": (0.0, 3.0),
}
# The site classifiers see all that the signals' models see, and take over most of their weight.
_BESIDE_CLASSIFIERS = 0.3
# A model's own predictions can only teach it what it already believes, ever more firmly. So they may move the
# lengths and the weights of tracks that have no usual ones, and leave the rest all but where they are.
_LEARNED_FROM_ITSELF, _HELD = ("lengths.", "numbers:"), 3e-4


class Prior(NamedTuple):
    mean: np.ndarray
    precision: np.ndarray


def usual_weight(name: str) -> float:
    return _usual(name)[0]


def prior_of(names: Sequence[str], width: float, self_trained: bool) -> Prior:
    """`width` multiplies every standard deviation."""
    mean, deviation = np.array([_usual(name) for name in names]).T
    if "sites.donor" in names:
        mean[[name.startswith("signals.") for name in names]] *= _BESIDE_CLASSIFIERS
    if self_trained:
        deviation[
            [name == "lengths.log_probability" or not name.startswith(_LEARNED_FROM_ITSELF) for name in names]
        ] = _HELD
    return Prior(mean, (width * deviation) ** -2)


def _usual(name: str) -> tuple[float, float]:
    return next(usual for pattern, usual in _USUAL.items() if fnmatchcase(name, pattern))
