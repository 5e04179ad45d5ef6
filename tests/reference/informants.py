"""What the features read off the informants' rows, one base at a time."""

import numpy as np

from phylocrf.genome.region import ABSENT, GAP, N


def pileup(bases, informants, votes, restored_within):
    """Rows of aligned, different, deleted, shifting and keeping."""
    counts = np.zeros((5, len(bases)), int)
    for row, vote in zip(informants, votes, strict=True):
        base, inserted = row & 7, row >> 3
        counts[:3] += vote * np.array([base != ABSENT, (base < N) & (base != bases), base == GAP])
        indels, at = [], 0  # (position, the bases gained, modulo 3)
        while at < len(row):
            first = at
            while base[at] == GAP and not inserted[at] and at + 1 < len(row) and base[at + 1] == GAP:
                at += 1
            lost = at - first + 1 if base[at] == GAP else 0
            if lost or inserted[at]:
                indels.append((first, (int(inserted[at]) - lost) % 3))
            at += 1
        open_shift = None
        for position, shift in indels:
            if shift and open_shift and position - open_shift[0] < restored_within and shift + open_shift[1] == 3:
                counts[3, open_shift[0]] -= vote
                counts[4, position] += vote
                open_shift = None
            else:
                counts[3 if shift else 4, position] += vote
                open_shift = (position, shift) if shift else open_shift
    return counts


def codon_changes(bases, informants, outwards):
    """(middle base, old codon, new codon) for each codon that an informant is the first to show."""

    def codon(row, at):
        a, b, c = (int(base) & 7 for base in row[at : at + 3])
        return 16 * a + 4 * b + c if max(a, b, c) < N else None

    changes = []
    for at in range(len(bases) - 2):
        seen = [codon(bases, at)]
        for informant, nearest in outwards if seen[0] is not None else ():
            new, old = codon(informants[informant], at), codon(informants[nearest] if nearest >= 0 else bases, at)
            if new is not None and new not in seen:
                seen.append(new)
                changes.append((at + 1, seen[0] if old is None else old, new))
    return changes
