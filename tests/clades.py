"""Genomes that evolve along a tree from an annotated one, with known losses and a true alignment."""

import csv
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from phylocrf.dataset import Dataset
from phylocrf.formats.genes.read import read_genes
from phylocrf.genome.genes import Gene
from phylocrf.genome.genetic_code import STANDARD_CODE
from phylocrf.genome.overlaps import overlaps
from phylocrf.genome.region import GAP, N, Span

_LETTERS = np.frombuffer(b"ACGTN-", np.uint8)
_AMINO_ACIDS = np.frombuffer(STANDARD_CODE.amino_acids.encode(), np.uint8)
_BRANCH, _ACCEPTED, _LOSS = 0.015, 0.2, 0.01  # substitutions a site; of changed residues; of genes, on a branch
_BLOCK = 2000


@dataclass
class Clade:
    """All genomes keep the ancestor's columns, since nothing is inserted."""

    genes: list[Gene]
    """The ancestor's, each with one isoform."""
    folder: Path
    rows: dict[str, np.ndarray] = field(default_factory=dict)
    losses: dict[tuple[int, str], str] = field(default_factory=dict)
    """Whether it is absent or broken, by a gene's index and a genome."""

    @property
    def genomes(self) -> dict[str, Path]:
        return {name: self.folder / f"{name}.fa" for name in self.rows}

    @property
    def alignment(self) -> Path:
        return self.folder / "clade.maf"

    def true_genes(self, name: str) -> list[Gene]:
        """Each is named by its index."""
        places = np.append(0, np.cumsum(self.rows[name] != GAP))
        kept = ((at, gene.transcripts[0]) for at, gene in enumerate(self.genes) if (at, name) not in self.losses)
        return [
            Gene(str(at), (type(one)("chr", one.strand, tuple(map(tuple, places[np.array(one.exons)].tolist()))),))
            for at, one in kept
        ]


