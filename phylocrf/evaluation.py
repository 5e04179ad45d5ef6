"""How well predicted genes match a reference, on exact coding coordinates, and what kind of error each miss is."""

import logging
import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, atomic_text, check_outputs, input_paths
from phylocrf.formats.genes.differences import Difference, write_bed, write_tsv
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.genes.write import format_of
from phylocrf.genome.genes import Gene, Interval, Transcript, between
from phylocrf.genome.overlaps import meet, overlaps

log = logging.getLogger(__name__)

LEVELS = ("gene", "exon", "nucleotide")
MISSED, SPURIOUS, START_ONLY, BOUNDARY, EXON_COUNT, FUSED, SPLIT = ERROR_CLASSES = (
    "missed",
    "spurious",
    "start only",
    "exon boundary",
    "exon missing or extra",
    "fused",
    "split",
)
BLOCK_GENES = 10
"""Reference genes in a block of the bootstrap. Neighbours share errors, so they are drawn together."""
SCORE_BINS = 5
NEAR_END = 100
"""Bases by which a transcript's end may miss the reference's. True ends vary by about as much."""
REPLICATES = 2000

Genes = FilePath | Iterable[Gene]


@dataclass(frozen=True)
class Accuracy:
    """Rates in percent, and how many genes, exons or bases they are of."""

    recall: float
    precision: float
    f1: float
    reference: int
    predicted: int


@dataclass(frozen=True)
class Mistake:
    """A reference gene with no isoform predicted exactly (None if spurious), and the predictions that overlap it."""

    reference: Gene | None
    predicted: tuple[Gene, ...]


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
        return np.array([_accuracy(sample.sum(axis=0)).f1 for sample in samples])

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
    true, called = (_load(genes, sequences) for genes in (reference, predicted))
    if not true:
        raise InputError("the reference has no coding genes (CDS rows)")
    if called and not {gene.sequence for gene in true} & {gene.sequence for gene in called}:
        log.warning("no sequence has genes in both: one has %s, the other %s", true[0].sequence, called[0].sequence)
    _warn_of_stop_codons(true, called)
    blocks = _count(true, called)
    gene, exon, nucleotide = map(_accuracy, blocks.sum(axis=0))
    have_utrs = all(any(one.utrs for gene in side for one in gene.transcripts) for side in (true, called))
    chain, ends = _whole_transcripts(true, called) if have_utrs else (None, None)
    inputs = tuple(input_paths([reference, predicted]))
    return Evaluation(gene, exon, nucleotide, _classify(true, called), blocks, inputs, chain, ends)


def _load(genes: Genes, sequences: Collection[str] | None) -> list[Gene]:
    everything = read_genes(genes, utrs=True) if isinstance(genes, str | os.PathLike) else genes
    chosen = (gene for gene in everything if sequences is None or gene.sequence in sequences)
    return sorted(chosen, key=lambda gene: (gene.sequence, gene.start, gene.end, gene.strand))


def _accuracy(counts: np.ndarray) -> Accuracy:
    found, wanted, right, called = counts.tolist()
    recall, precision = 100 * found / max(wanted, 1), 100 * right / max(called, 1)
    return Accuracy(recall, precision, 2 * recall * precision / (recall + precision) if found else 0.0, wanted, called)


Chain = tuple[str, str, tuple[Interval, ...]]
Exon = tuple[str, str, int, int]


def _chains(genes: Iterable[Gene]) -> set[Chain]:
    return {(isoform.sequence, isoform.strand, isoform.exons) for gene in genes for isoform in gene.transcripts}


def _whole_transcripts(true: list[Gene], called: list[Gene]) -> tuple[Accuracy, dict[str, float]]:
    """Over the spliced genes. Of predicted transcripts with the same introns, the first gives the ends."""

    def spliced(gene: Gene) -> list[tuple[Chain, tuple[int, ...]]]:
        step = 1 if gene.strand == "+" else -1
        isoforms = (one for one in gene.transcripts if one.whole_exons[1:])
        return [((gene.sequence, gene.strand, between(one.whole_exons)), one.extent[::step]) for one in isoforms]

    offered = dict(pair for gene in called for pair in reversed(spliced(gene)))
    wanted = list(filter(None, map(spliced, true)))
    misses = [[np.subtract(ends, offered[chain]) for chain, ends in gene if chain in offered] for gene in wanted]
    near = np.array([np.abs(miss).min(axis=0) <= NEAR_END for miss in misses if miss]).reshape(-1, 2)
    right = offered.keys() & {chain for gene in wanted for chain, _ in gene}
    shares = (100 * near.sum(axis=0) / max(len(near), 1)).tolist()
    counts = np.array([len(near), len(wanted), len(right), len(offered)])
    return _accuracy(counts), dict(zip(("five_prime", "three_prime"), shares, strict=True))


def _exons(chains: set[Chain]) -> set[Exon]:
    return {(sequence, strand, start, end) for sequence, strand, exons in chains for start, end in exons}


