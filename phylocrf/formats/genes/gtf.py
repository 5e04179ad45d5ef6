"""GTF 2.2 output: the stop codon has rows of its own and lies outside the CDS."""

from collections.abc import Iterator, Mapping

from phylocrf.formats.genes.gff3 import escape, format_row, homology, support, utr_rows
from phylocrf.genome.genes import Gene, Interval, Transcript, named_transcripts, phases


def format_gene(gene: Gene) -> str:
    name = f'gene_id "{escape(gene.name)}";'
    told = "".join(f' {key.replace("Name", "gene_name")} "{value}";' for key, value in homology(gene).items())
    rows = [format_row(gene.transcripts[0], "gene", gene.extent, name + told)]
    for label, transcript in named_transcripts(gene):
        partial = ' partial "true";' if transcript.partial else ""
        rows += _transcript_rows(
            transcript, f'{name} transcript_id "{escape(label)}";{partial}', support(transcript, gene)
        )
    return "".join(rows)


def _transcript_rows(transcript: Transcript, names: str, told: Mapping[str, object]) -> Iterator[str]:
    attributes = names + "".join(f' {key} "{value}";' for key, value in told.items())
    yield format_row(transcript, "transcript", transcript.extent, attributes, transcript.score)
    yield from (format_row(transcript, "exon", exon, names) for exon in transcript.whole_exons)
    yield from (format_row(transcript, kind.lower(), part, names) for kind, part in utr_rows(transcript))
    length = transcript.coding_length
    stop = length - 3 * transcript.has_stop
    scores = transcript.exon_scores or (None,) * len(transcript.exons)
    before = 0
    for exon, score, phase in zip(transcript.exons, scores, phases(transcript), strict=True):
        size = exon[1] - exon[0]
        first = before if transcript.strand == "+" else length - before - size
        before += size
        parts = ("start_codon", 0, 3 * transcript.has_start), ("CDS", 0, stop), ("stop_codon", stop, length)
        for kind, start, end in parts:
            low, high = max(start - first, 0), min(end - first, size)
            if low < high:
                shown = score if kind == "CDS" else None
                yield format_row(
                    transcript, kind, _part(exon, transcript.strand, low, high), names, shown, (phase - low) % 3
                )


def _part(exon: Interval, strand: str, start: int, end: int) -> Interval:
    """The exon's bases from `start` to `end`, counted from its 5' end."""
    return (exon[0] + start, exon[0] + end) if strand == "+" else (exon[1] - end, exon[1] - start)
