"""What the usual weights depend on. Each trait needs no known genes, and is about -1 to 1 across the corpus."""

from collections.abc import Sequence

import numpy as np

from phylocrf.genome.homologs import INFORMANT_GENES, PROTEINS
from phylocrf.genome.region import C, G, N
from phylocrf.model.libraries import AGREEMENT, IDENTICAL, Recall, depth
from phylocrf.model.scoring import Sensors
from phylocrf.training.data.examples import Example, count_genes

_IDENTICAL_SCALE = 3
_TRUSTED = (0.4, 0.7)  # a track's agreement, from no trust to full. Chance gives under 0.2, and real tracks over 0.8
_REACHING = (0.3, 0.9)  # the share of exons that it shows, from none of that weight to all


def genome_traits(sensors: Sensors, examples: Sequence[Example]) -> dict[str, float]:
    _, _, in_introns = sensors.lengths.rates
    strong = known = 0
    for bases in (example.block.dataset.bases(span) for example in examples for span in example.block.spans):
        strong += int(np.count_nonzero((bases == C) | (bases == G)))
        known += int(np.count_nonzero(bases != N))
    return {
        "constant": 1.0,
        "introns": float(-np.log(in_introns) - 6) / 1.5,
        "spacing": _spacing(sensors) / 1.3,
        "gc": (strong / max(known, 1) - 0.43) / 0.12,
        "genes": np.log(max(count_genes(examples), 1) / 600) / 1.2,
    }


def alignment_traits(sensors: Sensors) -> dict[str, float]:
    assert sensors.relatives
    tree = sensors.relatives.tree.pruned(sensors.relatives.species)
    substitutions = sum(length or 0 for length in tree.lengths)
    return {
        "constant": 1.0,
        "tree_length": np.log(max(substitutions, 1e-3) / 0.5) / 1.5,
        "spacing": _spacing(sensors) / 2.6,
    }


def track_traits(kind: str, recall: Recall, sensors: Sensors) -> dict[str, float]:
    # A species' own proteins miss next to no gene. A relative's miss some, however much they show.
    shares = ("exons", IDENTICAL) if kind == PROTEINS else ("introns", "exons")
    traits = {"constant": 1.0} | {name: depth(recall.get(name, 0)) for name in shares}
    if kind == PROTEINS:  # and a close relative's are often wrong, so the weights must be free to differ widely
        traits[IDENTICAL] *= _IDENTICAL_SCALE
    # Where genes are sparse the sequence says less, and a relative's annotation adds more.
    return traits | ({"spacing": _spacing(sensors) / 1.3} if kind == INFORMANT_GENES else {})


def trust(recall: Recall) -> float:
    """The factor on all of a track's weights. Genes that agree with the genome's only by chance change nothing."""
    return float(np.interp(recall.get(AGREEMENT, 0), _TRUSTED, (0, 1)))


def reach(recall: Recall) -> float:
    """The factor on the weights that act where a track of genes is silent."""
    return float(np.interp(recall.get("exons", 0), _REACHING, (0, 1)))


def _spacing(sensors: Sensors) -> float:
    return float(-np.log(sensors.lengths.rates[0]) - 8.3)
