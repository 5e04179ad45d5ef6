"""The phylogenetic feature: P(informants | target, label) by Felsenstein's pruning, against the intergenic label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.genome.region import ALIGNMENT
from phylocrf.grammar.sites import Sites
from phylocrf.grammar.strand import Strand
from phylocrf.phylogeny.columns import Columns, distinct_columns
from phylocrf.phylogeny.informants import InformantTree
from phylocrf.phylogeny.pruning import Pruning
from phylocrf.phylogeny.substitution import SubstitutionModel
from phylocrf.sensors.sensor import FitOptions, Label, Labels, Sensor
from phylocrf.sensors.terms import AtBases, Term, label_marginals

COLUMN_FEATURES = ("periodicity", "conservation", "intron")
CONSERVED = Label.INTERGENIC + 1
"""After the labels' models comes one of sequence that is as conserved as an exon but has no codons."""

_PRIORS = {"periodicity": (0.1, 0.05), "conservation": (0.1, 0.05), "*": (0.0, 0.1)}
_SAMPLED = 6000  # columns for each label, on each strand of a training block
# Conserved non-coding elements are about 50 bases long and cover about a twentieth of a genome.
_LEAVING, _ENTERING = 0.02, 0.001
_STEP, _STEPS = 1 / 256, 1024  # their log-odds are rounded to steps, up to this many either way
_ELEMENT_ODDS = np.arange(-_STEPS, _STEPS + 1) * -_STEP


@dataclass(frozen=True)
class Phylogeny(Sensor):
    family = "phylogeny"
    priors = _PRIORS
    log_odds = ("periodicity", "conservation", "conserved_noncoding")
    reads = ALIGNMENT

    models: tuple[SubstitutionModel, ...]
    elements: bool
    """Whether non-coding sequence has conserved elements. A PhyloHMM needs them; trained weights do as well without."""

    @classmethod
    def tally(cls, strand: Strand, labels: Labels) -> list[np.ndarray]:
        """(species, columns) for each label."""
        found = (np.flatnonzero(labels.bases == label) for label in range(Label.UNKNOWN))
        samples = (positions[:: len(positions) // _SAMPLED + 1] for positions in found)
        return [np.vstack([strand.bases[sample], strand.informants[:, sample]]) for sample in samples]

    @classmethod
    def fit(cls, tallies: Sequence[list[np.ndarray]], options: FitOptions) -> Self:
        from phylocrf.phylogeny.fitting import fit_model

        assert options.relatives
        samples = [np.hstack(parts) for parts in zip(*tallies, strict=True)]
        models = []
        for sample in (*samples, np.hstack(samples[: Label.INTRON])):
            columns = distinct_columns(sample[0], sample[1:])
            tree, species = options.relatives.tree, options.relatives.species
            models.append(
                fit_model(tree, species, columns.patterns, columns.counts, options.substitution_model, options.rates)
            )
        return cls(tuple(models), elements=options.generative)

    def terms(self, strand: Strand) -> Iterator[Term]:
        yield (by_column := column_term(strand.columns, pruning(strand.relatives, self.models)))
        if self.elements:
            odds = np.exp(np.clip(by_column.coding["conservation"], -30, 30))
            yield AtBases(_element_odds(odds, by_column.symbols), {"conserved_noncoding": _ELEMENT_ODDS})

    def by_frame(self, strand: Strand) -> np.ndarray:
        """(3, bases): each base's log-odds of being coding, if codons begin at the positions 0, 1 or 2 modulo 3."""
        term = column_term(strand.columns, pruning(strand.relatives, self.models))
        places = (np.arange(len(strand)) - np.arange(3)[:, None]) % 3
        return term.table(np.ones(len(term.names)))[term.symbols, places]


@dataclass(frozen=True)
class LatentPhylogeny(Sensor):
    """The latent-variable PhyloCRF: each branch's potential is raised to a weight of its own for each label."""

    family = "latent"
    tallied = False
    priors = _PRIORS
    screens = False
    log_odds = ("periodicity", "conservation")
    reads = ALIGNMENT

    models: tuple[SubstitutionModel, ...]
    branch_weights: np.ndarray | None
    """(branches, models). None, as on another tree than that of training, is the same as all 1."""

    def terms(self, strand: Strand) -> Iterator[Term]:
        yield column_term(strand.columns, pruning(strand.relatives, self.models, self.branch_weights))


def pruning(
    relatives: InformantTree | None, models: Sequence[SubstitutionModel], branch_weights: np.ndarray | None = None
) -> Pruning:
    assert relatives
    return Pruning(relatives.tree, relatives.species, models, branch_weights)


def column_term(columns: Columns, pruning: Pruning) -> AtBases:
    return _contrasts(columns.index.view(np.uint32), pruning.conditional(columns.patterns))


def column_gradient(
    columns: Columns, pruning: Pruning, weights: np.ndarray, sites: Sites, uses: np.ndarray
) -> np.ndarray:
    """(branches, models): the derivative by the branch weights of the sum of `uses` times the sites' scores."""
    by_label = label_marginals(sites, uses, len(columns.index))
    by_pattern = np.column_stack([np.bincount(columns.index, label, len(columns.patterns)) for label in by_label])
    by_model = _contrasts(columns.index, np.eye(len(pruning.models))).table(weights)
    coefficients = by_pattern @ by_model.T
    return pruning.branch_weight_gradient(columns.patterns, np.where(np.abs(coefficients) > 1e-7, coefficients, 0))


def _contrasts(patterns: np.ndarray, logs: np.ndarray) -> AtBases:
    """Codon against intergenic is split in two, since much that is conserved is not coding."""
    neutral, conserved = logs[:, Label.INTERGENIC], logs[:, CONSERVED]
    coding = {"periodicity": logs[:, : Label.INTRON] - conserved[:, None], "conservation": conserved - neutral}
    return AtBases(patterns, coding, {"intron": logs[:, Label.INTRON] - neutral})


@kernel
def _element_odds(odds: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    """What a column gains if non-coding sequence may hold conserved elements, by the forward recursion of two states.

    With p the probability of an element given the columns so far, that is log(p * odds + 1 - p), here in steps.
    """
    gains = np.empty(len(patterns), np.float32)
    inside = _ENTERING / (_ENTERING + _LEAVING)
    for i in range(len(patterns)):
        weight = inside * odds[patterns[i]]
        total = weight + 1 - inside
        gains[i] = total
        inside = _ENTERING + weight / total * (1 - _LEAVING - _ENTERING)
    symbols = np.empty(len(patterns), np.uint16)
    for i in range(len(patterns)):
        symbols[i] = min(max(np.log(gains[i]) / _STEP + _STEPS + 0.5, 0), 2 * _STEPS)
    return symbols
