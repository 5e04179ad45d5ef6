"""The best local alignment of a protein to one strand, with introns and frameshifts. Scores are in half bits."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.formats.proteins import RESIDUES
from phylocrf.genome.genetic_code import GeneticCode, read_codons
from phylocrf.genome.homologs import Part
from phylocrf.genome.region import A, C, G, Hint, N, T
from phylocrf.genome.rules import START_CODON

GAP_OPEN, GAP_EXTEND = 11, 1  # as BLAST has them for BLOSUM62
FRAMESHIFT = INNER_STOP = 25
INTRON, SHORTEST_INTRON = 13, 20
END_BONUS = 8
"""For a first residue on a start codon, and for a last one before a stop codon. It pays for a short outer exon."""
NEVER = 1 << 28

_BEGIN, _MATCH, _EXTRA_CODONS, _EXTRA_RESIDUES, _SHIFT, _SPLICE = range(6)
"""The moves. An intron after k bases of a codon is _SPLICE + k."""


@dataclass(frozen=True)
class Aligner:
    code: GeneticCode
    scores: np.ndarray
    """int32 (letters, codons)"""

    @classmethod
    def of(cls, code: GeneticCode) -> Self:
        from Bio.Align import substitution_matrices

        blosum = substitution_matrices.load("BLOSUM62")
        scores = np.zeros((128, len(code.letters)), np.int32)
        scores[list(RESIDUES)] = [[blosum[chr(one), chr(other)] for other in code.letters] for one in RESIDUES]
        scores[:, code.is_stop] = -INNER_STOP
        return cls(code, scores)

    def align(
        self, protein: bytes, bases: np.ndarray, first: int, low: np.ndarray, high: np.ndarray
    ) -> tuple[int, list[Part], bool]:
        """The score, the parts, and whether there is a frameshift. The last three arguments are a `band`."""
        codons = read_codons(np.append(bases, np.uint8(N)))
        last = first + len(low) - 1
        residues = np.frombuffer(protein, np.uint8)[first:last].copy()
        opening = END_BONUS * ((codons == START_CODON) & (first == 0) & protein.startswith(b"M"))
        closing = END_BONUS * (self.code.is_stop[codons] & (last == len(protein)))
        score, steps = _align(residues, codons, self.scores, *splice_costs(bases), opening, closing, low, high)
        if not len(steps):
            return 0, [], False
        moves, rows, starts, ends = steps.T
        same = np.append(0, np.cumsum((moves == _MATCH) & (self.code.letters[codons[starts]] == residues[rows - 1])))
        parts, start, phase, since = [], int(starts[0]), 0, 0
        opens = Hint.START if first + rows[0] == 1 and protein.startswith(b"M") else None
        for step in [*np.flatnonzero(moves >= _SHIFT).tolist(), len(steps)]:
            if step == len(steps):
                end, split, closes = int(ends[-1]), 0, Hint.STOP if first + rows[-1] == len(protein) else None
            else:
                split = max(int(moves[step]) - _SPLICE, 0)
                end, closes = int(starts[step]) + split, None if moves[step] == _SHIFT else Hint.DONOR
            if end > start:
                parts.append(Part(start, end, phase, (same[step] - same[since]) / max(step - since, 1), opens, closes))
            if step < len(steps):
                phase, since = -split % 3, step + 1
                start, opens = int(ends[step]) - phase, None if closes is None else Hint.ACCEPTOR
        return score, parts, bool((moves == _SHIFT).any())


def splice_costs(bases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of an intron that begins, and of one that ends, after so many bases. The consensus is G|GTRNG and YYNCAG|."""
    padded = np.pad(bases, 7, constant_values=N)
    at = {offset: padded[7 + offset :][: len(bases) + 1] for offset in range(-6, 5)}
    purine = {offset: (at[offset] == A) | (at[offset] == G) for offset in (-6, -5, 2)}
    donor = INTRON + 6 * (at[1] == C) + 2 * (at[-1] != G) + 4 * ~purine[2] + 2 * (at[4] != G)
    acceptor = np.array([3, 0, 7, 1, 7])[at[-3]] + purine[-5] + purine[-6]
    return (
        np.where((at[0] == G) & ((at[1] == T) | (at[1] == C)), donor, NEVER),
        np.where((at[-2] == A) & (at[-1] == G), acceptor, NEVER),
    )


