"""Writes genes in the format that a file's name asks for."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO

from phylocrf.formats.files import FilePath
from phylocrf.formats.genes import bed, gff3, gtf
from phylocrf.genome.genes import Gene

FORMATS = {"gff3": gff3.format_gene, "gtf": gtf.format_gene, "bed": bed.format_gene}
_EXTENSIONS = {".gtf": "gtf", ".bed": "bed", ".bed12": "bed"}
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def format_of(path: FilePath | None) -> str:
    """One of FORMATS: GFF3 unless the extension names another."""
    name = Path(path or "")
    plain = name.with_suffix("") if name.suffix in _COMPRESSED else name
    return _EXTENSIONS.get(plain.suffix.lower(), "gff3")


def write_genes(genes: Iterable[Gene], stream: IO[str], lengths: Mapping[str, int], format: str = "gff3") -> None:
    if format == "gff3":
        stream.write(gff3.format_header(lengths))
    for gene in genes:
        stream.write(FORMATS[format](gene))
