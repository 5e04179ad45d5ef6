"""The best spliced alignment of a protein, by trying every gap and every intron from every cell."""

from phylocrf.dataset.homology.spliced import FRAMESHIFT, GAP_EXTEND, GAP_OPEN, SHORTEST_INTRON


def best_score(protein, codons, scores, donors, acceptors, opening, closing, low, high):
    cells, best = {}, 0

    def held(row, column):
        return cells.get((row, column), -(10**9))

    for row in range(len(protein) + 1):
        for column in range(low[row], high[row] + 1):
            matched = held(row - 1, column - 3) + scores[protein[row - 1], codons[max(column - 3, 0)]]
            ways = [opening[column] if row == 0 else 0, matched]
            ways += [held(row, column - 3 * k) - GAP_OPEN - k * GAP_EXTEND for k in range(1, column // 3 + 1)]
            ways += [held(row - k, column) - GAP_OPEN - k * GAP_EXTEND for k in range(1, row + 1)]
            ways += [held(row, column - k) - FRAMESHIFT for k in (1, 2)]
            for split, end in enumerate((column, column - 2, column - 1)):
                for start in range(end - SHORTEST_INTRON + 1):
                    ways.append(held(row - bool(split), start - split) - donors[start] - acceptors[end])
            cells[row, column] = max(ways)
            if cells[row, column] == matched > 0:
                best = max(best, matched + (closing[column] if row == len(protein) else 0))
    return best
