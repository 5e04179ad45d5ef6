"""Reads coding genes in the format that a file's content shows: GFF3, GTF, GFF2, BED12, GenBank or EMBL."""

import logging
from collections import Counter, defaultdict
from collections.abc import Container, Sequence

from phylocrf.formats.files import FilePath, Source
from phylocrf.formats.genes import bed, cds_rows, insdc
from phylocrf.formats.genes.titles import Title, joined
from phylocrf.genome.genes import Gene, Interval, Transcript
from phylocrf.genome.overlaps import exons_meet

log = logging.getLogger(__name__)


def read_genes(path: FilePath, sequences: Container[str] = (), *, utrs: bool = False) -> list[Gene]:
    """Every coding gene but pseudogenes, with one transcript for each distinct coding chain.

    A GenBank or EMBL record has several names, and takes the one that is among `sequences`. With `utrs`, the
    transcripts of GFF and BED12 keep their UTRs, and those that differ only there are distinct.
    """
    return parse_genes(Source(path), sequences, utrs)


def parse_genes(source: Source, sequences: Container[str] = (), utrs: bool = False) -> list[Gene]:
    left_out: Counter[str] = Counter()
    irregular: Counter[str] = Counter()
    if insdc.format_of(source):
        named = list(insdc.read_insdc(source, sequences, left_out, irregular))
    elif bed.first_rows(source):
        named = [("", Title(), transcript) for transcript in bed.read_bed(source, left_out, utrs)]
    else:
        named = list(cds_rows.read_gff(source, left_out, irregular, utrs))
    for reason, count in left_out.items():
        log.info("%s: left out %d transcripts %s", source.path, count, reason)
    if irregular:
        reasons = "; ".join(f"{count} {reason}" for reason, count in irregular.most_common(8))
        log.warning("%s: %d transcripts are irregular (%s)", source.path, irregular.total(), reasons)
    genes: dict[tuple[str, str, str], dict[tuple[Interval, ...], Transcript]] = defaultdict(dict)
    for name, _, transcript in named:
        if name:
            isoforms = genes[transcript.sequence, name, transcript.strand]
            isoforms.setdefault(transcript.exons + transcript.utrs, transcript)
    loci = [Gene(name, tuple(isoforms.values())) for (_, name, _), isoforms in genes.items()]
    loci += _by_overlap([transcript for name, _, transcript in named if not name])
    titles = {transcript: title for _, title, transcript in named}
    return [Gene(gene.name, gene.transcripts, *joined(map(titles.__getitem__, gene.transcripts))) for gene in loci]


def _by_overlap(transcripts: Sequence[Transcript]) -> list[Gene]:
    """Transcripts that share coding bases on one strand are one gene, which takes the name of the first."""
    loci: list[list[Transcript]] = []
    within_reach: list[list[Transcript]] = []
    distinct = {(one.sequence, one.strand, one.exons, one.utrs): one for one in reversed(transcripts)}
    for _, transcript in sorted(distinct.items()):
        within_reach = [locus for locus in within_reach if any(_reaches(one, transcript) for one in locus)]
        sharing = [locus for locus in within_reach if any(exons_meet(one.exons, transcript.exons) for one in locus)]
        if not sharing:
            sharing = [[]]
            loci += sharing
            within_reach += sharing
        for locus in sharing[1:]:
            sharing[0] += locus
            locus.clear()
        sharing[0].append(transcript)
    return [Gene(locus[0].name, tuple(locus)) for locus in loci if locus]


def _reaches(left: Transcript, right: Transcript) -> bool:
    return (left.sequence, left.strand) == (right.sequence, right.strand) and left.end > right.start
