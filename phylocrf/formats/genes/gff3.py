"""GFF3 output: gene > mRNA > exon, CDS and UTR, with an ID on every row and the stop codon inside the CDS."""

import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from phylocrf.genome.genes import Counterpart, Gene, Interval, Transcript, named_transcripts, phases

log = logging.getLogger(__name__)

SOURCE = "phylocrf"
TRANSPOSON, PSEUDOGENE = "transposon", "pseudogene"
_TYPES = {TRANSPOSON: "transposable_element_gene", PSEUDOGENE: "pseudogene"}  # of the Sequence Ontology

_UNSAFE = re.compile(r"[^\w.:^*$@!+?|-]")
_UNSAFE_IN_TEXT = re.compile(r'[^\S ]|[\x00-\x1f\x7f%;=&,"]')
_UNSAFE_IN_SEQUENCE = re.compile(r"^[#>]|[\s\x00-\x1f\x7f%]")
"""Few programs undo escapes in the first column, so names like HG002#1#chr1 and Sc1;HRSCAF=23 are left as they are."""


def escape(name: str, unsafe: re.Pattern[str] = _UNSAFE) -> str:
    return unsafe.sub(lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), name)


def format_header(lengths: Mapping[str, int]) -> str:
    if changed := [name for name in lengths if _UNSAFE_IN_SEQUENCE.search(name)]:
        problem = "GFF3 must escape %d sequence names, such as %s: write GTF for programs that do not undo this"
        log.warning(problem, len(changed), changed[0])
    regions = (
        f"##sequence-region {escape(name, _UNSAFE_IN_SEQUENCE)} 1 {length}\n" for name, length in lengths.items()
    )
    return "##gff-version 3\n" + "".join(regions)


def format_gene(gene: Gene) -> str:
    name = escape(gene.name)
    partial = ";partial=true" if any(transcript.partial for transcript in gene.transcripts) else ""
    attributes = f"ID={name}{partial}" + "".join(f";{key}={value}" for key, value in homology(gene).items())
    rows = [format_row(_on_escaped_sequence(gene.transcripts[0]), "gene", gene.extent, attributes)]
    for label, transcript in named_transcripts(gene):
        rows += _transcript_rows(_on_escaped_sequence(transcript), escape(label), name, support(transcript, gene))
    return "".join(rows) + "###\n"


def format_set_aside(gene: Gene, kind: str, reason: str, number: int) -> str:
    """The rows of a TRANSPOSON or a PSEUDOGENE."""
    _, _, rest = format_gene(replace(gene, name=f"{kind}{number}")).partition("\n")
    attributes = f"ID={kind}{number};reason={escape(reason, _UNSAFE_IN_TEXT)}"
    return format_row(_on_escaped_sequence(gene.transcripts[0]), _TYPES[kind], gene.extent, attributes) + rest


def homology(gene: Gene) -> dict[str, str]:
    """The attributes that tell what a gene is, escaped."""
    hit = gene.best_hit or Counterpart("", "")
    values = {
        "Name": [gene.symbol],
        "product": [gene.product],
        "counterparts": [f"{counterpart.source}:{counterpart.name}" for counterpart in gene.counterparts],
        "best_hit": [hit.name],
        "best_hit_description": [hit.description],
    }
    return {
        key: ",".join(escape(text, _UNSAFE_IN_TEXT) for text in texts) for key, texts in values.items() if any(texts)
    }


def support(transcript: Transcript, gene: Gene) -> dict[str, object]:
    """The attributes that tell how the evidence bears out a transcript, and whether it is the best of several."""
    values = {
        "introns": None if transcript.supported_introns is None else len(transcript.introns),
        "supported_introns": transcript.supported_introns,
        "reads": transcript.reads,
        "share": None if transcript.share is None else f"{transcript.share:.2f}",
        "best": "true" if transcript is gene.transcripts[0] and gene.transcripts[1:] and transcript.score else None,
    }
    return {key: value for key, value in values.items() if value is not None}


def utr_rows(transcript: Transcript) -> Iterator[tuple[str, Interval]]:
    """Each untranslated part after its type."""
    for part in transcript.utrs:
        yield (
            "five_prime_UTR" if (part[0] < transcript.start) == (transcript.strand == "+") else "three_prime_UTR",
            part,
        )


def format_row(
    transcript: Transcript, kind: str, span: Interval, attributes: str, score: float | None = None, phase: object = "."
) -> str:
    shown = "." if score is None else f"{score:.3f}"
    place = f"{transcript.sequence}\t{SOURCE}\t{kind}\t{span[0] + 1}\t{span[1]}"
    return f"{place}\t{shown}\t{transcript.strand}\t{phase}\t{attributes}\n"


def _on_escaped_sequence(transcript: Transcript) -> Transcript:
    sequence = escape(transcript.sequence, _UNSAFE_IN_SEQUENCE)
    return transcript if sequence == transcript.sequence else replace(transcript, sequence=sequence)


def _transcript_rows(transcript: Transcript, name: str, parent: str, told: Mapping[str, object]) -> Iterator[str]:
    attributes = f"ID={name};Parent={parent}{_partial_marks(transcript, transcript.extent)}"
    attributes += "".join(f";{key}={value}" for key, value in told.items())
    yield format_row(transcript, "mRNA", transcript.extent, attributes, transcript.score)
    rows = []
    for number, exon in enumerate(transcript.whole_exons[:: 1 if transcript.strand == "+" else -1], 1):
        rows.append((exon[0], format_row(transcript, "exon", exon, f"ID={name}.exon{number};Parent={name}")))
    scores = transcript.exon_scores or (None,) * len(transcript.exons)
    for exon, score, phase in zip(transcript.exons, scores, phases(transcript), strict=True):
        attributes = f"ID={name}.cds;Parent={name}{_partial_marks(transcript, exon)}"
        rows.append((exon[0], format_row(transcript, "CDS", exon, attributes, score, phase)))
    for number, (kind, part) in enumerate(utr_rows(transcript), 1):
        rows.append((part[0], format_row(transcript, kind, part, f"ID={name}.utr{number};Parent={name}")))
    yield from (row for _, row in sorted(rows, key=lambda row: row[0]))


def _partial_marks(transcript: Transcript, span: Interval) -> str:
    """NCBI's marks, in which start and end mean left and right."""
    if not transcript.partial:
        return ""
    open_left, open_right = transcript.open_ends
    marks = ";partial=true"
    if open_left and span[0] == transcript.start:
        marks += f";start_range=.,{span[0] + 1}"
    if open_right and span[1] == transcript.end:
        marks += f";end_range={span[1]},."
    return marks
