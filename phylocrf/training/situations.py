"""Weights and calibration for each combination of inputs, so that a model predicts well from whatever it is given."""

from collections.abc import Iterable, Sequence
from itertools import product

from phylocrf.calibration import Calibration, Curve
from phylocrf.decoding import Decoding, decode
from phylocrf.region import ALIGNMENT, MASK
from phylocrf.scoring import Weights
from phylocrf.training.examples import Example
from phylocrf.training.objective import Belief, Likelihood

# An input is given weights only if the sequences that have it hold this many genes, or half of them all.
_FEWEST_GENES = 30


def situations(examples: Sequence[Example]) -> list[frozenset[str]]:
    """The best informed first: with and without the alignment, the mask and the evidence.

    With both alignment and mask, as far as there are any, also without each track and with each alone.
    """
    present = frozenset().union(*(example.block.inputs for example in examples))
    tracks = present - {ALIGNMENT, MASK}
    some = [*(tracks - {track} for track in sorted(tracks)), *({track} for track in sorted(tracks))]
    combined = [present, *(present - tracks | own for own in some)]
    combined += (present.difference(*lacking) for lacking in product(([], [ALIGNMENT]), ([], tracks), ([], [MASK])))
    enough = min(_FEWEST_GENES, _genes(examples) / 2)
    return [
        inputs
        for inputs in dict.fromkeys(combined)
        if _genes(own for own in examples if own.block.inputs >= inputs) >= enough
    ]


def calibrate(likelihood: Likelihood, weights: Weights, belief: Belief) -> Calibration:
    """From predictions by sensors that have not seen them. Where the annotation is silent, so is the calibration."""
    vector = likelihood.vector(weights)
    transcripts, transcripts_right = [], []
    exons: list[float] = []
    exons_right: list[bool] = []
    for design in likelihood.designs:
        example, scores = design.example, likelihood.scores(design, vector)[design.graph.rows]
        chains = {(own.strand, own.exons) for gene in example.genes for own in gene.transcripts}
        true_exons = {(strand, exon) for strand, chain in chains for exon in chain}
        for gene in decode(design.graph, scores, likelihood.slot_scores(vector), Decoding()).genes:
            own = gene.transcripts[0]
            cut = own.partial and any(own.start <= at <= own.end for at in example.block.cuts)
            if not cut and (example.annotates(gene) or (belief.complete and not example.doubts(gene))):
                transcripts.append(own.posterior or 0)
                exons += own.exon_posteriors
                transcripts_right.append((own.strand, own.exons) in chains)
                exons_right += [(own.strand, exon) in true_exons for exon in own.exons]
    return Calibration(Curve.fit(transcripts, transcripts_right), Curve.fit(exons, exons_right))


def _genes(examples: Iterable[Example]) -> int:
    return sum(len(example.genes) for example in examples)
