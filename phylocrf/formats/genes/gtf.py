"""GTF 2.2 output: the stop codon has rows of its own and lies outside the CDS."""

from collections.abc import Iterator

from phylocrf.formats.genes.gff3 import escape, format_row, homology, named_transcripts, phases
from phylocrf.genome.genes import Gene, Interval, Transcript


def format_gene(gene: Gene) -> str:
    name = f'gene_id "{escape(gene.name)}";'
    told = "".join(f' {key.replace("Name", "gene_name")} "{value}";' for key, value in homology(gene).items())
    rows = [format_row(gene.transcripts[0], "gene", (gene.start, gene.end), name + told)]
    for label, transcript in named_transcripts(gene):
        partial = ' partial "true";' if transcript.partial else ""
        rows += _transcript_rows(transcript, f'{name} transcript_id "{escape(label)}";{partial}')
    return "".join(rows)


def _transcript_rows(transcript: Transcript, names: str) -> Iterator[str]:
    support = ""
    if transcript.supported_introns is not None:
        support = f' introns "{len(transcript.introns)}"; supported_introns "{transcript.supported_introns}";'
    yield format_row(transcript, "transcript", (transcript.start, transcript.end), names + support, transcript.score)
    length = transcript.coding_length
    stop = length - 3 * transcript.has_stop
    scores = transcript.exon_scores or (None,) * len(transcript.exons)
    before = 0
    for exon, score, phase in zip(transcript.exons, scores, phases(transcript), strict=True):
        size = exon[1] - exon[0]
        first = before if transcript.strand == "+" else length - before - size
        before += size
        yield format_row(transcript, "exon", exon, names)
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
