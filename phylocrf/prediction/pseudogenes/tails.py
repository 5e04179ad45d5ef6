"""The marks that an inserted mRNA leaves around a gene: a poly-A tail, and a duplication of the target site."""

import re

REACH = 1200
"""Bases from the stop codon within which a tail is sought. Further on, most are those of neighbouring repeats."""

_TAIL = re.compile("A[AT]TAAA.{8,30}?A{8,}")  # the polyadenylation signal, and the tail at its usual distance
_MOST_WEAK = 0.68  # where more of the bases are A or T, as in Dictyostelium, most genes have such a run
_LEADER = 300  # bases before the start codon, for the 5' UTR
_SLACK = 25  # the duplication begins within so many bases of the tail, whose end has often mutated
_SHORTEST, _LONGEST = 12, 24  # shorter repeats are chance, and longer ones a tandem duplication
_FEWEST_TRIPLETS = 9  # with fewer kinds of triplet, a word is simple sequence


def tail_end(downstream: str) -> int | None:
    """Where the first poly-A tail ends, if there is one."""
    near = downstream[:REACH]
    found = _TAIL.search(near) if near.count("A") + near.count("T") <= _MOST_WEAK * len(near) else None
    return found.end() if found else None


def has_target_site_duplication(upstream: str, downstream: str) -> bool:
    """Whether the bases after a tail also stand before the gene."""
    if (end := tail_end(downstream)) is None:
        return False
    leader, starts = upstream[-_LEADER:], range(end - _SHORTEST // 2, min(end + _SLACK, len(downstream) - _LONGEST))
    shared = [start for start in starts if downstream[start : start + _SHORTEST] in leader]
    if any(downstream[start : start + _LONGEST] in leader for start in shared):
        return False
    triplets = ({downstream[at : at + 3] for at in range(start, start + _SHORTEST - 2)} for start in shared)
    return any(len(kinds) >= _FEWEST_TRIPLETS for kinds in triplets)
