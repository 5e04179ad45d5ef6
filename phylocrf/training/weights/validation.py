"""Predict the training genes by sensors that have not seen them, to learn how far a model deserves to be trusted."""

from collections.abc import Iterator
from typing import NamedTuple

from phylocrf.genome.genes import Transcript
from phylocrf.model.calibration import Calibration, Curve
from phylocrf.model.decoding import Decoding, decode
from phylocrf.model.scoring import Weights
from phylocrf.training.weights.feature_matrix import FeatureMatrix
from phylocrf.training.weights.fit import blended
from phylocrf.training.weights.objective import Likelihood, LossSettings

_TRUSTS = (1, 0.75, 0.5, 0.25)  # the first wins a tie


class _Verdict(NamedTuple):
    predicted: Transcript
    right: bool
    exons_right: list[bool]


def calibrate(likelihood: Likelihood, weights: Weights, loss_settings: LossSettings) -> Calibration:
    verdicts = _verdicts(likelihood, weights, loss_settings)
    return Calibration(
        Curve.fit([own.predicted.posterior or 0 for own in verdicts], [own.right for own in verdicts]),
        Curve.fit(
            [raw for own in verdicts for raw in own.predicted.exon_posteriors],
            [right for own in verdicts for right in own.exons_right],
        ),
    )


def best_trust(likelihood: Likelihood, plain: Weights, informed: Weights, loss_settings: LossSettings) -> float:
    """How far to go from the weights without evidence to those with it, for the highest gene F1.

    The likelihood is ruled by the genes that a model gets most wrong. For their sake it follows even a poor track, at
    the cost of many close calls.
    """

    def f1(trust: float) -> float:
        verdicts = _verdicts(likelihood, blended(plain, informed, trust), loss_settings)
        return 2 * sum(own.right for own in verdicts) / (len(verdicts) + likelihood.genes)

    return max(_TRUSTS, key=f1)


def _verdicts(likelihood: Likelihood, weights: Weights, loss_settings: LossSettings) -> list[_Verdict]:
    """Where the annotation is silent, there is no verdict."""
    vector = likelihood.vector(weights)
    slot_scores = likelihood.slot_scores(vector)

    def judge(matrix: FeatureMatrix) -> Iterator[_Verdict]:
        example, scores = matrix.example, likelihood.scores(matrix, vector)[matrix.graph.rows]
        chains = {(own.strand, own.exons) for gene in example.genes for own in gene.transcripts}
        exons = {(strand, exon) for strand, chain in chains for exon in chain}
        for gene in decode(matrix.graph, scores, slot_scores, Decoding()).genes:
            own = gene.transcripts[0]
            cut = own.partial and any(own.start <= at <= own.end for at in example.block.cuts)
            if not cut and (example.annotates(gene) or (loss_settings.complete and not example.doubts(gene))):
                yield _Verdict(
                    own, (own.strand, own.exons) in chains, [(own.strand, exon) in exons for exon in own.exons]
                )

    return [verdict for matrix in likelihood.matrices for verdict in judge(matrix)]
