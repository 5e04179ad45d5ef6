"""Says whether the inputs fit together, and what is in them. Whatever stops it would stop training or prediction."""

from collections import Counter
from dataclasses import dataclass

from phylocrf.dataset import Dataset, Paths
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath
from phylocrf.formats.newick import read_tree
from phylocrf.genes import Gene
from phylocrf.genetic_code import GeneticCode
from phylocrf.region import Hint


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
    tree: object = None,
    target: str | None = None,
    evidence: Paths = (),
    code: GeneticCode | None = None,
) -> Report:
    """Takes the inputs of `train` or `predict`. Raises InputError if they do not fit, and logs any warnings."""
    code = code or GeneticCode.from_ncbi(1)
    species = None if tree is None else read_tree(tree)
    with Dataset.open(
        genome=genome, alignment=alignment, tree=species, target=target, evidence=evidence, code=code
    ) as dataset:
        counts = None if genes is None else _count_genes(dataset, dataset.read_genes(genes, code), code)
        if counts and not counts.usable:
            reasons = ", ".join(f"{count} {reason}" for reason, count in counts.reasons.items())
            raise InputError(f"no gene is usable ({reasons})", genes)
        whole = dataset.genome
        return Report(
            target=dataset.target,
            sequences=len(whole.lengths),
            bases=whole.size,
            unknown=1 - whole.known / whole.size,
            lower_case=whole.lower_case / max(whole.known, 1),
            masked=whole.is_masked,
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
    if introns := int((track.records["hint"] == Hint.INTRON).sum()):
        parts.append(f"{introns:,} distinct introns")
    if track.depth != 1:
        parts.append(f"typical depth {track.depth:g}")
    return ", ".join(parts)
