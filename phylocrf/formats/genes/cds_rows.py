"""Coding genes from GFF3, GTF and GFF2 as the databases and gene finders write them. Genes are built from CDS rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from phylocrf.formats.files import Source
from phylocrf.formats.genes.gff import (
    PHASES,
    Row,
    check_interval,
    groups,
    parse_attributes,
    read_rows,
    repeated_ids,
    split_values,
)
from phylocrf.formats.genes.titles import KEYS, Title, joined, title_of
from phylocrf.genome.genes import Frameshifted, Interval, Transcript, phases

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
_WORMBASE_OTHER = re.compile(
    r"history.*|Genefinder|twinscan|jigsaw|mGene|mSplicer.*|GeneMarkHMM|FGENESH|genBlastG|RNASEQ\..*|.*[Tt]ransposon.*"
)
"""The sources under which WormBase lists predictions, retired genes and transposons beside its curated genes."""
_MIN_TWICE = 8
"""About half of all introns lie between codons, so chance gives this many in a row once in 256 times."""
_PROBABILITY = re.compile(r"0(\.\d*)?|1(\.0*)?")

Key = tuple[str, str]
"""A sequence, and a name that need only be unique on it."""


class _Piece(NamedTuple):
    start: int
    end: int
    phase: int
    """-1 if the row gives none."""
    identifier: str
    gene: str
    """By Derives_from, which tells apart the genes of a polycistronic mRNA."""


class _Parent(NamedTuple):
    """A row that has an ID and is no part of a coding chain."""

    type: str = ""
    parent: str = ""
    pseudo: bool = False
    trans_spliced: bool = False
    score: float | None = None
    supported_introns: int | None = None
    title: Title = Title()


@dataclass
class _Draft:
    """What the rows of one transcript have said so far."""

    source: str
    gene: str = ""
    title: Title = field(default_factory=Title)
    pieces: dict[str, list[_Piece]] = field(default_factory=lambda: defaultdict(list))
    """By row type."""
    marks: set[str] = field(default_factory=set)
    oddity: str = ""
    shared: bool = False
    """Whether a row has another parent too."""
    resumed: list[bool] = field(default_factory=list)
    """For each time that its CDS rows went on after another transcript's: whether they held whole codons until then."""


def read_gff(
    source: Source, left_out: Counter[str], irregular: Counter[str], utrs: bool
) -> Iterator[tuple[str, Title, Transcript]]:
    """Each coding transcript after its gene's name and title. Counts those left out or irregular, by reason."""
    drafts, parents, exons = _collect(source, utrs)
    _check_ids(drafts, source)
    strands = Counter((sequence, name) for sequence, name, _ in drafts)
    curated = any(draft.source in _WORMBASE_CURATED for draft in drafts.values())
    for (sequence, name, strand), draft in drafts.items():
        mrna = parents.get((sequence, name), _Parent())
        if mrna.type in ("protein", "polypeptide") and draft.shared:
            continue  # TAIR gives each CDS row its protein as a second parent.
        if mrna.pseudo or parents.get((sequence, mrna.parent), _Parent()).pseudo or "pseudo" in draft.marks:
            left_out["of pseudogenes"] += 1
        elif strand not in ("+", "-"):
            left_out["with no strand"] += 1
        elif curated and _WORMBASE_OTHER.fullmatch(draft.source):
            left_out["of tracks other than WormBase's curated one"] += 1
        else:
            if strands[sequence, name] > 1 or mrna.trans_spliced:
                draft.oddity = "trans-splicing"
            gene = name if mrna.type == "gene" else mrna.parent or draft.gene or name
            title = joined([draft.title, mrna.title, parents.get((sequence, mrna.parent), _Parent()).title])
            for cistron, transcript, irregularity in _transcripts(sequence, name, strand, draft):
                irregular.update([irregularity] if irregularity else [])
                scored = replace(transcript, score=mrna.score, supported_introns=mrna.supported_introns)
                yield cistron or gene, title, scored.within(sorted(exons.get((sequence, name), ())))


def _check_ids(drafts: dict[tuple[str, str, str], _Draft], source: Source) -> None:
    """Find IDs that are used twice, in a file with no rows for transcripts to show it.

    One sign is a second start or stop codon. The other is many CDSs that each come in two whole parts: sorting a file
    interleaves its transcripts too, but mostly within a codon.
    """
    resumed = {key[:2]: draft.resumed for key, draft in drafts.items() if draft.resumed}
    on_plus = (key[:2] for key, draft in drafts.items() if key[2] == "+" and not draft.oddity)
    resumed |= {key: [True] for key in on_plus if (*key, "-") in drafts}
    twice = [name for (_, name), whole in resumed.items() if whole == [True]]
    if len(twice) >= _MIN_TWICE and len(twice) > 0.9 * len(resumed):
        raise repeated_ids(twice, source)
    bases: Counter[tuple[str, str, str]] = Counter()
    for (sequence, name, _), draft in drafts.items():
        if not draft.oddity and not any(piece.identifier for piece in draft.pieces["CDS"]):
            for codon in ("start_codon", "stop_codon"):
                bases[sequence, name, codon] += sum(end - start for start, end in {p[:2] for p in draft.pieces[codon]})
    if repeated := dict.fromkeys(name for (_, name, _), count in bases.items() if count >= 6):
        raise repeated_ids(list(repeated), source)


