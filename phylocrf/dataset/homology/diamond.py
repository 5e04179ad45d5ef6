"""Running DIAMOND, with the genome's open reading frames as its queries."""

import re
import shutil
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from phylocrf.dataset.genome import Genome
from phylocrf.errors import InputError
from phylocrf.formats.programs import run
from phylocrf.genome.genetic_code import GeneticCode, read_codons
from phylocrf.genome.region import reverse_complement
from phylocrf.genome.windows import core, windows

# Shorter frames are over half of a genome's and seldom give a hit. Spliced alignment finds their exons later.
_FRAME = re.compile(rb"[^*X]{32,}")
_OPTIONS = [
    *("--max-target-seqs", "12"),
    *("--block-size", "0.4"),  # billions of letters at a time, which keeps it under 4 GB
    *("--outfmt", "6", "qseqid", "sseqid", "qstart", "qend", "sstart", "send", "bitscore"),
]


class Hit(NamedTuple):
    """Bases count from the 5' end of the sequence's strand."""

    start: int
    end: int
    first: int
    last: int
    """The protein's residues from `first` up to `last`."""
    bits: float
    protein: int
    frame: int
    """Where the open reading frame begins."""


def require_diamond() -> None:
    if not shutil.which("diamond"):
        problem = "searching proteins needs DIAMOND"
        raise InputError(
            f"{problem}: install it with `apt install diamond-aligner` or `conda install bioconda::diamond`"
        )


def find_hits(genome: Genome, code: GeneticCode, proteins: Path, threads: int) -> Iterator[tuple[str, str, list[Hit]]]:
    """Each sequence and strand with its hits. The proteins have numbers for names, in a folder that may be filled."""
    folder, names = proteins.parent, list(genome.lengths)
    with (folder / "frames.faa").open("wb") as stream:
        for number, name in enumerate(names):
            stream.writelines(b">%d:%b:%d\n%b\n" % (number, *frame) for frame in _open_frames(genome, name, code))
        if not stream.tell():
            return
    common = ["--threads", str(threads), "--quiet", "--db", "index"]
    run(["diamond", "makedb", *common, "--in", proteins.name], folder)
    run(["diamond", "blastp", *common, "--query", "frames.faa", "--out", "hits", *_OPTIONS], folder)
    with (folder / "hits").open() as lines:
        rows = (line.replace(":", "\t").split() for line in lines)
        for (sequence, strand), group in groupby(rows, lambda row: row[:2]):
            yield names[int(sequence)], strand, [_hit(*map(int, row[2:-1]), bits=float(row[-1])) for row in group]


def _hit(frame: int, protein: int, start: int, end: int, first: int, last: int, *, bits: float) -> Hit:
    return Hit(frame + 3 * (start - 1), frame + 3 * end, first - 1, last, bits, protein, frame)


def _open_frames(genome: Genome, sequence: str, code: GeneticCode) -> Iterator[tuple[bytes, int, bytes]]:
    """The strand of each, its start along that strand, and its translation."""
    length = genome.lengths[sequence]
    for strand in (b"+", b"-"):
        for window in windows(sequence, length):
            bases, origin = genome.bases(window), window.start
            _, start, end = core(window, length)
            if strand == b"-":
                bases, origin = reverse_complement(bases), length - window.end
                start, end = length - end, length - start
            residues = code.letters[read_codons(bases)]
            for lane in range(3):
                for frame in _FRAME.finditer(residues[lane::3].tobytes()):
                    if start <= (at := origin + lane + 3 * frame.start()) < end:
                        yield strand, at, frame[0]
