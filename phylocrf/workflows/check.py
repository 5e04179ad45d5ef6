"""Says whether the inputs fit together, and what is in them. Training and prediction make the same checks."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from phylocrf.config import Config, load_settings
from phylocrf.dataset import BySpecies, Dataset, Paths, store_alignment
from phylocrf.dataset.homology.diamond import require_diamond
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, Source, split_name
from phylocrf.formats.proteins import holds_proteins
from phylocrf.formats.reads import holds_reads
from phylocrf.genome.genes import Gene
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.region import Hint
from phylocrf.prediction.assembly import check_hard_mask
from phylocrf.prediction.inputs import check_inputs, open_inputs
from phylocrf.prediction.organelles import nuclear_sequences
from phylocrf.prediction.suitability import suited
from phylocrf.predictor import Model
from phylocrf.training.genetic_code import with_genetic_code
from phylocrf.workflows.cache import store_folder


@dataclass(frozen=True)
class GeneCounts:
    genes: int
    usable: int
    """Genes with an isoform that the grammar can express."""
    reasons: dict[str, int]
    """The other genes, by the defect of their first isoform."""


@dataclass(frozen=True)
class Report:
    """Shares run from 0 to 1."""

    target: str | None
    sequences: int
    bases: int
    unknown: float
    lower_case: float
    masked: bool
    informants: dict[str, tuple[float, float]]
    """The share of the target at which each has a base, and the share of those that are the target's."""
    genes: GeneCounts | None
    tracks: dict[str, str]
    """A description of each track of evidence."""

    def __str__(self) -> str:
        name = f"{self.target}: " if self.target else ""
        rows = [
            ("genome", f"{name}{self.bases:,} bases in {self.sequences:,} sequences, {self.unknown:.1%} unknown"),
            ("soft mask", f"{self.lower_case:.1%} is lower case" + ("" if self.masked else ", which is no mask")),
        ]
        for informant, (coverage, identity) in self.informants.items():
            rows.append(("informant", f"{informant}: covers {coverage:.1%}, {identity:.1%} identical"))
        if self.genes:
            rows.append(("genes", f"{self.genes.usable:,} of {self.genes.genes:,} usable"))
            rows += [("", f"{count:,} left out: {reason}") for reason, count in self.genes.reasons.items()]
        rows += [("evidence", f"{name}: {description}") for name, description in self.tracks.items()]
        return "\n".join(f"{label:11}{text}" for label, text in rows)


def check(
    *,
    genes: FilePath | None = None,
    genome: FilePath | None = None,
    alignment: Paths = (),
    tree: Any = None,
    target: str | None = None,
    evidence: Paths = (),
    informant_genes: BySpecies = None,
    config: Config = None,
    model: Model | FilePath | None = None,
    force: bool = False,
    store: FilePath | None = None,
) -> Report:
    """Say whether the inputs of `train` or `predict` fit together, and what is in them.

    Parameters
    ----------
    genes : path, optional
        Known genes, as GFF3, GTF, BED12, GenBank or EMBL.
    genome : path, optional
        The target genome, as FASTA.
    alignment : path or list of paths, optional
        The target aligned to its informants, as MAF. A pairwise file may be "INFORMANT=FILE".
    tree : path or tree, optional
        The species tree: a file, or a Tree, Biopython tree or ete3 tree.
    target : str, optional
        The target's species name in the alignment and the tree.
    evidence : path or list of paths, optional
        Files of evidence, each of which may be "TRACK=FILE".
    informant_genes : dict, optional
        The annotated genes of informants, each a file by its species name.
    config : path, dict or Settings, optional
        The settings of training.
    model : Model or path, optional
        Check the inputs for predicting with this model, not for training.
    force : bool, optional
        Do not refuse a hard mask, a wrong genetic code or a model that does not fit.
    store : path, optional
        A folder to keep the parsed alignment in. Any command then takes it as its alignment.

    Returns
    -------
    Report
        Counts for the genome, the informants, the genes and the evidence. Print it for a table.

    Raises
    ------
    InputError
        If an input is faulty, or the inputs do not fit together.
    """
    model = Model.load(model) if isinstance(model, str | os.PathLike) else model
    if store is not None:
        with store_folder(store) as folder:
            store_alignment(folder, genome, alignment, *species_of(model, tree, target))
        genome, alignment = None, store
    if model:
        with open_inputs(model, genome, alignment, tree, target, evidence, informant_genes) as (fitting, dataset):
            check_inputs(fitting, dataset)
            suited(fitting, dataset, force)
            nuclear_sequences(dataset, model.code, force)
            return _report(dataset, genes, model.code)
    inputs = {"genome": genome, "alignment": alignment, "tree": tree, "target": target}
    inputs |= {"evidence": evidence, "informant_genes": informant_genes}
    settings = load_settings(config)
    with Dataset.open(**inputs, code=settings.code) as dataset:
        settings = with_genetic_code(settings, dataset, force)
        check_hard_mask(dataset, force)
        nuclear_sequences(dataset, settings.code, force)
        return _report(dataset, genes, settings.code)


