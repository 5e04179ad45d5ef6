"""How well predicted genes match a reference, on exact coding coordinates, and what kind of error each miss is."""

import logging
import os
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from phylocrf.errors import InputError
from phylocrf.evaluation.counts import LEVELS, NEAR_END, Accuracy, count_by_block, whole_transcripts
from phylocrf.evaluation.mistakes import Mistake, classify
from phylocrf.formats.files import FilePath, atomic_text, check_outputs, input_paths
from phylocrf.formats.genes.differences import Difference, write_bed, write_tsv
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.genes.write import format_of
from phylocrf.genome.genes import Gene

log = logging.getLogger(__name__)

REPLICATES = 2000

Genes = FilePath | Iterable[Gene]


@dataclass(frozen=True, eq=False)
class Evaluation:
    gene: Accuracy
    """Recall counts reference genes with an exact isoform; precision counts distinct predicted transcripts."""
    exon: Accuracy
    nucleotide: Accuracy
    errors: dict[str, list[Mistake]]
    """For each of ERROR_CLASSES."""
    blocks: np.ndarray
    """(blocks, levels, 4): found, wanted, right and called. The reference alone decides where blocks are cut."""
    inputs: tuple[Path, ...] = ()
    """The files that were compared."""
    chain: Accuracy | None = None
    """As `gene`, for whole chains of introns, those in UTRs included. None unless both sides have UTRs."""
    ends: dict[str, float] | None = None
    """Of the genes with an exact chain, the percentages whose "five_prime" and "three_prime" end is near enough."""

    def as_dict(self) -> dict[str, dict[str, float]]:
        whole = {"chain": asdict(self.chain), "ends": self.ends} if self.chain and self.ends else {}
        return {level: asdict(getattr(self, level)) for level in LEVELS} | whole

    def interval(self, level: str = "gene", baseline: "Evaluation | None" = None) -> tuple[float, float]:
        """The 95% bootstrap interval of F1, or of its gain over a baseline that was scored on the same reference."""
        if baseline and not np.array_equal(self.blocks[..., 1], baseline.blocks[..., 1]):
            raise InputError("a paired interval needs two evaluations on the same reference")
        draws = self._replicates(level) - (baseline._replicates(level) if baseline else 0)
        low, high = np.percentile(draws, [2.5, 97.5])
        return float(low), float(high)

    def write_differences(self, path: FilePath) -> None:
        """Write each wrong gene with its class and place, sorted by place.

        Parameters
        ----------
        path : path
            A name that ends in .bed gets BED, and any other a table with tabs. It may be compressed.

        Raises
        ------
        InputError
            If the file cannot be written, or is one of those that were compared.
        """
        check_outputs([path], self.inputs)
        differences = [
            Difference(name, (case.reference,) if case.reference else (), case.predicted)
            for name, cases in self.errors.items()
            for case in cases
        ]
        with atomic_text(path) as stream:
            if format_of(path) == "bed":
                write_bed(differences, stream)
            else:
                write_tsv(differences, stream, ("reference", "predicted"))

    def _replicates(self, level: str) -> np.ndarray:
        counts = self.blocks[:, LEVELS.index(level)]
        random = np.random.default_rng(0)  # The same draws for every evaluation are what pairs them.
        samples = (counts[random.integers(len(counts), size=len(counts))] for _ in range(REPLICATES))
        return np.array([Accuracy.of(sample.sum(axis=0)).f1 for sample in samples])

    def __str__(self) -> str:
        lines = [f"{'':11}{'recall':>7}{'precision':>10}{'F1':>7}{'reference':>11}{'predicted':>11}"]
        scores = self.as_dict()
        ends = scores.pop("ends", None)
        for level, rates in scores.items():
            lines.append("{:11}{:7.1f}{:10.1f}{:7.1f}{:11}{:11}".format(level, *rates.values()))
        if ends:
            lines += ["", f"exact chains that end within {NEAR_END} bases"]
            lines += [f"  {name.replace('_', ' '):22}{share:7.1f}" for name, share in ends.items()]
        lines += ["", "wrong genes"] + [f"  {name:22}{len(cases):7}" for name, cases in self.errors.items()]
        return "\n".join(lines)


def evaluate(reference: Genes, predicted: Genes, sequences: Collection[str] | None = None) -> Evaluation:
    """Score predicted genes against a reference, on exact coding coordinates.

    Parameters
    ----------
    reference : path or iterable of Gene
        The true genes. A file may be GFF3, GTF, BED12, GenBank or EMBL.
    predicted : path or iterable of Gene
        The genes to score.
    sequences : collection of str, optional
        Score only the genes on these sequences.

    Returns
    -------
    Evaluation
        Recall, precision and F1 for genes, exons and bases, and the wrong genes by class. Where both sides have
        UTRs, also for whole chains of introns, and how often their ends are right.

    Raises
    ------
    InputError
        If a file is faulty, or the reference has no coding genes.
    """
    sequences = [sequences] if isinstance(sequences, str) else sequences
    true, called = _load(reference, sequences), _load(predicted, sequences)
    if not true:
        raise InputError("the reference has no coding genes (CDS rows)")
    if called and not {gene.sequence for gene in true} & {gene.sequence for gene in called}:
        log.warning("no sequence has genes in both: one has %s, the other %s", true[0].sequence, called[0].sequence)
    _warn_of_stop_codons(true, called)
    blocks = count_by_block(true, called)
    gene, exon, nucleotide = map(Accuracy.of, blocks.sum(axis=0))
    have_utrs = all(any(one.utrs for gene in side for one in gene.transcripts) for side in (true, called))
    chain, ends = whole_transcripts(true, called) if have_utrs else (None, None)
    inputs = tuple(input_paths([reference, predicted]))
    return Evaluation(gene, exon, nucleotide, classify(true, called), blocks, inputs, chain, ends)


def _load(genes: Genes, sequences: Collection[str] | None) -> list[Gene]:
    everything = read_genes(genes, utrs=True) if isinstance(genes, str | os.PathLike) else genes
    chosen = (gene for gene in everything if sequences is None or gene.sequence in sequences)
    return sorted(chosen, key=lambda gene: (gene.sequence, gene.start, gene.end, gene.strand))


def _warn_of_stop_codons(true: list[Gene], called: list[Gene]) -> None:
    def ends(genes: list[Gene], shift: int) -> set[tuple[str, str, int]]:
        return {(g.sequence, g.strand, g.end + shift if g.strand == "+" else g.start - shift) for g in genes}

    exact, short, long = (len(ends(true, 0) & ends(called, shift)) for shift in (0, 3, -3))
    if max(short, long) > exact:
        which = "predictions leave" if short > long else "reference leaves"
        log.warning("it seems that the %s the stop codon out: add stop_codon rows, or no gene will match", which)
