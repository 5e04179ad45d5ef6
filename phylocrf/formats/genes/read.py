"""Coding genes from GFF3, GTF and GFF2 as the databases and gene finders write them. Genes are built from CDS rows."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from phylocrf.formats.files import FilePath, Source
from phylocrf.formats.genes.gff import PHASES, Row, check_interval, groups, parse_attributes, read_rows, split_values
from phylocrf.formats.genes.gff3 import phases
from phylocrf.genome.genes import Gene, Interval, Transcript

log = logging.getLogger(__name__)

_SNAP_EXONS = frozenset({"Einit", "Eterm", "Esngl"})
CODING_TYPES = frozenset({"CDS", "cds", "coding_exon"}) | _SNAP_EXONS
_KEPT_APART = frozenset({"coding_exon", "start_codon", "stop_codon", "Selenocysteine"})
_PARTS = CODING_TYPES | _KEPT_APART
_IRRELEVANT = frozenset(
    {"exon", "intron", "UTR", "five_prime_UTR", "three_prime_UTR", "five_prime_utr", "three_prime_utr"}
    | {"match", "match_part", "cDNA_match", "EST_match", "protein_match", "expressed_sequence_match"}
)
"""The types that make up most of a file and are never a parent of coding rows."""
_BIOTYPE_KEYS = ("biotype", "gene_biotype", "gene_type", "transcript_biotype", "transcript_type")
_WORMBASE_CURATED = frozenset({"WormBase", "Coding_transcript", "curated"})
_PROBABILITY = re.compile(r"0(\.\d*)?|1(\.0*)?")

Key = tuple[str, str]
"""A sequence, and a name that need only be unique on it."""


class _Piece(NamedTuple):
    start: int
    end: int
    phase: int
    """-1 if the row gives none."""
    identifier: str


class _Parent(NamedTuple):
    """A row that has an ID and is no part of a coding chain."""

    type: str = ""
    parent: str = ""
    pseudo: bool = False
    trans_spliced: bool = False
    score: float | None = None
    supported_introns: int | None = None


@dataclass
class _Draft:
    """What the rows of one transcript have said so far."""

    source: str
    gene: str = ""
    pieces: dict[str, list[_Piece]] = field(default_factory=lambda: defaultdict(list))
    """By row type."""
    marks: set[str] = field(default_factory=set)
    oddity: str = ""
    shared: bool = False
    """Whether a row has another parent too."""


def read_genes(path: FilePath) -> list[Gene]:
    """Every coding gene but pseudogenes, with one transcript for each distinct coding chain."""
    return parse_genes(Source(path))


def parse_genes(source: Source) -> list[Gene]:
    drafts, parents = _collect(source)
    strands = Counter((sequence, name) for sequence, name, _ in drafts)
    curated = any(draft.source in _WORMBASE_CURATED for draft in drafts.values())
    genes: dict[tuple[str, str, str], dict[tuple[Interval, ...], Transcript]] = defaultdict(dict)
    left_out: Counter[str] = Counter()
    irregular: Counter[str] = Counter()
    for (sequence, name, strand), draft in drafts.items():
        own = parents.get((sequence, name), _Parent())
        if own.type in ("protein", "polypeptide") and draft.shared:
            continue  # TAIR gives each CDS row its protein as a second parent.
        if own.pseudo or parents.get((sequence, own.parent), _Parent()).pseudo or "pseudo" in draft.marks:
            left_out["of pseudogenes"] += 1
        elif strand not in ("+", "-"):
            left_out["with no strand"] += 1
        elif curated and draft.source not in _WORMBASE_CURATED:
            left_out["of tracks other than WormBase's curated one"] += 1
        else:
            if strands[sequence, name] > 1 or own.trans_spliced:
                draft.oddity = "trans-splicing"
            gene = name if own.type == "gene" else own.parent or draft.gene or name
            for transcript, irregularity in _transcripts(sequence, name, strand, draft):
                scored = replace(transcript, score=own.score, supported_introns=own.supported_introns)
                genes[sequence, gene, strand].setdefault(transcript.exons, scored)
                irregular.update([irregularity] if irregularity else [])
    for reason, count in left_out.items():
        log.info("%s: left out %d transcripts %s", source.path, count, reason)
    if irregular:
        reasons = "; ".join(f"{count} {reason}" for reason, count in irregular.most_common(8))
        log.warning("%s: %d transcripts are irregular (%s)", source.path, irregular.total(), reasons)
    return [Gene(name, tuple(isoforms.values())) for (_, name, _), isoforms in genes.items()]


def _collect(source: Source) -> tuple[dict[tuple[str, str, str], _Draft], dict[Key, _Parent]]:
    """The drafts by sequence, name and strand; and every feature that could be a parent."""
    drafts: dict[tuple[str, str, str], _Draft] = {}
    parents: dict[Key, _Parent] = {}
    for row in read_rows(source, _IRRELEVANT):
        if row.type in _PARTS or (row.type == "Exon" and row.source.upper() == "SNAP"):
            check_interval(row, source)
            _add_part(row, drafts)
        elif "ID" in row.attributes and "ID" in (attributes := parse_attributes(row.attributes)):
            parent, name = _parent(row, attributes), unquote(attributes["ID"])
            if parent.parent != name:  # Some files give a gene and its transcript the same ID.
                parents[row.sequence, name] = parent
    return drafts, parents


def _add_part(row: Row, drafts: dict[tuple[str, str, str], _Draft]) -> None:
    attributes = parse_attributes(row.attributes)
    piece = _Piece(row.start, row.end, PHASES.get(row.phase, -1), attributes.get("ID", ""))
    names, marks, oddity = groups(row, attributes), _marks(row, attributes), _oddity(row, attributes)
    gene = unquote(attributes.get("gene_id", ""))
    for name in names:
        key = row.sequence, name, row.strand
        if key not in drafts:
            drafts[key] = _Draft(row.source, gene, shared=len(names) > 1)
        draft = drafts[key]
        draft.pieces[row.type if row.type in _KEPT_APART else "CDS"].append(piece)
        draft.marks |= marks
        draft.oddity = draft.oddity or oddity


def _parent(row: Row, attributes: dict[str, str]) -> _Parent:
    introns = attributes.get("supported_introns", "")
    return _Parent(
        row.type,
        "".join(split_values(attributes.get("Parent", attributes.get("geneID", "")))[:1]),
        _is_pseudo(row, attributes),
        "trans-splicing" in attributes.get("exception", ""),
        float(row.score) if _PROBABILITY.fullmatch(row.score) else None,
        int(introns) if introns.isdecimal() and len(introns) < 10 else None,
    )


def _is_pseudo(row: Row, attributes: dict[str, str]) -> bool:
    kinds = [row.type, row.source, *(attributes.get(key, "") for key in _BIOTYPE_KEYS)]
    return "pseudogen" in " ".join(kinds) or attributes.get("pseudo", "").lower() == "true"


def _marks(row: Row, attributes: dict[str, str]) -> set[str]:
    """What the row says of its transcript's ends, and whether that is a pseudogene's."""
    marks = attributes.keys() & {"start_range", "end_range"}
    if "tag" in attributes:
        marks |= {"cds_start_NF", "cds_end_NF"}.intersection(split_values(attributes["tag"]))
    if attributes.get("partial") == "true":
        marks.add("partial")
    if ("pseudo" in row.attributes or "pseudo" in row.source) and _is_pseudo(row, attributes):
        marks.add("pseudo")
    if row.type in _SNAP_EXONS or row.type == "Exon":
        marks |= {"snap", row.type}
    return marks


def _oddity(row: Row, attributes: dict[str, str]) -> str:
    if row.type == "Selenocysteine" or "aa:Sec" in attributes.get("transl_except", ""):
        return "selenoprotein"
    if "transl_except" in attributes:
        return "translation exception"
    return unquote(attributes.get("exception", "")).partition(",")[0][:60]


def _transcripts(sequence: str, name: str, strand: str, draft: _Draft) -> Iterator[tuple[Transcript, str]]:
    """Each with what is irregular about it, if anything."""
    # In WormBase's GFF2, the CDS row spans the introns.
    chains = _chains(draft.pieces["coding_exon"] or draft.pieces["CDS"])
    for identifier, pieces in chains.items():
        exons = sorted({(piece.start, piece.end) for piece in pieces})
        oddity = draft.oddity or ("overlapping exons" if _overlap(exons) else "")
        if len(chains) == 1:
            exons = _with_stop(exons, strand, sorted({stop[:2] for stop in draft.pieces["stop_codon"]}))
        phase = max(0, (min(pieces) if strand == "+" else max(pieces)).phase)
        has_start, has_stop = _ends(draft, strand)
        if "snap" in draft.marks and not has_start and has_stop:
            phase = sum(end - start for start, end in exons) % 3
        label = unquote(identifier) or name
        transcript = Transcript(sequence, strand, tuple(exons), phase, has_start and not phase, has_stop, label, oddity)
        stated = [piece.phase for piece in sorted(set(pieces))][:: 1 if strand == "+" else -1]
        computed = phases(transcript)[:: 1 if strand == "+" else -1]
        rephased = "snap" not in draft.marks and stated != computed[: len(stated)]
        yield transcript, oddity or ("with wrong or missing phases, which were recomputed" if rephased else "")


def _chains(pieces: list[_Piece]) -> dict[str, list[_Piece]]:
    """Overlapping rows with different IDs are different proteins, unless each row just has an ID of its own."""
    by_identifier = defaultdict(list)
    for piece in pieces:
        by_identifier[piece.identifier].append(piece)
    if 1 < len(by_identifier) < len(pieces) and _overlap(sorted({piece[:2] for piece in pieces})):
        return by_identifier
    return {"": pieces} if pieces else {}


def _overlap(exons: list[Interval]) -> bool:
    return any(left[1] > right[0] for left, right in pairwise(exons))


def _with_stop(exons: list[Interval], strand: str, stops: list[Interval]) -> list[Interval]:
    """Add whatever of the stop codon's rows lies beyond the 3' end."""
    for start, end in stops if strand == "+" else reversed(stops):
        if strand == "+" and end > exons[-1][1]:
            exons.append((exons.pop()[0] if start <= exons[-1][1] else start, end))
        elif strand == "-" and start < exons[0][0]:
            exons.insert(0, (start, exons.pop(0)[1] if end >= exons[0][0] else end))
    return exons


def _ends(draft: _Draft, strand: str) -> tuple[bool, bool]:
    """Whether the transcript has its start and its stop codon, as far as the file says."""
    marks = draft.marks
    if "snap" in marks:
        return bool(marks & {"Einit", "Esngl"}), bool(marks & {"Eterm", "Esngl"})
    if "start_range" in marks or "end_range" in marks:
        left, right = "start_range" not in marks, "end_range" not in marks
        return (left, right) if strand == "+" else (right, left)
    if "partial" in marks:
        return bool(draft.pieces["start_codon"]), bool(draft.pieces["stop_codon"])
    return "cds_start_NF" not in marks, "cds_end_NF" not in marks
