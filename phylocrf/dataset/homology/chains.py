"""From the hits of single exons to a few chains for each locus, each of them one protein's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import log2

import numpy as np

from phylocrf.dataset.homology.diamond import Hit

Chain = tuple[Hit, ...]

_LONGEST_INTRON = 200_000
_MOST_CELLS = 10_000_000  # of the spliced alignment between two hits
_LOOK_BACK = 50  # hits, which keeps the time linear in a tandem array
# A locus keeps so many chains, of those with this share of the best one's score.
_RIVALS, _WORTHY = 3, 0.6
# A hit runs on past its exon by chance, so this many residues at either end are aligned anew.
_LOOSE = 20
_SLACK = 24  # bases by which an alignment may leave a hit's diagonals
# Beyond the outer hits, so many residues are sought within at least and at most so many bases.
_BEYOND, _NEAREST, _FURTHEST = 160, 1000, 20_000


def best_chains(hits: Iterable[Hit]) -> Iterator[Chain]:
    """Of the hits on one strand. Chains are rivals if they hit the same open reading frames."""
    by_protein = defaultdict(list)
    for hit in sorted(hits):
        by_protein[hit.protein].append(hit)
    rivals: dict[int, list[float]] = defaultdict(list)
    for score, chain in sorted((found for some in by_protein.values() for found in _chains(some)), reverse=True):
        scores = ((hit, rivals[hit.frame]) for hit in chain)
        free = sum(hit.bits for hit, held in scores if not held or (len(held) < _RIVALS and score > _WORTHY * held[0]))
        if 2 * free > sum(hit.bits for hit in chain):
            for hit in chain:
                rivals[hit.frame].append(score)
            yield chain


def _chains(hits: Sequence[Hit]) -> Iterator[tuple[float, Chain]]:
    """Colinear chains that share no hit, with their scores."""
    scores, before = [hit.bits for hit in hits], [-1] * len(hits)
    for index, hit in enumerate(hits):
        for earlier in range(max(index - _LOOK_BACK, 0), index):
            if (score := scores[earlier] + _gain(hits[earlier], hit)) > scores[index]:
                scores[index], before[index] = score, earlier
    used = {-1}
    for last in sorted(range(len(hits)), key=lambda index: -scores[index]):
        chain, index = [], last
        while index not in used:
            used.add(index)
            chain.append(hits[index])
            index = before[index]
        if chain:
            yield scores[last] - (scores[index] if index >= 0 else 0), tuple(chain[::-1])


def _gain(left: Hit, right: Hit) -> float:
    """What `right` adds after `left`: its bits for residues that are new, less the cost of the gap."""
    bases, residues = right.start - left.end, right.first - left.last
    colinear = left.first < right.first and left.last < right.last and left.end < right.end
    if not colinear or min(residues, bases / 3) < -2 * _LOOSE or bases > _LONGEST_INTRON:
        return -np.inf
    if bases * (residues + 2 * _LOOSE) > _MOST_CELLS:
        return -np.inf
    return right.bits * (1 + min(residues, 0) / (right.last - right.first)) - 2 * log2(1 + max(bases, 0) / 100)


def band(chain: Chain, residues: int, length: int) -> tuple[int, np.ndarray, np.ndarray]:
    """Where a spliced alignment may run, on a strand of this length.

    Returns its first residue, and for that and each further one the least and the greatest number of bases before it.
    """
    first, last = max(chain[0].first - _BEYOND, 0), min(chain[-1].last + _BEYOND, residues)
    gaps = (right.start - left.end for left, right in pairwise(chain))
    reach = min(max(2 * max(gaps, default=0), _NEAREST), _FURTHEST)
    low = np.full(last + 1 - first, chain[0].start - 3 * (chain[0].first - first) - reach)
    high = np.full(last + 1 - first, chain[-1].end + 3 * (last - chain[-1].last) + reach)
    for hit in chain:
        loose = min(_LOOSE, (hit.last - hit.first) // 2)
        held = np.arange(hit.first + loose, hit.last - loose + 1)
        diagonals = hit.start - 3 * hit.first, hit.end - 3 * hit.last
        low[held - first] = 3 * held + min(diagonals) - _SLACK
        high[held - first] = 3 * held + max(diagonals) + _SLACK
    low, high = np.maximum.accumulate(low), np.minimum.accumulate(high[::-1])[::-1]
    return first, np.minimum(low, high).clip(0, length), np.maximum(low, high).clip(0, length)
