"""The last step: the genomes' genes side by side, as tables and a report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from phylocrf.dataset import Dataset
from phylocrf.formats.files import atomic_text
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.newick import read_tree
from phylocrf.genome.genes import Gene
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.predictor import Model
from phylocrf.report.clade_page import GenomeRow, clade_page
from phylocrf.workflows.annotate.job import GENES, TREE
from phylocrf.workflows.clade.orthologs import Orthology
from phylocrf.workflows.clade.passes import Passes
from phylocrf.workflows.clade.sightings import sightings
from phylocrf.workflows.clade.tables import write_missing, write_orthologs


def compare(passes: Passes, distances: np.ndarray, model: Path, orthologs: Path, missing: Path, html: Path) -> None:
    folder, code = passes.folder, Model.load(model).code
    known = {name: {gene.name for gene in passes.known(name, code)} for name in passes.members}
    first = {name: passes.first_genes(name, code) for name in known}
    final = {name: read_genes(folder / name / GENES) for name in known}
    before, after = orthology(folder, first, code).agreement(), orthology(folder, final, code)
    groups = after.groups(distances, known)
    rows = {name: GenomeRow(passes.informants[name], len(known[name]), first[name], final[name]) for name in known}
    states = [(group.genes, {name: why.state for name, why in group.missing.items()}) for group in groups]
    page = clade_page(folder.resolve().name, read_tree(folder / TREE), rows, states, before, after.agreement())
    with atomic_text(orthologs) as table, atomic_text(missing) as reasons, atomic_text(html) as stream:
        write_orthologs(groups, list(known), table)
        write_missing(groups, reasons)
        stream.write(page)


def orthology(folder: Path, genes: Mapping[str, Sequence[Gene]], code: GeneticCode) -> Orthology:
    """Of any genes of the genomes whose alignments a run has stored in this folder."""
    ordered = {name: sorted(genes[name], key=lambda gene: (gene.sequence, gene.start)) for name in genes}
    seen = {}
    for name in ordered:
        with Dataset.open(alignment=folder / name) as dataset:
            for informant in dataset.informants:
                seen[name, informant] = sightings(dataset, ordered[name], informant, ordered[informant], code)
    return Orthology(ordered, seen)
