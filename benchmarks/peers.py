"""phylocrf beside AUGUSTUS and SNAP (Debian: augustus, augustus-data, snap), on each set's test/."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from xopen import xopen

from benchmarks.inputs import Bench
from benchmarks.measure import Cost, flags, measure, phylocrf, table
from phylocrf import evaluate

# The parameters that ship with AUGUSTUS, and whether it does better with the soft mask.
_AUGUSTUS = {
    "arabidopsis": {"species": "arabidopsis", "softmasking": 0},
    "human": {"species": "human", "softmasking": 1},
    "aspergillus": {"species": "anidulans", "softmasking": 0},
    "cryptococcus": {"species": "cryptococcus_neoformans_neoformans_JEC21", "softmasking": 0},
    "drosophila": {"species": "fly", "softmasking": 1},
    "mouse": {"species": "human", "softmasking": 0},
    "Aspergillus_fumigatus": {"species": "aspergillus_fumigatus", "softmasking": 0},
    "Caenorhabditis_elegans": {"species": "caenorhabditis", "softmasking": 0},
}
_AUGUSTUS_OPTIONS = {"UTR": "off", "sample": 0, "gff3": "on", "stopCodonExcludedFromCDS": "false"}
_SNAP = {"arabidopsis": "/usr/share/snap/HMM/A.thaliana.hmm"}


def peers(bench: Bench) -> None:
    header = ["Set", "Job", "Gene F1", "Exon F1", "CPU s", "Peak MB", "Times as fast as AUGUSTUS"]
    table("Beside the peers, on one core", header, (row for name in bench.sets for row in _rows(bench, name)))


def _rows(bench: Bench, name: str) -> Iterator[list[object]]:
    files, genes, fasta = bench.files(name, "test"), bench.scratch / "genes.gff3", bench.scratch / "genome.fa"
    config, plain_model = bench.scratch / "no-network.yaml", bench.scratch / "no-network.model"
    config.write_text("features: {pretrained: false}\n")
    models = {"predict": bench.model(name), "predict, without the network": plain_model}
    phylocrf("train", *bench.training(name), "--config", config, "-o", plain_model)
    unpack(files["genome"], fasta)

    def predict(model: Path) -> list[Cost]:
        return [phylocrf("predict", "--model", model, *flags(files), "--threads=1", "-o", genes) for _ in range(3)]

    before = {job: predict(model) for job, model in models.items()}  # and after, since a machine's speed drifts
    theirs = augustus(name, fasta, genes)

    def row(job: str, cost: Cost) -> list[object]:
        scores = evaluate(bench.genes(name, "test"), genes)
        return [name, job, scores.gene.f1, scores.exon.f1, cost.cpu, cost.megabytes, theirs.cpu / cost.cpu]

    yield row("AUGUSTUS", theirs)
    if name in _SNAP and shutil.which("snap-hmm"):
        yield row("SNAP", _snap(name, fasta, genes))
    for job, model in models.items():
        yield row(job, Cost(*map(median, zip(*before[job], *predict(model), strict=True))))
    yield [name, "train", "", "", bench.trained[name].cpu, bench.trained[name].megabytes, ""]


def peer_genes(bench: Bench, name: str, part: str) -> dict[str, Path]:
    """Each peer's predictions, kept in the scratch folder."""
    paths = {}
    for peer, run in (("augustus", augustus), ("snap", _snap)):
        paths[peer] = bench.scratch / f"{peer}-{name}-{part}.gff"
        if not paths[peer].exists():
            unpack(bench.files(name, part)["genome"], fasta := bench.scratch / "genome.fa")
            run(name, fasta, draft := bench.scratch / "genes.gff3")
            draft.rename(paths[peer])
    return paths


def unpack(packed: Path, plain: Path) -> None:
    with xopen(packed, "rb") as stream:
        plain.write_bytes(stream.read())


def augustus(name: str, fasta: Path, genes: Path) -> Cost:
    config = {"AUGUSTUS_CONFIG_PATH": "/usr/share/augustus/config"}
    return measure("augustus", *flags(_AUGUSTUS[name] | _AUGUSTUS_OPTIONS), fasta, stdout=genes, env=config)


def _snap(name: str, fasta: Path, genes: Path) -> Cost:
    cost = measure("snap-hmm", "-quiet", "-gff", _SNAP[name], fasta, stdout=genes)
    genes.write_text(re.sub(r"\tSNAP\t\w+(\t.*\t)(.*)", r"\tSNAP\tCDS\1Parent=\2", genes.read_text()))
    return cost
