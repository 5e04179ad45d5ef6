"""Recognises a file of evidence by its content."""

import re
from collections.abc import Callable, Iterator

from phylocrf.errors import InputError
from phylocrf.formats.bigwig import MAGIC as BIGWIG_MAGIC
from phylocrf.formats.evidence import bed, bigwig, hints, matches, psl, sam, star
from phylocrf.formats.evidence.records import RecordBatch
from phylocrf.formats.files import Source
from phylocrf.formats.genes import insdc
from phylocrf.formats.genes.cds_rows import CODING_TYPES
from phylocrf.formats.genes.gff import EXONERATE_LOG, SO_TERMS
from phylocrf.formats.tables import columns, is_data

Reader = Callable[[Source], Iterator[RecordBatch]]

_NUMBER = re.compile(r"\d+(\.\d+)?([eE]\+?\d+)?")
_STRANDS = frozenset({"+", "-", ".", "?", "++", "+-", "-+", "--"})
_SAM_HEADER = re.compile(r"@[A-Z]{2}\t")


def choose_reader(source: Source) -> Reader | None:
    """The reader for this file, or None if it is read as an annotation: it holds coding genes, or nothing."""
    if source.head.startswith(sam.BAM_MAGIC):
        return sam.read_bam
    if source.head.startswith(BIGWIG_MAGIC):
        return bigwig.read_bigwig
    if source.head.startswith(b"CRAM"):
        return sam.read_cram
    lines = [line for line in source.first_lines() if is_data(line)]
    if not lines or insdc.format_of(source):
        return None
    if lines[0].startswith(bed.WIGGLE_HEADERS):
        return bed.read_wiggle
    fields = columns(lines[0])
    # One letter for each column: a number, a strand, or anything else.
    shape = "".join("9" if _NUMBER.fullmatch(field) else "+" if field in _STRANDS else "a" for field in fields)
    if _SAM_HEADER.match(lines[0]) or (re.match(".9.99.{6}", shape) and sam.CIGAR.fullmatch(fields[5])):
        return sam.read_sam
    if lines[0].startswith("psLayout") or re.match(r"9{4}.{4,5}\+.{12}", shape):
        return psl.read_psl
    if shape[1:] == "9" * 8:
        return star.read_star
    if re.match(r".99..\+.{6}", shape):
        return bed.read_junctions if bed.are_junctions(list(map(columns, lines))) else bed.read_alignments
    if re.fullmatch(".99.", shape):
        return bed.read_bedgraph
    if re.match(r"..a99.\+.", shape) or lines[0].startswith(EXONERATE_LOG):
        return _choose_gff(source)
    known = "FASTA, FASTQ, GFF, GTF, GenBank, EMBL, PSL, BED12, SJ.out.tab, SAM, BAM, CRAM, bedGraph, wiggle or bigWig"
    raise InputError(f"expected evidence as {known}, and the first row is {lines[0][:100]!r}", source.path)


def _choose_gff(source: Source) -> Reader | None:
    """By the types of all rows, since the genes may come last."""
    source.seekable()
    rows = (line.split("\t") for _, line in source.lines() if not line.startswith("#"))
    types = {SO_TERMS.get(row[2], row[2].strip()) for row in rows if len(row) > 7 and not _is_hint(row[-1])}
    if types & CODING_TYPES:
        return None
    if types & matches.TYPES:
        return matches.read_matches
    return None if types & {"gene", "mRNA", "Exon", "region"} else hints.read_hints


def _is_hint(attributes: str) -> bool:
    return "Parent=" not in attributes and bool(hints.HINT_SOURCE.search(attributes))
