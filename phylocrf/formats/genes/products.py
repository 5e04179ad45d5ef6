"""Protein names and gene symbols as the archives accept them, after NCBI's Eukaryotic Genome Annotation Guide."""

import re
import unicodedata

HYPOTHETICAL = "hypothetical protein"

_NO_NAME = re.compile(
    r"hypothetical|uncharacteri[sz]ed|unknown|unnamed|^(?:(?:putative|predicted|conserved|expressed|protein) ?)*$",
    re.IGNORECASE,
)
_REWRITES = (
    (r" (?:OS|OX|GN|PE|SV|n|Tax)=.*", ""),  # the rest of a UniProt header
    (r"^(?:PREDICTED|LOW QUALITY PROTEIN): ", ""),
    (r" \[[^\[\]]*\]$", ""),  # the species in a RefSeq title
    (r"[ ,]*\(?\bEC[ :]?\d+(?:\.(?:n?\d+|-)){3}\)?", ""),
    (r"(?i) \(fragments?\)|, partial$|,? isoform \w+$|; .*", ""),
    (r"^[ ,.:;_/-]+|[ ,.:;_/-]+$", ""),
    (r"(?i)^(?:probable|possible|potential|predicted) ", "putative "),
    (r"(?i)^similar to (.+?)(?: protein)?$", r"\1-like protein"),
    (r"(?i)(?: protein)? (?:homo|ortho|para)log(?:ue)?\b", "-like protein"),
    (r"-like$", "-like protein"),
    (r"[ -](domain|repeat|motif)$", r" \1-containing protein"),
)
_SYMBOL = re.compile(r"\w[\w.:()'/+-]*")


def product_name(text: str) -> str:
    """The name without what belongs to another protein's record, or HYPOTHETICAL if it says nothing."""
    name = plain_text(text)
    for pattern, replacement in _REWRITES:
        name = re.sub(pattern, replacement, name)
    if name.count("(") != name.count(")") or name.count("[") != name.count("]"):
        name = plain_text(re.sub(r"[()\[\]]", " ", name))
    return HYPOTHETICAL if _NO_NAME.search(name) or not re.search("[A-Za-z]", name) else name


def gene_symbol(text: str) -> str:
    """The symbol, or "" if it is a phrase."""
    symbol = plain_text(text)
    return symbol if _SYMBOL.fullmatch(symbol) else ""


def plain_text(text: str) -> str:
    """One line of ASCII, with Greek letters spelled out, and no character that the formats give a meaning."""
    spelled = "".join(map(_ascii, unicodedata.normalize("NFKD", text)))
    return " ".join(re.sub(r'[|\\"~\x00-\x1f\x7f]', " ", spelled).split())


def _ascii(character: str) -> str:
    if character.isascii():
        return character
    name = unicodedata.name(character, "")
    if name.startswith("GREEK") and " LETTER " in name:
        return name.split()[-1].lower().replace("lamda", "lambda")
    if name == "PRIME" or "SINGLE QUOTATION" in name:
        return "'"
    return "-" if unicodedata.category(character) == "Pd" else ""
