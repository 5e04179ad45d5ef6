"""Predict the training genes by sensors that have not seen them, to learn how far a model deserves to be trusted."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phylocrf.genome.genes import Transcript
from phylocrf.model.calibration import fit_calibration
from phylocrf.model.decoding import Decoding, decode
from phylocrf.model.weight_sets import Weights, scaled
from phylocrf.training.weights.feature_matrix import FeatureMatrix
from phylocrf.training.weights.fit import Changes, Group
from phylocrf.training.weights.objective import Likelihood

_TRUSTS = (1, 0.75, 0.5, 0.25)  # the first wins a tie


class Verdict(NamedTuple):
    predicted: Transcript
    right: bool
    exons_right: list[bool]


def calibrate(verdicts: Sequence[Verdict], soundness: np.ndarray | float = 1) -> dict[str, float]:
    """`soundness` is the probability that the annotation has a gene right."""
    transcripts, right = [verdict.predicted for verdict in verdicts], np.array([verdict.right for verdict in verdicts])
    exons_right = np.array([right for verdict in verdicts for right in verdict.exons_right])
    of_transcripts = fit_calibration("transcript", transcripts, right / soundness)
    return of_transcripts | fit_calibration("exon", transcripts, exons_right)


def trusted(groups: Sequence[Group], changes: Changes) -> tuple[Changes, list[Verdict]]:
    """The share of the changes that gives the highest gene F1, and the verdicts under it.

    The likelihood is ruled by the genes that a model gets most wrong. For their sake it follows even a poor track, at
    the cost of many close calls.
    """
    trials = [{key: scaled(weights, trust) for key, weights in changes.items()} for trust in _TRUSTS]
    judged = (
        (trial, [verdict for group in groups for verdict in judge(group.likelihood, group.weights(trial))])
        for trial in trials
    )
    return max(judged, key=lambda pair: gene_f1(pair[1], sum(group.likelihood.genes for group in groups)))


def gene_f1(verdicts: Sequence[Verdict], genes: int) -> float:
    return 2 * sum(verdict.right for verdict in verdicts) / max(len(verdicts) + genes, 1)


def judge(likelihood: Likelihood, weights: Weights) -> list[Verdict]:
    """Where the annotation is unknown, there is no verdict."""
    vector = likelihood.vector(weights)
    slot_scores = likelihood.slot_scores(vector)

    def verdicts(matrix: FeatureMatrix) -> Iterator[Verdict]:
        example, scores = matrix.example, likelihood.scores(matrix, vector)[matrix.graph.rows]
        chains = {(isoform.strand, isoform.exons) for gene in example.genes for isoform in gene.transcripts}
        exons = {(strand, exon) for strand, chain in chains for exon in chain}
        for gene in decode(matrix.graph, scores, slot_scores, Decoding()).genes:
            best = gene.transcripts[0]
            cut = best.partial and any(best.start <= at <= best.end for at in example.block.cuts)
            if not cut and (example.annotates(gene) or not example.doubts(gene)):
                exons_right = [(best.strand, exon) in exons for exon in best.exons]
                yield Verdict(best, (best.strand, best.exons) in chains, exons_right)

    return [verdict for matrix in likelihood.matrices for verdict in verdicts(matrix)]
