"""What a predicted gene takes from its homologs: their names, and a relative's symbol and product."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

from phylocrf.dataset.homology.track import HomologTrack
from phylocrf.genome.genes import Counterpart, Gene
from phylocrf.genome.homologs import PROTEINS, Origin

# A match is one to one if the gene holds this much of all that arrived of its counterpart. No second gene then can.
_MOST = 0.6


def with_homologs(gene: Gene, tracks: Iterable[HomologTrack]) -> Gene:
    scores: dict[Origin, float] = {}
    held: dict[Origin, float] = {}
    hits = []
    for track in tracks:
        matches = track.matches(gene.transcripts[0])
        if track.kind == PROTEINS:
            hits += [(homolog.score * bases / homolog.coding_length, homolog.origin) for homolog, bases in matches]
            continue
        for homolog, bases in matches:
            origin, share = homolog.origin, bases / homolog.coding_length
            scores[origin] = max(scores.get(origin, 0), share * homolog.score)
            held[origin] = max(held.get(origin, 0), share * homolog.share)
    origins = sorted(scores, key=lambda origin: (-scores[origin], origin))
    per_species = Counter(origin.source for origin in origins)
    single = [origin for origin in origins if per_species[origin.source] == 1 and held[origin] > _MOST]
    best = max(hits)[1] if hits else None
    return replace(
        gene,
        symbol=next((origin.symbol for origin in single if origin.symbol), ""),
        product=next((origin.description for origin in single if origin.description), ""),
        counterparts=tuple(Counterpart(origin.source, origin.name) for origin in origins),
        best_hit=best and Counterpart(best.source, best.name, best.description),
    )


def genes_supported(genes: Iterable[Gene], tracks: Collection[HomologTrack]) -> dict[str, int]:
    """How many genes match a homolog of each informant, and of each track of proteins."""
    counts = Counter({homolog.origin.source: 0 for track in tracks for homolog in track.homologs})
    for gene in genes:
        counts.update({homolog.origin.source for track in tracks for homolog, _ in track.matches(gene.transcripts[0])})
    return dict(sorted(counts.items()))