def _collect(
    source: Source, utrs: bool
) -> tuple[dict[tuple[str, str, str], _Draft], dict[Key, _Parent], dict[Key, set[Interval]]]:
    """The drafts by sequence, name and strand; every feature that could be a parent; and with `utrs`, its exons."""
    drafts: dict[tuple[str, str, str], _Draft] = {}
    parents: dict[Key, _Parent] = {}
    last = None
    exons: dict[Key, set[Interval]] = defaultdict(set)
    for row in read_rows(source, _IRRELEVANT - {"exon"} if utrs else _IRRELEVANT):
        if row.type == "exon":
            for name in groups(row, parse_attributes(row.attributes)):
                exons[row.sequence, name].add((row.start, row.end))
        elif row.type in _PARTS or (row.type == "Exon" and row.source.upper() == "SNAP"):
            check_interval(row, source)
            draft = _add_part(row, drafts)
            if row.type == "CDS":
                earlier = [] if draft is last or draft.shared else [piece[:2] for piece in draft.pieces["CDS"][:-1]]
                if earlier and (row.start, row.end) not in earlier:
                    draft.resumed.append(sum(end - start for start, end in earlier) % 3 == 0)
                last = draft
        elif "ID" in row.attributes and "ID" in (attributes := parse_attributes(row.attributes)):
            parent, name = _parent(row, attributes), unquote(attributes["ID"])
            if parent.parent != name:  # Some files give a gene and its transcript the same ID.
                parents[row.sequence, name] = parent
    return drafts, parents, exons


def _add_part(row: Row, drafts: dict[tuple[str, str, str], _Draft]) -> _Draft:
    """Adds it to each of its transcripts, and returns the last of those."""
    attributes = parse_attributes(row.attributes)
    cistron = unquote(attributes.get("Derives_from", ""))
    piece = _Piece(row.start, row.end, PHASES.get(row.phase, -1), attributes.get("ID", ""), cistron)
    names, marks, oddity = groups(row, attributes), _marks(row, attributes), _oddity(row, attributes)
    gene = unquote(attributes.get("gene_id", ""))
    for name in names:
        key = row.sequence, name, row.strand
        if key not in drafts:
            drafts[key] = _Draft(row.source, gene, _title(row, attributes), shared=len(names) > 1)
        draft = drafts[key]
        draft.pieces[row.type if row.type in _KEPT_APART else "CDS"].append(piece)
        draft.marks |= marks
        draft.oddity = draft.oddity or oddity
    return draft


def _parent(row: Row, attributes: dict[str, str]) -> _Parent:
    introns = attributes.get("supported_introns", "")
    return _Parent(
        row.type,
        "".join(split_values(attributes.get("Parent", attributes.get("geneID", "")))[:1]),
        _is_pseudo(row, attributes),
        "trans-splicing" in attributes.get("exception", ""),
        float(row.score) if _PROBABILITY.fullmatch(row.score) else None,
        int(introns) if introns.isdecimal() and len(introns) < 10 else None,
        _title(row, attributes),
    )


def _title(row: Row, attributes: dict[str, str]) -> Title:
    return title_of({key: unquote(attributes[key]) for key in KEYS if key in attributes}, row.type.endswith("gene"))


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
    if "Frameshift" in attributes:
        return "frameshift"
    if "transl_except" in attributes:
        return "translation exception"
    return unquote(attributes.get("exception", "")).partition(",")[0][:60]


def _transcripts(sequence: str, name: str, strand: str, draft: _Draft) -> Iterator[tuple[str, Transcript, str]]:
    """Each after its gene's name if the mRNA is polycistronic, and before what is irregular about it, if anything."""
    # In WormBase's GFF2, the CDS row spans the introns.
    chains = _chains(draft.pieces["coding_exon"] or draft.pieces["CDS"])
    spans = sorted((min(pieces).start, max(pieces).end) for pieces in chains.values())
    polycistronic = len({pieces[0].gene for pieces in chains.values()}) > 1 or (len(spans) > 1 and not _overlap(spans))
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
        stated = [piece.phase for piece in sorted(set(pieces))]
        step = 1 if strand == "+" else -1
        rephased = "snap" not in draft.marks and stated[::step] != phases(transcript)[::step][: len(stated)]
        if draft.oddity and min(stated) >= 0 and len(stated) == len(exons) and (rephased or oddity == "frameshift"):
            transcript = Frameshifted(**vars(transcript), stated_phases=tuple(stated))
        irregularity = oddity or ("with wrong or missing phases, which were recomputed" if rephased else "")
        yield (pieces[0].gene or label) if polycistronic else "", transcript, irregularity


def _chains(pieces: list[_Piece]) -> dict[str, list[_Piece]]:
    """The rows of each protein. Different IDs are different proteins, unless the file just numbers its rows."""
    chains = defaultdict(list)
    for piece in pieces:
        chains[piece.identifier or piece.gene].append(piece)
    if len(chains) < 2:
        return {"": pieces} if pieces else {}
    spans = sorted({piece[:2] for piece in pieces})
    share_ids = len(chains) < len(set(pieces)) and ("" not in chains or _overlap(spans))
    whole = all(piece.phase <= 0 and (piece.end - piece.start) % 3 == 0 for piece in pieces)
    # Rows on either side of a ribosomal frameshift overlap too, but by less than a codon.
    alternatives = whole and any(left[1] - right[0] >= 3 for left, right in pairwise(spans))
    return chains if share_ids or alternatives or len({piece.gene for piece in pieces}) > 1 else {"": pieces}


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
