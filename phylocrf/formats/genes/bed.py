"""Genes as BED12."""

from phylocrf.formats.genes.gff3 import escape, named_transcripts
from phylocrf.genome.genes import Gene


def format_gene(gene: Gene) -> str:
    """A row for each transcript. The score is its probability times 1000."""
    rows = []
    for name, transcript in named_transcripts(gene):
        span = transcript.start, transcript.end
        sizes = "".join(f"{end - start}," for start, end in transcript.exons)
        starts = "".join(f"{start - transcript.start}," for start, _ in transcript.exons)
        score = round(1000 * (transcript.score or 0))
        head = transcript.sequence, *span, escape(name), score, transcript.strand
        rows.append("\t".join(map(str, (*head, *span, 0, len(transcript.exons), sizes, starts))) + "\n")
    return "".join(rows)
