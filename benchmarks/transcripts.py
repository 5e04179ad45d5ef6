"""Whole transcripts from reads: their accuracy on test/ and what they cost, each beside its floor."""

import cProfile
import pstats
import random
import re
from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pysam

from benchmarks.conditions import Row, Trial, untaught
from benchmarks.inputs import Bench
from benchmarks.measure import measure, opening, phylocrf, table
from phylocrf import Gene, evaluate
from phylocrf.dataset import Dataset
from phylocrf.formats.genes.read import read_genes
from phylocrf.genome.genes import Interval, between
from phylocrf.genome.region import Hint, Span

_ORF = re.compile(r"ATG(?:(?!TAA|TAG|TGA)...){99,}(?:TAA|TAG|TGA)")
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


def transcripts(bench: Bench, reads: int = 200_000_000) -> None:
    header = ["Set", "Known genes", "Figure", "Value", "Floor"]
    table("Whole transcripts", header, chain(_short_reads(bench), _long_reads(bench)))
    table(
        "Reading a BAM file",
        ["Reads", "With bases", "CPU s", "Peak MB", "samtools view -c, CPU s"],
        _reading(bench, reads),
    )


def _short_reads(bench: Bench) -> Iterator[Row]:
    for name, known, floor in (("drosophila", True, 83), ("drosophila", False, 78), ("mouse", True, 52)):
        train, test = (bench.data / name / part for part in ("train", "test"))
        model = (Trial if known else untaught)(bench, name, evidence=train / "reads.bam").model
        given = {"genome": test / "genome.fa.gz", "evidence": test / "reads.bam", "threads": 1}
        reference, label = read_genes(bench.genes(name, "test"), utrs=True), [name, "yes" if known else "no"]
        runs = {"coding": model.predict(**given, utrs=False), "usual": model.predict(**given)}
        with cProfile.Profile() as profile:
            runs["isoforms"] = model.predict(**given, isoforms=True)
        usual, rich = evaluate(reference, runs["usual"]), evaluate(reference, runs["isoforms"])
        yield [*label, "coding gene F1", usual.gene.f1, floor]
        yield [*label, "coding gene F1 with --isoforms", rich.gene.f1, ""]
        utrs, second, rest = _times(profile)
        yield [*label, "time that UTRs and isoforms add, %", 100 * utrs / rest, "at most 33"]
        yield [*label, "time that the second parses add, %", 100 * second / rest, ""]
        if usual.chain and usual.ends:
            yield [*label, "chain F1", usual.chain.f1, 40]
            yield [*label, "3' ends within 100 bases, %", usual.ends["three_prime"], 65]
            yield [*label, "5' ends within 100 bases, %", usual.ends["five_prime"], ""]
            for run in ("coding", "usual"):
                runs[run].write(gtf := bench.scratch / f"{run}.gtf")
                yield [*label, f"reads that featureCounts assigns, {run}, %", _assigned(gtf, test / "reads.bam"), ""]
        else:
            called = [isoform for gene in runs["usual"] for isoform in gene.transcripts]
            exact = {(isoform.sequence, isoform.exons) for isoform in called}
            found = [any((gene.sequence, t.exons) in exact for t in gene.transcripts) for gene in _nested(reference)]
            yield [*label, "genes in an intron that are exact", f"{sum(found)} of {len(found)}", "half"]
            long = _long_introns(reference, test)
            hits = long & {(isoform.sequence, intron) for isoform in called for intron in isoform.introns}
            yield [*label, "introns over 5 kb with a junction, found", f"{len(hits)} of {len(long)}", "half"]


def _times(profile: cProfile.Profile) -> tuple[float, float, float]:
    """Seconds for UTRs and isoforms, for hosts and nested genes, and for the rest of a prediction."""
    stats = pstats.Stats(profile).get_stats_profile()
    whole, *second = (stats.func_profiles[name].cumtime for name in ("whole_transcripts", "with_hosts", "with_nested"))
    return whole - sum(second), sum(second), stats.total_tt - whole


def _nested(genes: list[Gene]) -> list[Gene]:
    introns = {(t.sequence, *intron) for gene in genes for t in gene.transcripts for intron in t.introns}
    return [g for g in genes if any(name == g.sequence and a <= g.start and g.end <= b for name, a, b in introns)]


