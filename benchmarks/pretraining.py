"""The folders that the shipped tables are fitted to, those tables without some species, and what each family adds."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks import degraded
from benchmarks.conditions import Row
from benchmarks.inputs import Bench
from benchmarks.measure import table
from benchmarks.species import LEFT_OUT
from phylocrf.genome.region import ALIGNMENT
from phylocrf.model.pretrained import GENOME, START, Pretrained
from phylocrf.model.weight_sets import scaled
from phylocrf.sensors.registry import family_of
from phylocrf.training.pretraining import make_teachers, refitted, with_tables
from phylocrf.training.pretraining.corpus import open_corpus
from phylocrf.training.pretraining.lessons import Lesson
from phylocrf.training.weights.fit import Group, fit_changes, inflated, tempering
from phylocrf.training.weights.objective import LossSettings
from phylocrf.training.weights.priors import declared
from phylocrf.training.weights.validation import gene_f1, judge

HELD_OUT = (*LEFT_OUT[0], "Neodiprion_lecontei")
_POOR = ("Daphnia_pulex", "Verticillium_dahliae")
_ALIGNED = ("arabidopsis", "human", "aspergillus")


def pretraining(bench: Bench) -> None:
    """Leaves without-0.npz, without-1.npz, without-2.npz and without-SET.npz in the scratch folder."""
    folders = [folder for folder in sorted(bench.data.glob("corpus/*/")) if folder.name not in _POOR]
    with ExitStack() as stack:
        corpus, others = open_corpus(folders, HELD_OUT, stack), open_corpus([input_folders(bench)], None, stack)
        pretrained, lessons = with_tables(Pretrained.load(), make_teachers(corpus, 1), make_teachers(others, 1), stack)
        leave_out(bench, pretrained, lessons)
        families(lessons)


def input_folders(bench: Bench) -> Path:
    """The train/ halves with their alignments, and their libraries whole and thinned."""
    if (root := bench.scratch / "inputs").exists():
        return root
    for name in (*_ALIGNED, "drosophila", "mouse"):
        (evidence := root / name / "evidence").mkdir(parents=True)
        for path in (*(bench.data / name / "train").iterdir(), *(bench.data / name).glob("*.*")):
            ((evidence if path.name.startswith(("introns", "reads")) else root / name) / path.name).symlink_to(path)
    introns = root / "arabidopsis" / "evidence" / "introns.gff.gz"
    for share in (0.03, 0.002):
        degraded.thinned(introns, introns.with_name(f"reads-{share}.gff"), share)
    degraded.some_junctions(introns, introns.with_name("junctions-0.2.gff"), 0.2)
    for name, share in (("drosophila", 0.1), ("drosophila", 0.01), ("mouse", 0.1)):
        reads = root / name / "evidence" / "reads.bam"
        degraded.some_reads(reads, reads.with_name(f"reads-{share}.bam"), share)
    return root


def leave_out(bench: Bench, pretrained: Pretrained, lessons: Sequence[Lesson]) -> None:
    base = [lesson for lesson in lessons if lesson.table in (START, GENOME)]
    aligned = [lesson for lesson in lessons if lesson.table == ALIGNMENT]
    for key, names, some in (
        *((fold, names, base) for fold, names in enumerate(LEFT_OUT)),
        *((name, [name], aligned) for name in _ALIGNED),
    ):
        start = Pretrained.load(bench.scratch / "without-2.npz") if key == "human" else pretrained
        without = refitted(start, [lesson for lesson in some if lesson.species not in names], {})
        (bench.scratch / f"without-{key}.npz").write_bytes(without.encode())


def families(lessons: Sequence[Lesson]) -> None:
    """Each table is fitted again with one family's weights held at 0, and scored on its lessons."""

    def mean_f1(some: Sequence[Lesson], names: Sequence[str]) -> float:
        groups = [Group(lesson.final, lesson.traits) for lesson in some]
        widths = {trait: 0.3 if trait == "constant" else 0.15 for trait in some[0].traits}
        priors = {
            trait: inflated(
                {name: (declared(name)[0] * (trait == "constant"), width * declared(name)[1]) for name in names}, 2
            )
            for trait, width in widths.items()
        }
        changes = fit_changes(groups, priors, LossSettings(2, 2.5), rounds=2)
        factor = tempering(groups, changes)
        verdicts = (judge(group.likelihood, scaled(group.weights(changes), factor)) for group in groups)
        return 100 * float(
            np.mean([gene_f1(some, group.likelihood.genes) for some, group in zip(verdicts, groups, strict=True)])
        )

    def rows() -> Iterator[Row]:
        for key, reads in ((GENOME, ""), (ALIGNMENT, ALIGNMENT)):
            if some := [lesson for lesson in lessons if lesson.table == key]:
                names = list(dict.fromkeys(name for lesson in some for name in lesson.final.names))
                yield [key, "none", whole := mean_f1(some, names), ""]
                for family in sorted(
                    {family_of(name).family for name in names if family_of(name).reads == reads} - {"lengths"}
                ):
                    score = mean_f1(some, [name for name in names if family_of(name).family != family])
                    yield [key, family, score, f"{score - whole:+.1f}"]

    table("Without each family", ["Lessons", "Family left out", "Mean gene F1", "Change"], rows())