@kernel
def _align(
    residues: np.ndarray,
    codons: np.ndarray,
    scores: np.ndarray,
    donors: np.ndarray,
    acceptors: np.ndarray,
    opening: np.ndarray,
    closing: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> tuple[int, np.ndarray]:
    """The best score, and its steps (steps, 4): the move, the residues after it, and the bases before and after it.

    H[i, j], for low[i] <= j <= high[i], is the best score that ends after i residues and j bases. It is the greatest of
        0, or opening[j] where i is 0
        H[i-1, j-3] + scores[residue i, the codon at j-3]
        H[i, j-3k] or H[i-k, j], less GAP_OPEN + k GAP_EXTEND
        H[i, j-1] or H[i, j-2], less FRAMESHIFT
        H[i, d] - donors[d] - acceptors[j]
        H[i-1, d-k] - donors[d] - acceptors[j-3+k], for a codon that is split after k bases and scores 0
    The last row gains closing[j]. All arrays over bases have one element more than there are bases.
    """
    pad = SHORTEST_INTRON + 3
    offsets = np.append(0, np.cumsum(high + 1 - low))
    moves, origins = np.empty(offsets[-1], np.uint8), np.empty(offsets[-1], np.int32)
    above, here = np.full(len(codons) + pad, -NEVER), np.full(len(codons) + pad, -NEVER)
    skipped, skipped_from = np.full(len(codons), -NEVER), np.zeros(len(codons), np.int64)
    running, running_from = np.empty(6, np.int64), np.zeros(6, np.int64)  # three phases of intron, three lanes of gap
    best, best_row, best_column = 0, 0, low[0]
    for row in range(len(low)):
        above, here = here, above
        if row > 1:
            here[low[row - 2] + pad : high[row - 2] + pad + 1] = -NEVER
        running[:] = -NEVER
        matches, lane = scores[residues[row - 1]], 3
        for column in range(low[row], high[row] + 1):
            at = column + pad
            score, move, origin = opening[column] if row == 0 else 0, _BEGIN, 0
            if column >= 3 and above[at - 3] + matches[codons[column - 3]] > score:
                score, move, origin = above[at - 3] + matches[codons[column - 3]], _MATCH, column - 3
            if above[at] - GAP_OPEN >= skipped[column] or above[at] == -NEVER:
                skipped[column], skipped_from[column] = above[at] - GAP_OPEN, row - 1
            skipped[column] -= GAP_EXTEND
            if skipped[column] > score:
                score, move, origin = skipped[column], _EXTRA_RESIDUES, skipped_from[column]
            lane = 3 if lane == 5 else lane + 1
            if here[at - 3] - GAP_OPEN >= running[lane]:
                running[lane], running_from[lane] = here[at - 3] - GAP_OPEN, column - 3
            running[lane] -= GAP_EXTEND
            if running[lane] > score:
                score, move, origin = running[lane], _EXTRA_CODONS, running_from[lane]
            for shift in range(1, 3):
                if here[at - shift] - FRAMESHIFT > score:
                    score, move, origin = here[at - shift] - FRAMESHIFT, _SHIFT, column - shift
            for split in range(3):
                acceptor = column - (3 - split) % 3
                donor = acceptor - SHORTEST_INTRON
                if donor >= 0:
                    left = (above[donor - split + pad] if split else here[donor + pad]) - donors[donor]
                    if left >= running[split]:
                        running[split], running_from[split] = left, donor - split
                    if running[split] - acceptors[acceptor] > score:
                        score, move, origin = running[split] - acceptors[acceptor], _SPLICE + split, running_from[split]
            here[at] = score
            moves[offsets[row] + column - low[row]], origins[offsets[row] + column - low[row]] = move, origin
            if row == len(low) - 1:
                score += closing[column]
            if score > best and move == _MATCH:
                best, best_row, best_column = score, row, column
    return best, _traced(moves, origins, offsets, low, best_row, best_column)


@kernel
def _traced(
    moves: np.ndarray, origins: np.ndarray, offsets: np.ndarray, low: np.ndarray, row: int, column: int
) -> np.ndarray:
    """The steps that lead to a cell. Each cell holds its move, and the row or column that this came from."""
    steps, count = np.empty((row + column, 4), np.int64), 0
    cell = offsets[row] + column - low[row]
    while moves[cell] != _BEGIN:
        move, origin = np.int64(moves[cell]), np.int64(origins[cell])
        steps[count] = move, row, column if move == _EXTRA_RESIDUES else origin, column
        if move == _EXTRA_RESIDUES:
            row = int(origin)
        elif move == _MATCH or move > _SPLICE:
            row -= 1
        count, column = count + 1, steps[count, 2]
        cell = offsets[row] + column - low[row]
    return steps[:count][::-1]
