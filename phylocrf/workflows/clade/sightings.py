"""What one genome shows of another's genes: the genes that match them, or what became of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from phylocrf.dataset import Dataset
from phylocrf.dataset.homology.projection import within_locus
from phylocrf.dataset.homology.track import HomologTrack, surviving
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.homologs import INFORMANT_GENES, Homolog
from phylocrf.genome.region import Span
from phylocrf.grammar.candidates import gaps

INTACT, BROKEN, ABSENT, NOT_ALIGNED = STATES = ("intact", "broken", "absent", "not aligned")
"""From the most that a genome can show of a gene to the least."""
_HALF, _NEARLY_ALL = 0.5, 0.9  # of a gene's coding bases, that arrive
_NEIGHBOURS = 3  # genes on either side, among which one must show where a missing gene would lie


class Match(NamedTuple):
    gene: int
    """The target's gene, by its index."""
    shared: int
    """Bases in one reading frame."""
    identity: float
    agrees: bool
    """Whether the two have the same start, splice sites and stop, in any of their isoforms."""
    skips: bool = False
    """Whether an intron of the target's gene lies where the informant's has an exon, perhaps to avoid a stop."""


class Sighting(NamedTuple):
    state: str
    place: Span | None
    """Of the homolog, or of the stretch between the neighbours of a gene that is absent."""
    matches: list[Match]


def longest(gene: Gene) -> Transcript:
    return max(gene.transcripts, key=lambda isoform: isoform.coding_length)


def sightings(
    dataset: Dataset, genes: Sequence[Gene], species: str, theirs: Sequence[Gene], code: GeneticCode
) -> list[Sighting]:
    """One for each of an informant's genes, which are in their genome's order."""
    numbered = [Gene(str(number), gene.transcripts) for number, gene in enumerate(theirs)]
    carried = dataset.carried(species, numbered)
    track = HomologTrack(INFORMANT_GENES, carried, dataset.genome, code)
    homologs, matches = defaultdict(list), defaultdict(list)
    for homolog in track.homologs:
        # A lost gene may align to its paralog's place, where the paralog fits better.
        if all(rival.origin == homolog.origin for rival in track.rivals(homolog)):
            homologs[int(homolog.origin.name)].append(homolog)
    for index, gene in enumerate(genes):
        for number, match in _matches(track, index, gene):
            matches[number].append(match)
    best = {number: max(found, key=lambda homolog: homolog.score) for number, found in homologs.items()}
    result = []
    for number, gene in enumerate(theirs):
        state, place = _state(dataset, gene, homologs[number], code)
        if state == NOT_ALIGNED and (between := _between_neighbours(dataset, theirs, number, best)):
            state, place = (BROKEN, place) if place else (ABSENT, between)
        result.append(Sighting(state, place, matches[number]))
    return result


def _matches(track: HomologTrack, index: int, gene: Gene) -> Iterator[tuple[int, Match]]:
    found = defaultdict(list)
    for isoform in gene.transcripts:
        for homolog, shared in track.matches(isoform):
            same = isoform.exons == tuple(sorted(part[:2] for part in homolog.parts))
            agrees = same and all(None not in (part.opens, part.closes) for part in homolog.parts)
            identity = homolog.score / homolog.coding_length
            found[int(homolog.origin.name)].append(Match(index, shared, identity, agrees, _skips(isoform, homolog)))
    for number, each in found.items():
        yield number, max(each)._replace(agrees=any(match.agrees for match in each))


def _skips(transcript: Transcript, homolog: Homolog) -> bool:
    def is_coding(position: int) -> bool:
        return any(part.start <= position < part.end for part in homolog.parts)

    return any(is_coding(start) and is_coding(end - 1) for start, end in transcript.introns)


def _state(dataset: Dataset, gene: Gene, homologs: Sequence[Homolog], code: GeneticCode) -> tuple[str, Span | None]:
    """By the isoform that has fared best. With a place, NOT_ALIGNED means that a part of the gene is."""
    length = min(isoform.coding_length for isoform in gene.transcripts)
    judged = []
    for homolog in homologs:
        if homolog.coding_length < _HALF * length:
            continue
        _, whole, intact = surviving(homolog, dataset.genome, code.is_stop)
        is_partial = longest(gene).partial and intact
        is_seen = not is_partial and (not intact or homolog.coding_length >= _NEARLY_ALL * length)
        state = INTACT if whole or is_partial else BROKEN if is_seen else NOT_ALIGNED
        end = min(homolog.end, dataset.lengths[homolog.sequence])
        place = Span(homolog.sequence, max(homolog.start, 0), end)
        judged.append((NOT_ALIGNED if state == BROKEN and _has_gap(dataset, place) else state, place))
    return min(judged, key=lambda pair: STATES.index(pair[0]), default=(NOT_ALIGNED, None))


def _between_neighbours(dataset: Dataset, genes: Sequence[Gene], number: int, best: dict[int, Homolog]) -> Span | None:
    """The stretch between the homologs of a gene's neighbours, if they are still side by side with no gap between."""
    sides = (range(number + step, number + step * (_NEIGHBOURS + 1), step) for step in (-1, 1))
    flanks = [[at for at in side if at in best and genes[at].sequence == genes[number].sequence] for side in sides]
    if not all(flanks):
        return None
    (left, first), (right, second) = ((genes[side[0]], best[side[0]]) for side in flanks)
    if first.sequence != second.sequence or (left.strand == right.strand) != (first.strand == second.strand):
        return None
    start, end = sorted((max(first.start, second.start), min(first.end, second.end)))
    span = Span(first.sequence, start, end)
    return span if within_locus(max(right.start - left.end, 0), end - start) and not _has_gap(dataset, span) else None


def _has_gap(dataset: Dataset, span: Span) -> bool:
    return len(gaps(dataset.bases(span))) > 0
