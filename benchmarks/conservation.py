"""`conserve` beside phastCons and `tree` beside phyloFit: `python -m benchmarks.conservation --data DIR`."""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from xopen import xopen

from benchmarks.measure import measure, phylocrf, table
from phylocrf.dataset import Dataset
from phylocrf.dataset.species_tree import aligned_sample, dataset_species, fitted_tree
from phylocrf.formats.newick import read_tree
from phylocrf.genome.region import Span
from tests.alignments import read_bigwig, read_wiggle, splits, texts, write_fasta, write_maf, write_mod

REPEATS = 3


def split_by_sequence(maf: Path, folder: Path) -> list[Path]:
    """The same blocks, uncompressed, in one file for each sequence of the target: phastCons takes no more than one."""
    blocks = defaultdict(list)
    with xopen(maf, "rt", threads=0) as stream:
        for block in stream.read().split("\na")[1:]:
            blocks[block.partition("\ns ")[2].split(maxsplit=1)[0]].append(block)
    paths = [folder / f"{name}.maf" for name in blocks]
    for path, some in zip(paths, blocks.values(), strict=True):
        path.write_text("\na".join(["##maf version=1\n", *some]))
    return paths


def projected(dataset: Dataset, span: Span, folder: Path) -> Path:
    """One block without the columns where the target has a gap, so that both programs score the same columns."""
    region = dataset.region([span])
    rows = texts([region.bases, *region.informants], dataset_species(dataset))
    return write_maf(folder / f"{span.sequence}-{span.end}.maf", rows, span.sequence)


def costs(mafs: list[Path], mod: Path, target: str, transitions: Sequence[float] = ()) -> list[float]:
    """One run of ours against a run of phastCons for each file, in turns. The median of each side's CPU time."""
    ours = ["conserve", *(f"--alignment={maf}" for maf in mafs), "--tree", mod, "--target", target, "--threads=1"]
    ours += ["--rho=0.3", "--elements", mod.with_suffix(".bed"), "-o", mod.with_suffix(".bw")]
    theirs = ["phastCons", "-q", "--rho=0.3", "--most-conserved", mod.with_suffix(".bed")]
    if transitions:
        ours += ["--transitions", *transitions]
        theirs += ["--transitions", ",".join(map(str, transitions))]
    rounds = []
    for _ in range(REPEATS):
        cost = phylocrf(*ours)
        peers = [measure(*theirs, maf, mod, stdout=maf.with_suffix(".wig")) for maf in mafs]
        rounds.append([cost.cpu, cost.megabytes, sum(p.cpu for p in peers), max(p.megabytes for p in peers)])
    cpu, megabytes, peer_cpu, peer_megabytes = np.median(rounds, axis=0)
    return [cpu, megabytes, peer_cpu, peer_megabytes, peer_cpu / cpu]


def largest_difference(bigwig: Path, mafs: Mapping[str, Path]) -> str:
    differences = []
    for sequence, maf in mafs.items():
        ours = read_bigwig(bigwig, sequence)
        differences.append(abs(ours - read_wiggle(maf.with_suffix(".wig").read_text(), len(ours))).max())
    return f"{max(differences):.3f}"


def conserve_rows(maf: Path, folder: Path) -> Iterator[list[object]]:
    with Dataset.open(alignment=maf, partial=True) as dataset:
        tree, model = fitted_tree(dataset, aligned_sample(dataset), "GTR", rates=1)
        whole = {name: projected(dataset, Span(name, 0, length), folder) for name, length in dataset.lengths.items()}
        longest = max(dataset.lengths, key=dataset.lengths.__getitem__)
        start = projected(dataset, Span(longest, 0, 100_000), folder)
    mod, given = write_mod(folder / "neutral.mod", model, tree), (0.02, 0.005)
    size = f"{dataset.genome.size:,}"
    yield [size, "all", "given", *costs(split_by_sequence(maf, folder), mod, dataset.target, given), ""]
    for bases, mafs in (size, whole), ("100,000", {longest: start}):
        spent = costs(list(mafs.values()), mod, dataset.target, given)
        yield [bases, "the target's", "given", *spent, largest_difference(mod.with_suffix(".bw"), mafs)]
    yield [f"{dataset.lengths[longest]:,}", "the target's", "fitted", *costs([whole[longest]], mod, dataset.target), ""]


def tree_row(maf: Path, folder: Path) -> list[object]:
    """phyloFit gets our topology, and the columns that `tree` samples."""
    ours = phylocrf("tree", "--alignment", maf, "-o", folder / "ours.nwk")
    tree = read_tree(folder / "ours.nwk")
    with Dataset.open(alignment=maf, partial=True) as dataset:
        sample = aligned_sample(dataset)
    fasta = write_fasta(folder / "a.fa", texts([sample.bases, *sample.informants], dataset_species(dataset)))
    theirs = measure("phyloFit", "-q", "--subst-mod=HKY85", "--tree", tree.newick(), "-o", folder / "theirs", fasta)
    found, expected = (splits(each, dataset.target) for each in (tree, read_tree(folder / "theirs.mod")))
    return [ours.cpu, theirs.cpu, 100 * np.max([abs(found[leaves] / expected[leaves] - 1) for leaves in found])]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.conservation", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder that holds human/")
    human = parser.parse_args().data / "human"
    with tempfile.TemporaryDirectory() as folder:
        header = ["Bases", "Columns", "Transitions", "CPU s", "MB", "phastCons, CPU s", "MB", "Times as fast"]
        rows = conserve_rows(human / "train" / "alignment.maf.gz", Path(folder))
        table("conserve", [*header, "Largest difference"], rows)
        header = ["CPU s", "phyloFit, CPU s", "Largest difference in a branch, %"]
        table("tree", header, [tree_row(human / "test" / "alignment.maf.gz", Path(folder))])


if __name__ == "__main__":
    main()