def _new_bases(exons: set[Exon]) -> Iterator[tuple[str, int, int]]:
    """The sequence and start of each exon, and how many of its bases no earlier exon on its strand covers."""
    reach: dict[tuple[str, str], int] = defaultdict(int)
    for sequence, strand, start, end in sorted(exons):
        yield sequence, start, max(0, end - max(start, reach[sequence, strand]))
        reach[sequence, strand] = max(end, reach[sequence, strand])


def _count(true: list[Gene], called: list[Gene]) -> np.ndarray:
    cuts = [(gene.sequence, gene.start) for gene in true[BLOCK_GENES::BLOCK_GENES]]

    def tally(items: Iterable[tuple[str, int, int]]) -> np.ndarray:
        sums = [0] * (len(cuts) + 1)
        for sequence, start, amount in items:
            sums[bisect_left(cuts, (sequence, start + 1))] += amount
        return np.array(sums)

    true_chains, called_chains = _chains(true), _chains(called)
    true_exons, called_exons = _exons(true_chains), _exons(called_chains)
    genes = [
        tally((gene.sequence, gene.start, bool(_chains([gene]) & called_chains)) for gene in true),
        tally((gene.sequence, gene.start, 1) for gene in true),
        tally((chain[0], chain[2][0][0], chain in true_chains) for chain in called_chains),
        tally((chain[0], chain[2][0][0], 1) for chain in called_chains),
    ]
    groups = true_exons & called_exons, true_exons, called_exons
    shared, wanted, offered = (tally((exon[0], exon[2], 1) for exon in group) for group in groups)
    either, coding, called_bases = (tally(_new_bases(group)) for group in (true_exons | called_exons, *groups[1:]))
    both = coding + called_bases - either
    return np.array([genes, [shared, wanted, shared, offered], [both, coding, both, called_bases]]).transpose(2, 0, 1)


def _warn_of_stop_codons(true: list[Gene], called: list[Gene]) -> None:
    def ends(genes: list[Gene], shift: int) -> set[tuple[str, str, int]]:
        return {(g.sequence, g.strand, g.end + shift if g.strand == "+" else g.start - shift) for g in genes}

    exact, short, long = (len(ends(true, 0) & ends(called, shift)) for shift in (0, 3, -3))
    if max(short, long) > exact:
        which = "predictions leave" if short > long else "reference leaves"
        log.warning("it seems that the %s the stop codon out: add stop_codon rows, or no gene will match", which)


def _classify(true: list[Gene], called: list[Gene]) -> dict[str, list[Mistake]]:
    errors: dict[str, list[Mistake]] = {name: [] for name in ERROR_CLASSES}
    called_chains = _chains(called)
    calls_on, genes_under = overlaps(true, called), overlaps(called, true)
    for gene, calls in zip(true, calls_on, strict=True):
        if _chains([gene]) & called_chains:
            continue
        predicted = [called[call] for call in calls]
        if not calls:
            name = MISSED
        elif any(_any_apart([true[other] for other in genes_under[call]]) for call in calls):
            name = FUSED
        elif _any_apart(predicted):
            name = SPLIT
        else:
            found = {_difference(a, b) for a in gene.transcripts for call in predicted for b in call.transcripts}
            name = min(found, key=ERROR_CLASSES.index)
        errors[name].append(Mistake(gene, tuple(predicted)))
    errors[SPURIOUS] = [Mistake(None, (gene,)) for gene, under in zip(called, genes_under, strict=True) if not under]
    return errors


def _any_apart(genes: list[Gene]) -> bool:
    return min(gene.end for gene in genes) <= max(gene.start for gene in genes)


def _difference(true: Transcript, called: Transcript) -> str:
    if _without_start(true) == _without_start(called):
        return START_ONLY
    if len(true.exons) == len(called.exons) and all(map(meet, true.exons, called.exons)):
        return BOUNDARY
    return EXON_COUNT


def _without_start(transcript: Transcript) -> tuple[object, ...]:
    return transcript.introns, transcript.end if transcript.strand == "+" else transcript.start


def score_bins(reference: Iterable[Gene], predicted: Iterable[Gene]) -> tuple[np.ndarray, float]:
    """How well transcripts' scores are calibrated.

    (3, SCORE_BINS): in each bin of equal width the number of transcripts, their total score, and how many are exact;
    and the gap between mean score and share of exact ones, averaged over the bins by their counts.
    """
    true, called = _chains(reference), [isoform for gene in predicted for isoform in gene.transcripts]
    scores = np.array([isoform.score or 0 for isoform in called])
    exact = np.array([(isoform.sequence, isoform.strand, isoform.exons) in true for isoform in called], float)
    bins = np.array([np.histogram(scores, SCORE_BINS, (0, 1), weights=weights)[0] for weights in (None, scores, exact)])
    return bins, float(np.abs(bins[1] - bins[2]).sum() / max(len(called), 1))