def simulate(genome: Path, genes: Path, length: int, count: int, folder: Path, seed: int = 0) -> Clade:
    """So many genomes on a balanced tree, from the start of the first sequence."""
    with Dataset.open(genome=genome) as dataset:
        sequence = next(iter(dataset.lengths))
        bases, chosen = dataset.bases(Span(sequence, 0, length)) % N, []
        for gene in dataset.read_genes(genes):
            isoform = max(gene.transcripts, key=lambda isoform: isoform.coding_length)
            fits = gene.sequence == sequence and gene.end < length and not dataset.defect(isoform, STANDARD_CODE)
            if fits and (not chosen or chosen[-1].end < gene.start):
                chosen.append(Gene(gene.name, (isoform,)))
    clade, draw = Clade(chosen, folder), np.random.default_rng(seed)

    def descend(row: np.ndarray, lost: dict[int, str], names: list[str]) -> None:
        for half in (names[: len(names) // 2], names[len(names) // 2 :]):
            child, losses = _evolved(row, chosen, lost, draw)
            if len(half) > 1:
                descend(child, losses, half)
            else:
                clade.rows[half[0]] = child
                clade.losses |= {(at, half[0]): state for at, state in losses.items()}

    descend(bases, {}, [f"s{number:02}" for number in range(count)])
    _write(clade)
    return clade


def _evolved(
    parent: np.ndarray, genes: list[Gene], lost: dict[int, str], draw: np.random.Generator
) -> tuple[np.ndarray, dict[int, str]]:
    """A living gene keeps its signals and most of its residues. A broken one has two stops and a frameshift."""
    row, lost = parent.copy(), dict(lost)
    changed = np.flatnonzero((draw.random(len(row)) < _BRANCH) & (row < N))
    row[changed] ^= draw.choice(np.array([1, 2, 2, 2, 3], np.uint8), len(changed))
    for at, gene in ((at, gene) for at, gene in enumerate(genes) if at not in lost):
        isoform, flip = gene.transcripts[0], 3 * (gene.strand == "-")
        codons = np.concatenate([np.arange(*exon) for exon in isoform.exons])[:: -1 if flip else 1].reshape(-1, 3)
        was, now = (_AMINO_ACIDS[(bases[codons] ^ flip) @ [16, 4, 1]] for bases in (parent, row))
        refused = (was != now) & ((draw.random(len(codons)) > _ACCEPTED) | (now == ord("*")))
        refused[[0, -1]] = True
        kept = [codons[refused].ravel(), *(np.arange(end - 6, end + 6) for one in isoform.introns for end in one)]
        kept = np.concatenate(kept)
        # Whole codons go back, so that no mixture of two is a stop.
        kept = np.concatenate([kept, codons[np.isin(codons, kept).any(axis=1)].ravel()])
        row[kept] = parent[kept]
        if draw.random() < _LOSS:
            lost[at] = "absent" if draw.random() < 0.5 else "broken"
            if lost[at] == "absent":
                row[gene.start : gene.end] = GAP
            else:
                *stops, shift = draw.choice(codons[1:-1], 3, replace=False)
                row[np.array(stops)], row[shift[0]] = np.array([3, 0, 0]) ^ flip, GAP
    return row, lost


def _write(clade: Clade) -> None:
    clade.folder.mkdir(parents=True, exist_ok=True)
    texts = {name: _LETTERS[row].tobytes() for name, row in clade.rows.items()}
    sequences = {name: text.replace(b"-", b"") for name, text in texts.items()}
    for name, path in clade.genomes.items():
        path.write_bytes(b">chr\n%b\n" % sequences[name])
    done = dict.fromkeys(texts, 0)
    with clade.alignment.open("wb") as stream:
        for start in range(0, max(map(len, texts.values())), _BLOCK):
            stream.write(b"\na\n")
            for name, text in texts.items():
                piece = text[start : start + _BLOCK]
                if size := len(piece) - piece.count(b"-"):
                    stream.write(
                        b"s %b.chr %d %d + %d %b\n" % (name.encode(), done[name], size, len(sequences[name]), piece)
                    )
                    done[name] += size


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open() as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def judge(clade: Clade, output: Path) -> dict[str, tuple[int, int]]:
    """How many are right, and of how many.

    A group is right if one row has a gene over the true one in each genome that keeps it, and no other gene's.
    A loss is right if that row's cell is empty and missing.tsv gives the true reason.
    """
    truths = {}
    for name in clade.rows:
        predicted, true = read_genes(output / name / "genes.gff3"), clade.true_genes(name)
        for gene, met in zip(predicted, overlaps(predicted, true), strict=True):
            truths[name, gene.name] = {int(true[index].name) for index in met}
    rows = defaultdict(list)
    for row in read_table(output / "orthologs.tsv"):
        held = {
            (at, name) for name in clade.rows for gene in row[name].split(", ") for at in truths.get((name, gene), ())
        }
        for at in {at for at, _ in held}:
            rows[at].append((len(held), row["Orthogroup"], held))
    states = {(row["Orthogroup"], row["genome"]): row["state"] for row in read_table(output / "missing.tsv")}
    keeping = [{(at, name) for name in clade.rows} - clade.losses.keys() for at in range(len(clade.genes))]
    right = [any(held == keeping[at] for *_, held in rows[at]) for at in range(len(keeping))]
    reported = [
        (at, name)
        for at in rows
        if rows[at]
        for name in clade.rows
        if states.get((max(rows[at])[1], name)) in ("absent", "broken")
    ]
    losses = [
        bool(rows[at]) and states.get((max(rows[at])[1], name)) == state
        for (at, name), state in clade.losses.items()
        if keeping[at]
    ]
    return {
        "groups": (sum(right), sum(map(bool, keeping))),
        "groups that were predicted at all": (sum(right), sum(map(bool, rows.values()))),
        "losses": (sum(losses), len(losses)),
        "reported losses": (sum(loss in clade.losses for loss in reported), len(reported)),
    }
