"""Aligns transcripts and long reads to the genome with minimap2."""

import tempfile
from collections.abc import Iterator
from itertools import chain, islice

from phylocrf.dataset.genome import Genome, unpack_bases
from phylocrf.errors import InputError
from phylocrf.formats.evidence.records import LONG_READ, RecordBatch
from phylocrf.formats.evidence.sam import read_rows
from phylocrf.formats.files import Source, temporary_space
from phylocrf.formats.reads import read_reads
from phylocrf.genome.region import LETTERS
from phylocrf.parallel import in_order

_SAMPLE = 1000  # a library is of short reads if none of so many is long
_TASK = 100  # reads that a thread takes at a time
_UNMAPPED = "r\t4\t*\t0\t0\t*\t*"


def align(source: Source, genome: Genome, threads: int) -> Iterator[RecordBatch]:
    """The best alignment of each record, read as a row of SAM."""
    import mappy

    reads = read_reads(source)
    sample = list(islice(reads, _SAMPLE))
    if (longest := max(map(len, sample))) < LONG_READ:
        advice = "align them with STAR or HISAT2, and give the BAM file"
        raise InputError(f"these are short reads, of up to {longest} bases: {advice}", source.path)
    names = list(genome.lengths)
    with temporary_space(), tempfile.NamedTemporaryFile(suffix=".fa") as fasta:
        for number, name in enumerate(names):
            fasta.write(b">%d\n" % number)
            for stored in genome.store.chunks(genome.offsets[name], genome.lengths[name]):
                fasta.write(LETTERS[unpack_bases(stored)].tobytes() + b"\n")
        fasta.flush()
        aligner = mappy.Aligner(fasta.name, preset="splice", n_threads=threads)

    def row(bases: str) -> str:
        hit = next(aligner.map(bases), None)
        if hit is None:
            return _UNMAPPED
        return f"r\t{16 * (hit.strand < 0)}\t{names[int(hit.ctg)]}\t{hit.r_st + 1}\t{hit.mapq}\t{hit.cigar_str}\t*"

    remaining = chain(sample, reads)
    tasks = iter(lambda: list(islice(remaining, _TASK)), [])
    rows = chain.from_iterable(in_order(lambda task: list(map(row, task)), tasks, threads))
    return read_rows(enumerate(rows, 1), source.path)