def check_before_aligning(
    genome: FilePath, genes: FilePath | None, tree: Any, evidence: Sequence[FilePath], config: Config, force: bool
) -> None:
    """Aligning may take hours, so any other mistake is found first. Proteins and raw reads are not yet aligned."""
    tracks = []
    for item in evidence:
        if holds_proteins(source := Source(split_name(item)[1])):
            require_diamond()
        elif not holds_reads(source):
            tracks.append(item)
    check(genome=genome, genes=genes, tree=tree, evidence=tracks, config=config, force=force)


def species_of(model: Model | None, tree: Any, target: str | None) -> tuple[Any, str | None]:
    """The tree and the target that tell a MAF's rows apart. Without a tree, they are those of the model."""
    return (model.tree, target or model.target) if model and tree is None else (tree, target)


def _report(dataset: Dataset, genes: FilePath | None, code: GeneticCode) -> Report:
    counts = None if genes is None else _count_genes(dataset, dataset.read_genes(genes, code), code)
    if counts and not counts.usable:
        reasons = ", ".join(f"{count} {reason}" for reason, count in counts.reasons.items())
        raise InputError(f"no gene is usable ({reasons})", genes)
    genome = dataset.genome
    return Report(
        target=dataset.target,
        sequences=len(genome.lengths),
        bases=genome.size,
        unknown=1 - genome.known / genome.size,
        lower_case=genome.lower_case / max(genome.known, 1),
        masked=genome.is_masked,
        informants={name: dataset.alignment.agreement(name) for name in dataset.informants},
        genes=counts,
        tracks={name: _describe(dataset, name) for name in dataset.tracks},
    )


def _count_genes(dataset: Dataset, genes: list[Gene], code: GeneticCode) -> GeneCounts:
    defects = ([dataset.defect(isoform, code) for isoform in gene.transcripts] for gene in genes)
    reasons = Counter(found[0] for found in defects if all(found))
    return GeneCounts(len(genes), len(genes) - reasons.total(), dict(reasons.most_common()))


def _describe(dataset: Dataset, name: str) -> str:
    track = dataset.evidence[name]
    if not track.kind:
        return "no records"
    parts = [f"{track.matched:,} records of {track.kind} on {len(track.sequences):,} sequences"]
    if name in dataset.homologs:
        origins = {homolog.origin for homolog in dataset.homologs[name].homologs}
        found = (f"{count:,} of {source}" for source, count in sorted(Counter(one.source for one in origins).items()))
        parts = [f"{track.matched:,} homologs on the genome, from {' and '.join(found) or 'none'}"]
    if introns := int((track.records["hint"] == Hint.INTRON).sum()):
        parts.append(f"{introns:,} distinct introns")
    if track.depth != 1:
        parts.append(f"typical depth {track.depth:g}")
    return ", ".join(parts)
