"""Writes genes in the format that a file's name asks for."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO

from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath
from phylocrf.formats.genes import bed, gff3, gtf
from phylocrf.genome.genes import Gene

FORMATS = {"gff3": gff3.format_gene, "gtf": gtf.format_gene, "bed": bed.format_gene}
_EXTENSIONS = {".gtf": "gtf", ".bed": "bed", ".bed12": "bed"}
_NOT_WRITTEN = (".tbl", ".gb", ".gbk", ".gbff", ".genbank", ".embl")
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def format_of(path: FilePath | None, asked: str | None = None) -> str:
    """One of FORMATS: the one asked for, or else GFF3 unless the extension names another."""
    if asked:
        if str(asked).lower() not in FORMATS:
            raise InputError(f"expected gff3, gtf or bed as the format, not {asked!r}")
        return asked.lower()
    name = Path(path or "")
    plain = name.with_suffix("") if name.suffix in _COMPRESSED else name
    if plain.suffix.lower() in _NOT_WRITTEN:
        raise InputError(f"genes cannot be written as {plain.suffix}: use .gff3, .gtf or .bed", path)
    return _EXTENSIONS.get(plain.suffix.lower(), "gff3")


def write_genes(genes: Iterable[Gene], stream: IO[str], lengths: Mapping[str, int], format: str = "gff3") -> None:
    if format == "gff3":
        stream.write(gff3.format_header(lengths))
    for gene in genes:
        stream.write(FORMATS[format](gene))
