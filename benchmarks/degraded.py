"""The real sets made worse on purpose, and simulated ESTs. All draws are seeded."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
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
        true = {own.exons for own in genes[index].transcripts}
        variants = [own for own in _variants(genes[index].transcripts[0]) if own.exons not in true]
        shuffled = (variants[choice] for choice in random.permutation(len(variants)))
        if legal := next((own for own in shuffled if not dataset.defect(own, code)), None):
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


def thinned(hints: Path, output: Path) -> Path:
    """Each read is kept with probability one half."""
    random = np.random.default_rng(0)
    with xopen(hints) as lines:
        halved = (
            re.sub(r"(?<=mult=)\d+", lambda reads: str(random.binomial(int(reads[0]), 0.5)), own) for own in lines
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
    for own in (gene.transcripts[0] for gene in some(genes, len(genes) // 3)):
        for _ in range(random.integers(1, 5)):
            bases = np.arange(max(own.start - 150, 0), min(own.end + 150, dataset.lengths[own.sequence]))
            for start, end in own.introns:
                fate, shift = random.random(), random.integers(1, 6)
                if fate > 0.1:
                    bases = bases[(bases < start + shift * (fate < 0.2)) | (bases >= end + shift * (fate < 0.2))]
            reads.append((own.sequence, bases[(first := random.integers(max(len(bases) - 500, 1))) : first + 500]))
    for sequence in random.choice(list(dataset.lengths), len(reads) // 10):
        reads.append((sequence, random.integers(dataset.lengths[sequence] - 500) + np.arange(500)))
    with output.open("w") as psl:
        for number, (sequence, bases) in enumerate(reads):
            firsts, size = np.flatnonzero(np.diff(bases, prepend=-2) > 1), len(bases)
            lists = ("".join(f"{value}," for value in own) for own in (np.diff([*firsts, size]), firsts, bases[firsts]))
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
        for own in (gene.transcripts[0] for gene in genes if gene.sequence == sequence):
            if turned:
                exons = tuple((length - end, length - start) for start, end in reversed(own.exons))
                own = replace(own, strand="+" if own.strand == "-" else "-", exons=exons)
            moved.append(Gene(sequence, (own.moved("joined", at),)))
        at += length
    arrays = (np.hstack([getattr(strand, name) for strand in strands]) for name in ("bases", "masked", "informants"))
    return Region((Span("joined", 0, at),), *arrays), moved
