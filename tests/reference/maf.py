"""Projecting an alignment on its target, one column at a time."""

from phylocrf.genome.region import ABSENT, GAP, INSERTION_SHIFT, N


def code(letter):
    return GAP if letter == "-" else "ACGT".find(letter.upper()) if letter.upper() in "ACGT" else N


def project(blocks, length):
    """One informant's bytes, from (start, target's text, informant's text) blocks that do not overlap."""
    bases, inserted = [ABSENT] * length, [0] * length
    for position, target, informant in blocks:
        for ours, theirs in zip(target, informant, strict=True):
            if ours != "-":
                bases[position] = code(theirs)
                position += 1
            elif theirs != "-" and position:
                inserted[position - 1] += 1
    return [
        base | ((count - 1) % 3 + 1) << INSERTION_SHIFT if count and base != ABSENT else base
        for base, count in zip(bases, inserted, strict=True)
    ]