def _long_introns(genes: list[Gene], folder: Path) -> set[tuple[str, Interval]]:
    shown = set()
    with Dataset.open(genome=folder / "genome.fa.gz", evidence=folder / "reads.bam") as dataset:
        for name, length in dataset.lengths.items():
            records = dataset.region([Span(name, 0, length)]).evidence["transcripts"].records
            shown |= {(name, row[:2]) for row in records[records["hint"] == Hint.INTRON].tolist()}
    introns = {(t.sequence, intron) for gene in genes for t in gene.transcripts for intron in t.introns}
    return {(name, (start, end)) for name, (start, end) in introns & shown if end - start > 5000}


def _assigned(gtf: Path, bam: Path) -> float:
    """With -p and without --countReadPairs, each mate counts by itself."""
    measure("featureCounts", "-p", "-a", gtf, "-o", counts := gtf.with_suffix(".counts"), bam)
    summary = dict(line.split("\t") for line in Path(f"{counts}.summary").read_text().splitlines()[1:])
    return 100 * int(summary["Assigned"]) / sum(map(int, summary.values()))


def _long_reads(bench: Bench) -> Iterator[Row]:
    genome, bam = (bench.data / "verticillium" / name for name in ("genome.fa.gz", "long-reads.bam"))
    wanted, fasta = _common_chains(genome, bam), bench.scratch / "long-reads.fa"
    measure("samtools", "fasta", bam, stdout=fasta)
    for form, reads in (("BAM", bam), ("FASTA", fasta)):
        folder = bench.scratch / f"verticillium-{form}"
        phylocrf("annotate", f"--genome={genome}", f"--evidence={reads}", "--threads=1", "-o", folder)
        genes = read_genes(folder / "genes.gff3", utrs=True)
        chains = [between(isoform.whole_exons) for gene in genes for isoform in gene.transcripts]
        parts = {introns[a:b] for introns in chains for b in range(len(introns) + 1) for a in range(b)}
        yield ["verticillium", "no", f"chains held, from {form}", f"{len(wanted & parts)} of {len(wanted)}", "85%"]


def _common_chains(genome: Path, bam: Path) -> set[tuple[Interval, ...]]:
    """Those that three reads show exactly, with an open reading frame of 100 codons between their outermost ends."""
    with pysam.FastxFile(str(genome)) as records:
        (letters,) = (str(record.sequence).upper() for record in records)
    counts, extents = Counter[tuple[Interval, ...]](), {}
    with pysam.AlignmentFile(str(bam)) as reads:
        for read in (read for read in reads if not read.is_unmapped):
            steps = [(kind, size) for kind, size in read.cigartuples if kind in (0, 2, 3, 7, 8)]
            ends = (read.reference_start + np.cumsum([size for _, size in steps])).tolist()
            introns = tuple((end - size, end) for (kind, size), end in zip(steps, ends, strict=True) if kind == 3)
            counts[introns] += 1
            start, end = extents.get(introns, (read.reference_start, ends[-1]))
            extents[introns] = min(start, read.reference_start), max(end, ends[-1])

    def codes(introns: tuple[Interval, ...]) -> bool:
        start, end = extents[introns]
        spliced = "".join(letters[a:b] for a, b in between([(start, start), *introns, (end, end)]))
        return bool(_ORF.search(spliced) or _ORF.search(spliced.translate(_COMPLEMENT)[::-1]))

    return {introns for introns, count in counts.items() if introns and count >= 3 and codes(introns)}


def _reading(bench: Bench, most: int) -> Iterator[Row]:
    """The mouse's reads, end to end many times: as they are, and with made-up names, bases and qualities."""
    genome, bare = (bench.data / "mouse" / "train" / name for name in ("genome.fa.gz", "reads.bam"))
    full, large, draw, count = bench.scratch / "full.bam", bench.scratch / "large.bam", random.Random(0), 0
    with pysam.AlignmentFile(str(bare)) as reads, pysam.AlignmentFile(str(full), "wb", template=reads) as output:
        letters = "".join(draw.choices("ACGT", k=1 << 16))
        for count, read in enumerate(reads, 1):
            size, at = read.infer_query_length() or 0, read.reference_start % (1 << 15)
            read.query_name, read.query_sequence = f"read.{count}", letters[at : at + size]
            read.query_qualities = array("B", draw.choices((2, 12, 23, 37), (1, 3, 6, 90), k=size))
            output.write(read)
    for bam, wanted in ((bare, most // 10), (bare, most), (full, most // 10)):
        copies = -(-wanted // count)
        measure("samtools", "cat", "-o", large, *[bam] * copies)
        cost, counting = opening(genome, "evidence", large), measure("samtools", "view", "-c", large)
        yield [f"{copies * count:,}", "yes" if bam == full else "no", cost.cpu, cost.megabytes, counting.cpu]
    large.unlink()
