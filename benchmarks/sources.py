"""Homologs and reads with no known genes, by weights fitted without the set. Run the part `pretrain` first."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

from benchmarks import homology_corpus
from benchmarks.conditions import HEADER, Row, untaught
from benchmarks.homology import as_option
from benchmarks.inputs import Bench
from benchmarks.measure import table
from benchmarks.pretraining import input_folders
from benchmarks.species import without_set
from phylocrf.formats.evidence.records import TRANSCRIPTS
from phylocrf.genome.homologs import INFORMANT_GENES, PROTEINS
from phylocrf.model.pretrained import Pretrained
from phylocrf.training.pretraining import make_teachers, refitted
from phylocrf.training.pretraining.corpus import open_corpus
from phylocrf.training.pretraining.lessons import Lesson

# A set, the kind of the source, and its file for each part of the set.
_SOURCES = [
    ("human", INFORMANT_GENES, "relatives/mm10.gff3.gz"),
    ("arabidopsis", INFORMANT_GENES, "relatives/aarenosa.gff3.gz"),
    ("arabidopsis", PROTEINS, "relatives/swissprot-plants.faa.gz"),
    ("aspergillus", PROTEINS, "relatives/aflavus.faa.gz"),
    ("drosophila", TRANSCRIPTS, "{part}/reads.bam"),
    ("mouse", TRANSCRIPTS, "{part}/reads.bam"),
]
# The files that show a folder to teach each kind.
_TAUGHT_BY = {INFORMANT_GENES: "informant_genes/*", PROTEINS: "evidence/*.faa*", TRANSCRIPTS: "evidence/*"}


def left_out_sources(bench: Bench) -> None:
    with ExitStack() as stack:
        table("Sources, with the set left out of the weights", HEADER, _rows(bench, stack))


def _rows(bench: Bench, stack: ExitStack) -> Iterator[Row]:
    @cache
    def lessons(folder: Path) -> list[Lesson]:
        (teacher,) = make_teachers(open_corpus([folder], None, stack), 1)
        return list(teacher.inputs(Pretrained.load(bench.pretrained), stack))

    for name, kind, file in _SOURCES:
        if name not in bench.sets:
            continue
        root = input_folders(bench) if kind == TRANSCRIPTS else _homology_folders(bench)
        folders = [folder for folder in sorted(root.iterdir()) if any(folder.glob(_TAUGHT_BY[kind]))]
        taught = [lesson for folder in folders if not folder.name.startswith(name) for lesson in lessons(folder)]
        start = Pretrained.load(without_set(bench, name))
        pretrained = bench.scratch / f"without-{name}-{kind}.npz"
        pretrained.write_bytes(refitted(start, [lesson for lesson in taught if lesson.table == kind], {}).encode())
        train, test = (as_option(bench.data / name / file.format(part=part)) for part in ("train", "test"))
        yield untaught(replace(bench, pretrained=pretrained), name, **train).row(Path(file).name, **test)


def _homology_folders(bench: Bench) -> Path:
    if not (root := bench.scratch / "homology-inputs").exists():
        homology_corpus.build(bench.data, root)
    return root
