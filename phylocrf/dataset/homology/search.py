"""Searching proteins: DIAMOND finds exons, and the best few proteins of each locus are aligned across them."""

import logging
from array import array
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from phylocrf.dataset.genome import Genome
from phylocrf.dataset.homology.chains import Chain, band, best_chains
from phylocrf.dataset.homology.diamond import find_hits, require_diamond
from phylocrf.dataset.homology.spliced import Aligner
from phylocrf.formats.files import Source, temporary_space
from phylocrf.formats.proteins import name_and_description, read_proteins
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.homologs import Homolog, Origin
from phylocrf.genome.region import Span, reverse_complement
from phylocrf.parallel import in_order

log = logging.getLogger(__name__)

_LOWEST_SCORE = 70  # half bits


def search(track: str, sources: Iterable[Source], genome: Genome, code: GeneticCode, threads: int) -> list[Homolog]:
    require_diamond()
    homologs: list[Homolog] = []
    with temporary_space(), TemporaryDirectory() as folder, Path(folder, "proteins.faa").open("w+b") as copy:
        offsets = _copy_numbered(sources, copy)
        align = partial(_align, genome, Aligner.of(code))
        for sequence, strand, hits in find_hits(genome, code, Path(copy.name), threads) if offsets else ():
            tasks = [(chain, *_fetch(copy, offsets[chain[0].protein], track)) for chain in best_chains(hits)]
            homologs += filter(None, in_order(partial(align, sequence, strand), tasks, threads))
    found = len({homolog.origin for homolog in homologs})
    level = logging.INFO if found else logging.WARNING
    log.log(level, "%s: %d of %d proteins are among the best of some locus", track, found, len(offsets))
    return homologs


def _copy_numbered(sources: Iterable[Source], copy: IO[bytes]) -> array:
    """Write each protein on one line, with its number before its header. Returns where each begins."""
    offsets = array("q")
    for source in sources:
        empty = 0
        for header, residues in read_proteins(source):
            if residues:
                offsets.append(copy.tell())
                copy.write(b">%d %b\n%b\n" % (len(offsets) - 1, header, residues))
            empty += not residues
        if empty:
            log.warning("%s: left out %d records with no sequence", source.path, empty)
    copy.flush()
    return offsets


def _fetch(copy: IO[bytes], offset: int, track: str) -> tuple[Origin, bytes]:
    copy.seek(offset)
    name, description = name_and_description(copy.readline().partition(b" ")[2])
    return Origin(track, name, description=description), copy.readline().strip()


def _align(
    genome: Genome, aligner: Aligner, sequence: str, strand: str, task: tuple[Chain, Origin, bytes]
) -> Homolog | None:
    chain, origin, protein = task
    length = genome.lengths[sequence]
    first, low, high = band(chain, len(protein), length)
    offset, end = int(low.min()), min(int(high.max()) + 3, length)

    def on_plus(start: int, end: int) -> tuple[int, int]:
        return (start, end) if strand == "+" else (length - end, length - start)

    bases = genome.bases(Span(sequence, *on_plus(offset, end)))
    bases = bases if strand == "+" else reverse_complement(bases)
    score, parts, shifted = aligner.align(protein, bases, first, low - offset, high - offset)
    places = (on_plus(offset + part.start, offset + part.end) for part in parts)
    placed = tuple(part._replace(start=start, end=end) for part, (start, end) in zip(parts, places, strict=True))
    return Homolog(origin, sequence, strand, placed, score, shifted) if score >= _LOWEST_SCORE else None
