"""`conserve` beside phastCons and `tree` beside phyloFit: `python -m benchmarks.conservation --data DIR`."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import measure, phylocrf, table
from phylocrf.dataset import Dataset
from phylocrf.dataset.species_tree import aligned_sample, dataset_species, fitted_tree
from phylocrf.formats.newick import read_tree
from phylocrf.genome.region import Span
from tests.alignments import read_bigwig, read_wiggle, splits, texts, write_fasta, write_maf, write_mod


def conserve_rows(dataset: Dataset, folder: Path) -> Iterator[list[object]]:
    """On the longest sequence and on its start, without the columns where the target has a gap."""
    tree, model = fitted_tree(dataset, aligned_sample(dataset), "GTR", rates=1)
    mod, name = write_mod(folder / "neutral.mod", model, tree), max(dataset.lengths, key=dataset.lengths.__getitem__)
    for length in (100_000, dataset.lengths[name]):
        region = dataset.region([Span(name, 0, length)])
        maf = write_maf(folder / "a.maf", texts([region.bases, *region.informants], dataset_species(dataset)))
        for fixed in (True, False):
            options = ["--alignment", maf, "--tree", mod, "--target", dataset.target, "--rho=0.3", "--threads=1"]
            options += ["--transitions", 0.02, 0.005] * fixed
            ours = phylocrf("conserve", *options, "--elements", folder / "o.bed", "-o", folder / "o.bw", repeats=3)
            options = ["-q", "--rho=0.3", "--most-conserved", folder / "p.bed", *["--transitions=0.02,0.005"] * fixed]
            theirs = measure("phastCons", *options, maf, mod, stdout=folder / "p.wig")
            gap = abs(read_bigwig(folder / "o.bw") - read_wiggle((folder / "p.wig").read_text(), length)).max()
            costs = [ours.cpu, ours.megabytes, theirs.cpu, theirs.megabytes, theirs.cpu / ours.cpu]
            yield [f"{length:,}", "given" if fixed else "fitted", *costs, f"{gap:.3f}" if fixed else ""]


def tree_row(dataset: Dataset, maf: Path, folder: Path) -> list[object]:
    """phyloFit gets our topology, and the columns that `tree` samples."""
    ours = phylocrf("tree", "--alignment", maf, "-o", folder / "ours.nwk")
    tree, sample = read_tree(folder / "ours.nwk"), aligned_sample(dataset)
    fasta = write_fasta(folder / "a.fa", texts([sample.bases, *sample.informants], dataset_species(dataset)))
    theirs = measure("phyloFit", "-q", "--subst-mod=HKY85", "--tree", tree.newick(), "-o", folder / "theirs", fasta)
    found, expected = (splits(each, dataset.target) for each in (tree, read_tree(folder / "theirs.mod")))
    return [ours.cpu, theirs.cpu, 100 * np.max([abs(found[leaves] / expected[leaves] - 1) for leaves in found])]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.conservation", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder that holds human/")
    maf = parser.parse_args().data / "human" / "test" / "alignment.maf.gz"
    with Dataset.open(alignment=maf, partial=True) as dataset, tempfile.TemporaryDirectory() as folder:
        header = [
            "Bases",
            "Transitions",
            "CPU s",
            "MB",
            "phastCons, CPU s",
            "MB",
            "Times as fast",
            "Largest difference",
        ]
        table("conserve", header, conserve_rows(dataset, Path(folder)))
        header = ["CPU s", "phyloFit, CPU s", "Largest difference in a branch, %"]
        table("tree", header, [tree_row(dataset, maf, Path(folder))])


if __name__ == "__main__":
    main()
