"""Writes genes in the format that a file's name asks for."""

import heapq
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO

from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath
from phylocrf.formats.genes import bed, feature_table, flat_files, gff3, gtf
from phylocrf.formats.genes.features import Submission, entries
from phylocrf.formats.genes.locus_tags import check_prefix
from phylocrf.formats.genes.verbatim import Passage
from phylocrf.genome.genes import Gene
from phylocrf.genome.region import Span

FORMATS = {"gff3": gff3.format_gene, "gtf": gtf.format_gene, "bed": bed.format_gene}
ARCHIVE_FORMATS = {"tbl": feature_table.write_table, "genbank": flat_files.write_genbank, "embl": flat_files.write_embl}
"""Those that need a `Submission`."""
_EXTENSIONS = {".gtf": "gtf", ".bed": "bed", ".bed12": "bed", ".tbl": "tbl", ".embl": "embl"}
_EXTENSIONS |= dict.fromkeys((".gb", ".gbk", ".gbff", ".genbank"), "genbank")
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def format_of(path: FilePath | None, asked: str | None = None) -> str:
    """One of FORMATS or ARCHIVE_FORMATS: the one asked for, or else GFF3 unless the extension names another."""
    if asked:
        if str(asked).lower() not in (*FORMATS, *ARCHIVE_FORMATS):
            raise InputError(f"expected gff3, gtf, bed, tbl, genbank or embl as the format, not {asked!r}")
        return asked.lower()
    name = Path(path or "")
    plain = name.with_suffix("") if name.suffix in _COMPRESSED else name
    return _EXTENSIONS.get(plain.suffix.lower(), "gff3")


def check_locus_tag(formats: Iterable[str], locus_tag: str | None) -> None:
    """Refuse, before any work, a prefix that is faulty, or missing where one of the formats needs it."""
    if locus_tag is not None:
        check_prefix(locus_tag)
    elif needy := [format for format in formats if format in ARCHIVE_FORMATS]:
        raise InputError(f"the {needy[0]} format needs a locus tag prefix: give --locus-tag, or write gff3, gtf or bed")


def write_genes(
    genes: Iterable[Gene],
    stream: IO[str],
    lengths: Mapping[str, int],
    format: str = "gff3",
    submission: Submission | None = None,
    passages: Iterable[Passage] = (),
) -> None:
    """The archives' formats need a `submission`, and the genes in the order of the sequences in `lengths`.

    `passages` are rows in this very format, which are put in their places among the genes.
    """
    check_locus_tag([format], submission.locus_tag if submission else None)
    if submission and format in ARCHIVE_FORMATS:
        ARCHIVE_FORMATS[format](entries(genes, lengths, submission), stream, submission)
        return
    if format == "gff3":
        stream.write(gff3.format_header(lengths))
    order = {name: rank for rank, name in enumerate(lengths)}

    def place(passage: Passage) -> tuple[int, int]:
        return order.get(passage.span.sequence, 0), passage.span.start

    formatted = (Passage(Span(gene.sequence, gene.start, gene.end), FORMATS[format](gene)) for gene in genes)
    stream.writelines(passage.text for passage in heapq.merge(formatted, sorted(passages, key=place), key=place))
