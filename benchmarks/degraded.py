"""The real sets made worse on purpose, and simulated ESTs. All draws are seeded."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pysam
from xopen import xopen

from phylocrf.dataset import Dataset
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.region import Region, Span
from phylocrf.grammar.strand import both_strands


def some(genes: Sequence[Gene], count: int) -> list[Gene]:
    return [genes[index] for index in np.sort(np.random.default_rng(0).permutation(len(genes))[:count])]


def with_mistakes(dataset: Dataset, genes: Sequence[Gene]) -> list[Gene]:
    """One gene in ten gets a wrong start or exon that is still legal, so that no check can catch it."""
    random, code, wrong = np.random.default_rng(0), GeneticCode.from_ncbi(1), {}
    for index in random.permutation(len(genes)):
        true = {isoform.exons for isoform in genes[index].transcripts}
        variants = [isoform for isoform in _variants(genes[index].transcripts[0]) if isoform.exons not in true]
        shuffled = (variants[choice] for choice in random.permutation(len(variants)))
        if legal := next((isoform for isoform in shuffled if not dataset.defect(isoform, code)), None):
            wrong[index] = Gene(genes[index].name, (legal,))
        if len(wrong) == len(genes) // 10:
            break
    return [wrong.get(index, gene) for index, gene in enumerate(genes)]


def _variants(transcript: Transcript) -> Iterator[Transcript]:
    exons = transcript.exons
    for rank, (start, end) in enumerate(exons):
        moved = [((start + by, end),) for by in range(-90, 150, 3)] + [
            ((start, end - by),) for by in range(-90, 150, 3)
        ]
        for change in (*moved, ()):
            changed = (*exons[:rank], *change, *exons[rank + 1 :])
            if changed and (np.diff(np.ravel(changed)) > 0).all():
                yield replace(transcript, exons=changed)


def thinned(hints: Path, output: Path, share: float = 0.5) -> Path:
    """Each read is kept with this probability."""
    random = np.random.default_rng(0)
    with xopen(hints) as lines:
        halved = (
            re.sub(r"(?<=mult=)\d+", lambda reads: str(random.binomial(int(reads[0]), share)), line) for line in lines
        )
        output.write_text("".join(line for line in halved if "mult=0;" not in line))
    return output


def unmasked(genome: Path, output: Path) -> Path:
    with xopen(genome) as lines:
        output.write_text("".join(line if line.startswith(">") else line.upper() for line in lines))
    return output


def simulated_ests(dataset: Dataset, genes: Sequence[Gene], output: Path) -> Path:
    """PSL of one to four 500-base reads from a third of the genes, with 150 untranslated bases at either end.

    Of the introns, one in ten is retained and one in ten misplaced; and one more read in ten is genomic noise.
    """
    random, reads = np.random.default_rng(0), []
    for isoform in (gene.transcripts[0] for gene in some(genes, len(genes) // 3)):
        for _ in range(random.integers(1, 5)):
            bases = np.arange(max(isoform.start - 150, 0), min(isoform.end + 150, dataset.lengths[isoform.sequence]))
            for start, end in isoform.introns:
                fate, shift = random.random(), random.integers(1, 6)
                if fate > 0.1:
                    bases = bases[(bases < start + shift * (fate < 0.2)) | (bases >= end + shift * (fate < 0.2))]
            reads.append((isoform.sequence, bases[(first := random.integers(max(len(bases) - 500, 1))) : first + 500]))
    for sequence in random.choice(list(dataset.lengths), len(reads) // 10):
        reads.append((sequence, random.integers(dataset.lengths[sequence] - 500) + np.arange(500)))
    with output.open("w") as psl:
        for number, (sequence, bases) in enumerate(reads):
            firsts, size = np.flatnonzero(np.diff(bases, prepend=-2) > 1), len(bases)
            lists = (
                "".join(f"{value}," for value in column) for column in (np.diff([*firsts, size]), firsts, bases[firsts])
            )
            gaps = (len(firsts) - 1, bases[-1] + 1 - bases[0] - size)
            query = (random.choice(["+", "-"]), f"est{number}", size, 0, size)
            target = (sequence, dataset.lengths[sequence], bases[0], bases[-1] + 1)
            print(size, 0, 0, 0, 0, 0, *gaps, *query, *target, len(firsts), *lists, sep="\t", file=psl)
    return output


def joined(dataset: Dataset, genes: Sequence[Gene], informants: Sequence[str]) -> tuple[Region, list[Gene]]:
    """All sequences as one, each in a random orientation, and the genes on it."""
    random, code, strands, moved, at = np.random.default_rng(0), GeneticCode.from_ncbi(1), [], [], 0
    for sequence, length in dataset.lengths.items():
        turned = random.integers(2)
        strands.append(both_strands(dataset.region([Span(sequence, 0, length)], informants), code, None)[turned])
        for isoform in (gene.transcripts[0] for gene in genes if gene.sequence == sequence):
            if turned:
                exons = tuple((length - end, length - start) for start, end in reversed(isoform.exons))
                isoform = replace(isoform, strand="+" if isoform.strand == "-" else "-", exons=exons)
            moved.append(Gene(sequence, (isoform.moved("joined", at),)))
        at += length
    arrays = (np.hstack([getattr(strand, name) for strand in strands]) for name in ("bases", "masked", "informants"))
    return Region((Span("joined", 0, at),), *arrays), moved


def some_junctions(hints: Path, output: Path, share: float) -> Path:
    """Each junction is kept, with all its reads, with this probability."""
    random = np.random.default_rng(0)
    with xopen(hints) as lines:
        output.write_text("".join(line for line in lines if random.random() < share))
    return output


def some_reads(bam: Path, output: Path, share: float) -> Path:
    random = np.random.default_rng(0)
    with pysam.AlignmentFile(str(bam)) as reads, pysam.AlignmentFile(str(output), "wb", template=reads) as kept:
        for read in reads:
            if random.random() < share:
                kept.write(read)
    return output


def with_copies(genome: Path, output: Path, share: float, copies: int, divergence: float) -> Path:
    """This share of each sequence stands so many times, and each further copy has that share of its bases changed."""
    random, letters = np.random.default_rng(0), np.frombuffer(b"ACGTN", np.uint8)
    with Dataset.open(genome=genome) as dataset, output.open("wb") as fasta:
        for copy, (name, length) in product(range(copies), dataset.lengths.items()):
            bases = dataset.bases(Span(name, 0, int(length * (share if copy else 1))))
            changed = (random.random(len(bases)) < divergence * bool(copy)) & (bases < 4)
            bases = np.where(changed, (bases + random.integers(1, 4, len(bases))) % 4, bases)
            fasta.write(f">{name}{f'_copy{copy}' * bool(copy)}\n".encode() + letters[bases].tobytes() + b"\n")
    return output
