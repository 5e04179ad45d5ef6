"""A species tree from an alignment alone: its topology, then branch lengths by maximum likelihood."""

from collections.abc import Sequence

from phylocrf.dataset import Dataset, Paths
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath
from phylocrf.genome.region import ABSENT, Region, Span
from phylocrf.genome.windows import evenly_spread
from phylocrf.phylogeny.columns import distinct_columns
from phylocrf.phylogeny.fitting import FAMILIES, fit_tree
from phylocrf.phylogeny.informants import InformantTree
from phylocrf.phylogeny.substitution import SubstitutionModel
from phylocrf.phylogeny.topology import infer_topology
from phylocrf.phylogeny.tree import Tree

# Bases times species in a sample of the alignment, and the length of its stretches: several conserved elements long.
_SAMPLE_CELLS, _STRETCH = 24_000_000, 10_000
_MODEL_SAMPLE_CELLS = 4_000_000  # a gene model needs the lengths only to within a few percent


def build_tree(
    alignment: Paths,
    *,
    genome: FilePath | None = None,
    target: str | None = None,
    family: str = "HKY85",
    rates: int = 1,
) -> Tree:
    """Fit a species tree to an alignment.

    Parameters
    ----------
    alignment : path or list of paths
        The target aligned to its informants, as MAF. A pairwise file may be "INFORMANT=FILE".
    genome : path, optional
        The target genome, as FASTA.
    target : str, optional
        The target's species name in the alignment and the tree.
    family : {"JC69", "K80", "HKY85", "GTR"}, optional
        The substitution model.
    rates : int, optional
        The number of rate categories, from 1 to 10.

    Returns
    -------
    Tree
        Lengths are in substitutions per site. It is rooted at the target, which is arbitrary.

    Raises
    ------
    InputError
        If an input is faulty, or the alignment has no informant.
    """
    if family not in FAMILIES or not 1 <= rates <= 10:
        raise InputError(f"expected one of {', '.join(FAMILIES)} as the model, with 1 to 10 rates")
    with Dataset.open(genome=genome, alignment=alignment, target=target, partial=True) as dataset:
        return fitted_tree(dataset, aligned_sample(dataset), family, rates)[0]


def fitted_tree(dataset: Dataset, sample: Region, family: str, rates: int) -> tuple[Tree, SubstitutionModel]:
    """Lengths for the dataset's tree or, if it has none, for one inferred from the sample."""
    species, columns = dataset_species(dataset), distinct_columns(sample.bases, sample.informants)
    tree = dataset.tree or infer_topology(species, columns.patterns, columns.counts)
    return fit_tree(tree, species, columns.patterns, columns.counts, family, rates, cells=_SAMPLE_CELLS // 20)


def fitted_relatives(dataset: Dataset, informants: Sequence[str], family: str, rates: int) -> InformantTree:
    """These informants on the whole dataset's tree, in the units that a gene model's rates refer to."""
    sample = aligned_sample(dataset, _MODEL_SAMPLE_CELLS // len(dataset_species(dataset)))
    tree, _ = fitted_tree(dataset, sample, family, rates)
    return InformantTree(tree, (dataset_species(dataset)[0], *informants))


def dataset_species(dataset: Dataset) -> tuple[str, ...]:
    if not dataset.target or not dataset.informants:
        raise InputError("this needs an alignment of the target with at least one other species")
    return dataset.target, *dataset.informants


def aligned_sample(dataset: Dataset, bases: int | None = None) -> Region:
    """Stretches that have an informant, spread evenly over the genome: all of them, or about so many bases."""
    limit = bases or _SAMPLE_CELLS // len(dataset_species(dataset))
    stretches = [
        Span(sequence, start, min(start + _STRETCH, length))
        for sequence, length in dataset.lengths.items()
        for start in range(0, length, _STRETCH)
    ]
    chosen, size = [], 0
    for number in evenly_spread(len(stretches)):
        if size >= limit:
            break
        if (dataset.region([stretches[number]]).informants != ABSENT).any():
            chosen.append(number)
            size += stretches[number].end - stretches[number].start
    return dataset.region([stretches[number] for number in sorted(chosen)])
