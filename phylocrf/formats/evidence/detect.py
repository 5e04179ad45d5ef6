"""Recognises a file of evidence by its content."""

import re
from collections.abc import Callable, Iterator

from phylocrf.errors import InputError
from phylocrf.formats.bigwig import MAGIC as BIGWIG_MAGIC
from phylocrf.formats.evidence import bed, bigwig, hints, psl, sam, star
from phylocrf.formats.evidence.records import RecordBatch, columns, is_data
from phylocrf.formats.files import Source
from phylocrf.formats.genes.read import CODING_TYPES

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
        raise InputError("CRAM is not read: pipe it through samtools view -b", source.path)
    lines = [line for line in source.first_lines() if is_data(line)]
    if not lines:
        return None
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
    if re.match(r"..a99.\+.", shape):
        return _choose_gff(lines)
    known = "GFF, GTF, PSL, BED12, SJ.out.tab, SAM, BAM, bedGraph or bigWig"
    raise InputError(f"expected evidence as {known}, and the first row is {lines[0][:100]!r}", source.path)


def _choose_gff(lines: list[str]) -> Reader | None:
    rows = (line.split("\t") for line in lines)
    types = {row[2] for row in rows if len(row) > 7 and not _is_hint(row[-1])}
    if types & CODING_TYPES:
        return None
    if types & hints.EXON_TYPES:
        return hints.read_transcripts
    return None if types & {"gene", "mRNA", "Exon", "region"} else hints.read_hints


def _is_hint(attributes: str) -> bool:
    return "Parent=" not in attributes and bool(hints.HINT_SOURCE.search(attributes))
