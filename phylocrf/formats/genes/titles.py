"""A gene's symbol and product, among the many names that annotations give it."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

_ACCESSION = re.compile(r"[A-Z]{2}_\d+(\.\d+)?|[A-Z]{3}\d{5,7}(\.\d+)?|ENS[A-Z]*\d{11}(\.\d+)?|FB[a-z]{2}\d{7}|LOC\d+")
_ISOFORM = re.compile(r",? (isoform|transcript variant) \w+$|, partial$| \[Source:.*")
_SAYS_NOTHING = re.compile(
    r"(hypothetical|uncharacteri[sz]ed|unnamed|predicted|unknown) (protein|LOC\d).*", re.IGNORECASE
)

KEYS = (
    "gene",
    "gene_name",
    "Name",
    "product",
    "description",
    "ID",
    "gene_id",
    "locus_tag",
    "protein_id",
    "transcript_id",
)
"""The attributes or qualifiers that `title_of` reads."""


class Title(NamedTuple):
    symbol: str = ""
    product: str = ""


def title_of(tags: Mapping[str, str], is_gene: bool = False) -> Title:
    """Only a gene's row has a symbol for its Name. An accession or a locus tag is neither symbol nor product."""
    tags_of_locus = {tags.get("locus_tag"), tags.get("ID")}
    identifiers = tags_of_locus | {tags.get("protein_id"), tags.get("transcript_id"), tags.get("gene_id")}
    symbols = (tags.get(key, "") for key in (("gene", "gene_name", "Name") if is_gene else ("gene", "gene_name")))
    products = (
        _ISOFORM.sub("", tags.get(key, "")) for key in (("product", "description") if is_gene else ("product",))
    )
    return Title(
        _first(text for text in symbols if text not in tags_of_locus),
        _first(text for text in products if text not in identifiers and not _SAYS_NOTHING.fullmatch(text)),
    )


def joined(titles: Iterable[Title]) -> Title:
    """The first symbol and the first product."""
    return Title(*map(_first, zip(*titles, strict=True)))


def _first(texts: Iterable[str]) -> str:
    return next((text for text in texts if text and not _ACCESSION.fullmatch(text)), "")
