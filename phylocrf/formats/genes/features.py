"""Genes as the gene, mRNA and CDS features that GenBank and ENA ask for, whichever file then holds them."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from phylocrf.errors import InputError
from phylocrf.formats.genes.locations import Coding, Location, covering, locate
from phylocrf.formats.genes.locus_tags import LocusTags, check_prefix
from phylocrf.formats.genes.products import HYPOTHETICAL, gene_symbol, product_name
from phylocrf.genome.genes import Gene, named_transcripts
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.region import Span

log = logging.getLogger(__name__)

SHORTEST_INTRON = 11
"""NCBI's validator wants a reason for any shorter one."""
LOW_QUALITY = "low-quality sequence region"

Qualifiers = list[tuple[str, str]]


@dataclass(frozen=True)
class Submission:
    """What the archives' formats need besides the genes.

    Parameters
    ----------
    locus_tag : str
        The prefix that is registered for the genome.
    letters : callable
        Gives the plus strand's letters of a `Span`.
    genetic_code : int
        NCBI's number for it.
    organism : str
        The scientific name, for the flat files.

    Raises
    ------
    InputError
        If the prefix or the code is not one that the archives have.
    """

    locus_tag: str
    letters: Callable[[Span], str]
    genetic_code: int = 1
    organism: str = "unidentified"

    def __post_init__(self) -> None:
        check_prefix(self.locus_tag)
        GeneticCode.from_ncbi(self.genetic_code)


class Feature(NamedTuple):
    key: str
    location: Location
    qualifiers: Qualifiers
    """All that any of the formats shows."""


class Entry(NamedTuple):
    sequence: str
    letters: str
    features: list[Feature]


def entries(genes: Iterable[Gene], lengths: Mapping[str, int], submission: Submission) -> Iterator[Entry]:
    """One for each sequence, with or without genes. What had to be changed is counted and logged at the end."""
    tags, changes = LocusTags(submission.locus_tag), Counter[str]()
    groups = groupby(genes, lambda gene: gene.sequence)
    group = next(groups, None)
    for sequence, length in lengths.items():
        letters = submission.letters(Span(sequence, 0, length)).upper()
        features: list[Feature] = []
        if group and group[0] == sequence:
            for gene in group[1]:
                features += _gene_features(gene, letters, submission.genetic_code, tags, changes)
            group = next(groups, None)
        yield Entry(sequence, letters, features)
    if group:
        raise InputError(f"the genes on {group[0]} are not in the genome's order, or it has no such sequence")
    changes["IDs given a suffix, since their names differ only in case or punctuation"] = tags.clashes
    for reason, count in (+changes).items():
        log.warning("for the archives: %s %s", f"{count:,}", reason)


def _gene_features(gene: Gene, letters: str, code: int, tags: LocusTags, changes: Counter[str]) -> Iterator[Feature]:
    if gene.start < 0 or gene.end > len(letters):
        raise InputError(f"gene {gene.name} runs off its sequence, {gene.sequence}")
    tag, symbol, product = tags.of_gene(gene.name), gene_symbol(gene.symbol), product_name(gene.product)
    changes["products reworded"] += gene.product not in ("", product)
    changes["symbols respelled or left out"] += symbol != gene.symbol
    names = [("gene", symbol), ("locus_tag", tag)] if symbol else [("locus_tag", tag)]
    located = ((name, locate(transcript, letters, code, changes)) for name, transcript in named_transcripts(gene))
    isoforms = [(name, coding) for name, coding in located if coding]
    if not isoforms:
        # Even a bare gene may not begin or end in a gap.
        if known := re.compile("[^N](.*[^N])?").search(letters, gene.start, gene.end):
            whole = Location(gene.strand, (known.span(),), True, True)
            yield Feature("gene", whole, [*names, ("note", "coding region not determined")])
        return
    yield Feature("gene", covering([coding.mrna for _, coding in isoforms]), names)
    for number, (name, coding) in enumerate(isoforms, 1):
        protein_id = tags.of_protein(tag, gene.name, name)
        label = f"{product} isoform {number}" if len(isoforms) > 1 and product != HYPOTHETICAL else product
        shared = [*names, ("product", label), ("protein_id", protein_id), ("transcript_id", f"mrna.{protein_id}")]
        mrna, cds = list(shared), shared + _translation(coding, code)
        if len(isoforms) > 1:
            mrna.append(("note", f"transcript variant {number}; alternatively spliced"))
            cds.append(("note", f"encoded by transcript variant {number}; alternatively spliced"))
        if _excuse(coding.mrna):
            changes[f"transcripts marked as low in quality for an intron under {SHORTEST_INTRON} bases"] += 1
        yield Feature("mRNA", coding.mrna, mrna + _excuse(coding.mrna))
        yield Feature("CDS", coding.cds, cds + _excuse(coding.cds))


def _translation(coding: Coding, code: int) -> Qualifiers:
    place = "{}..{}" if coding.cds.strand == "+" else "complement({}..{})"
    return [
        ("codon_start", str(coding.phase + 1)),
        *([] if code == 1 else [("transl_table", str(code))]),
        *(("transl_except", f"(pos:{place.format(start + 1, end)},aa:Sec)") for start, end in coding.selenocysteines),
        ("translation", coding.protein),
    ]


def _excuse(location: Location) -> Qualifiers:
    short = any(right[0] - left[1] < SHORTEST_INTRON for left, right in pairwise(location.spans))
    return [("artificial_location", LOW_QUALITY)] if short else []
