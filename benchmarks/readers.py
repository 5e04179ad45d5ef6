"""The readers on simulated inputs, beside programs that only decode them: `python -m benchmarks.readers`."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from xopen import xopen

from benchmarks.measure import measure, opening, table

LETTERS = np.frombuffer(b"ACGT", np.uint8)
BLOCK = 200
DECOMPRESS = """
import sys
from phylocrf.formats.files import Source
for path in sys.argv[1:]:
    for _ in Source(path).chunks(): pass
"""


def alignment(folder: Path, sequences: int, length: int, species: int, shuffled: bool = False) -> tuple[Path, Path]:
    """Each sequence repeats one stretch, so that the files are quick to make. It is too long for gzip to see."""
    random = np.random.default_rng(0)
    target = random.choice(LETTERS, (500, BLOCK))
    changed = random.random((species - 1, *target.shape)) < 0.2
    others = np.where(changed, random.choice(np.append(LETTERS, np.uint8(ord("-"))), changed.shape), target)
    rows = [
        b"".join(
            b"s s%d.x 0 %d + 999 %s\n" % (number, np.sum(row != ord("-")), row.tobytes())
            for number, row in enumerate(others[:, index])
        )
        for index in range(len(target))
    ]
    genome, maf, each = folder / "genome.fa.gz", folder / "alignment.maf.gz", length // BLOCK
    with xopen(genome, "wb", 1, threads=0) as stream:
        for index in range(sequences * each):
            stream.write((b"" if index % each else b">c%d\n" % (index // each)) + target[index % 500].tobytes() + b"\n")
    with xopen(maf, "wb", 1, threads=0) as stream:
        for index in random.permutation(sequences * each) if shuffled else range(sequences * each):
            place = index // each, index % each * BLOCK, BLOCK, each * BLOCK, target[index % 500].tobytes()
            stream.write(b"a\ns t.c%d %d %d + %d %s\n" % place + rows[index % 500])
    return genome, maf


def reads(folder: Path, count: int, is_sorted: bool) -> tuple[Path, Path]:
    """Reads of 100 bases from 10,000 genes of very unequal expression, a quarter of them spliced."""
    random, genes, spacing = np.random.default_rng(0), 10_000, 5000
    bases = random.choice(LETTERS, (genes, spacing))
    bases[:, [1000, 1001, 1098, 1099]] = list(b"GTAG")
    genome, bam = folder / "genome.fa", folder / "reads.bam"
    genome.write_bytes(b">c\n" + bases.tobytes())
    expression = random.lognormal(0, 2, genes)
    offsets = np.where(random.random(count) < 0.25, random.integers(905, 995, count), random.integers(900, size=count))
    starts = random.choice(genes, count, p=expression / expression.sum()) * spacing + offsets
    qualities = [random.choice(list(b"FFFFFFF:,"), 100).astype(np.uint8).tobytes() for _ in range(5000)]
    with subprocess.Popen(["samtools", "view", "-1", "-o", bam], stdin=subprocess.PIPE) as samtools:
        samtools.stdin.write(b"@SQ\tSN:c\tLN:%d\n" % bases.size)
        for number, start in enumerate(np.sort(starts) if is_sorted else starts):
            left = 1000 - start % spacing
            cigar = b"%dM100N%dM" % (left, 100 - left) if left < 100 else b"100M"
            fields = number, start + 1, cigar, bases.ravel()[start : start + 100].tobytes(), qualities[number % 5000]
            samtools.stdin.write(b"read%d\t0\tc\t%d\t60\t%s\t*\t0\t0\t%s\t%s\tNH:i:1\tXS:A:+\n" % fields)
    return genome, bam


def maf_rows(folder: Path) -> Iterator[list[object]]:
    for shape in (1, 250_000_000, 12), (100_000, 1000, 12), (1, 10_000_000, 100), (1, 10_000_000, 12, True):
        genome, maf = alignment(folder, *shape)
        ours = opening(genome, "alignment", maf)
        name = "{:,} x {:,} bases, {} species".format(*shape) + (", shuffled" if len(shape) > 3 else "")
        yield [name, ours.cpu, ours.megabytes, measure(sys.executable, "-c", DECOMPRESS, genome, maf).cpu]


def bam_rows(folder: Path) -> Iterator[list[object]]:
    for count, is_sorted in (1000, True), (2_000_000, True), (20_000_000, True), (20_000_000, False):
        genome, bam = reads(folder, count, is_sorted)
        ours = opening(genome, "evidence", bam)
        name = f"{count:,} reads, {'sorted' if is_sorted else 'unsorted'}"
        yield [name, ours.cpu, ours.megabytes, measure("samtools", "view", bam).cpu]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.readers", description=__doc__)
    parser.add_argument("--only", choices=["maf", "bam"])
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as folder:
        if only != "bam":
            table("MAF", ["Input", "CPU s", "MB", "Decompression, CPU s"], maf_rows(Path(folder)))
        if only != "maf":
            table("BAM", ["Input", "CPU s", "MB", "samtools view, CPU s"], bam_rows(Path(folder)))


if __name__ == "__main__":
    main()
