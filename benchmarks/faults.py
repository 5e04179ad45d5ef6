"""What could lead to confident wrong genes: unfair samples, thin evidence, copies, satellites, foreign models."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from benchmarks import degraded
from benchmarks.conditions import HEADER, Row, Trial, untaught
from benchmarks.inputs import Bench
from benchmarks.measure import phylocrf, table
from benchmarks.species import Halves
from phylocrf import Gene, InputError
from phylocrf.dataset import Dataset
from phylocrf.genome.region import Span
from phylocrf.prediction import predict_dataset
from phylocrf.prediction.suitability import agreement, suited

_SHARES = (0.001, 0.01, 0.03, 0.1, 0.3)
_EIGHT = (
    "Aspergillus_fumigatus",
    "Podospora_anserina",
    "Ustilago_maydis",
    "Brassica_napus",
    "Populus_trichocarpa",
    "Caenorhabditis_elegans",
    "Drosophila_melanogaster",
    "Plasmodium_knowlesi",
)
Choice = Callable[[Dataset, list[Gene]], list[Gene]]


def unfair_samples(bench: Bench) -> None:
    def where(wanted: Callable[[Gene], object]) -> Choice:
        return lambda _, genes: list(filter(wanted, genes))

    def surest(species: str) -> Choice:
        def choose(dataset: Dataset, _: list[Gene]) -> list[Gene]:
            with Halves(bench, species) as halves:
                return list(
                    predict_dataset(halves.model(known=True), dataset, min_probability=0.7, force=True, threads=1)
                )

        return choose

    def rows() -> Iterator[Row]:
        with Dataset.open(
            genome=bench.files("arabidopsis", "train")["genome"], evidence=bench.data / "arabidopsis" / "introns.gff.gz"
        ) as reads:
            junctions = reads.evidence["transcripts"].records
            held = set(zip(junctions["start"].tolist(), junctions["end"].tolist(), strict=True))
            offsets = reads.genome.offsets

        def supported(gene: Gene) -> bool:
            introns = [
                (start + offsets[gene.sequence], end + offsets[gene.sequence])
                for start, end in gene.transcripts[0].introns
            ]
            return bool(introns) and held.issuperset(introns)

        for name, other in (("cryptococcus", "Ustilago_maydis"), ("arabidopsis", "Brassica_napus")):
            choices = {
                "only spliced genes": where(lambda gene: gene.transcripts[0].introns),
                "only single-exon genes": where(lambda gene: not gene.transcripts[0].introns),
                "only genes of over 1,500 coding bases": where(lambda gene: gene.transcripts[0].coding_length > 1500),
                f"only the surest genes of a model of {other}": surest(other),
            }
            if name == "arabidopsis":
                choices["only genes whose introns all have junctions"] = where(supported)
                choices["a random third"] = lambda _, genes: degraded.some(genes, len(genes) // 3)
            if name in bench.sets:
                yield (none := untaught(bench, name)).row("no known genes")
                for condition, choice in choices.items():
                    yield (trial := Trial(bench, name, choice)).row(condition) + trial.gains(none)[:1]

    table("Unfair samples", [*HEADER, "Gene F1 against none"], rows())


def thin_evidence(bench: Bench) -> None:
    introns, fly = bench.data / "arabidopsis" / "introns.gff.gz", bench.data / "drosophila"
    libraries = {
        "arabidopsis": (introns, introns, {"reads": degraded.thinned, "junctions": degraded.some_junctions}),
        "drosophila": (fly / "train" / "reads.bam", fly / "test" / "reads.bam", {"reads": degraded.some_reads}),
    }

    def rows() -> Iterator[Row]:
        for name, (train, test, ways) in ((name, libraries[name]) for name in libraries if name in bench.sets):
            trial = Trial(bench, name, evidence=train)
            yield trial.row("no evidence")
            yield trial.row("the whole library", evidence=test)
            for (unit, thin), share in product(ways.items(), _SHARES):
                yield trial.row(
                    f"{share:.1%} of the {unit}", evidence=thin(test, bench.scratch / f"thin-{name}", share)
                )

    table("Thin evidence, for a model trained on the whole library", HEADER, rows())


def copies(bench: Bench) -> None:
    cases = ((1, 1, 0), (1 / 3, 2, 0), (1 / 3, 3, 0.01), (1 / 3, 6, 0.03), (1, 2, 0.03), (1, 3, 0), (1, 6, 0.01))

    def rows() -> Iterator[Row]:
        for name, (share, count, divergence) in product(("cryptococcus", "drosophila"), cases):
            if name in bench.sets:
                genome = degraded.with_copies(
                    bench.files(name, "train")["genome"], bench.scratch / f"copies-{name}.fa", share, count, divergence
                )
                yield untaught(bench, name, genome=genome).row(f"{share:.0%} in {count} copies, {divergence:.0%} apart")

    table("Copies in the genome of training, with no known genes", HEADER, rows())


def satellites(bench: Bench) -> None:
    random, fasta, genes = np.random.default_rng(0), bench.scratch / "satellite.fa", bench.scratch / "satellite.gff3"
    with Dataset.open(genome=bench.files("drosophila", "train")["genome"]) as dataset:
        bases = np.concatenate([dataset.bases(Span(name, 0, length)) for name, length in dataset.lengths.items()])
    texts = {"ordinary sequence": "".join(np.array(list("ACGTN"))[bases[:2_000_000]]), "TTAGGG": "TTAGGG" * 333_333}
    texts |= {
        f"a unit of {unit}": "".join(random.choice(list("ACG"), unit)) * (2_000_000 // unit)
        for unit in (1, 3, 21, 171, 200)
    }

    def rows() -> Iterator[Row]:
        for condition, text in texts.items():
            fasta.write_text(f">repeat\n{text}\n")
            cost = phylocrf(
                "predict", "--model", bench.model("drosophila"), "--genome", fasta, "--threads=1", "-o", genes
            )
            yield [condition, genes.read_text().count("\tgene\t"), cost.cpu, cost.megabytes]

    table("2 Mb of a tandem repeat", ["Sequence", "Genes", "CPU s", "Peak MB"], rows())


def foreign_models(bench: Bench) -> None:
    def rows() -> Iterator[Row]:
        models = {}
        for species in _EIGHT:
            with Halves(bench, species, 3_000_000) as halves:
                models[species] = halves.model(known=True)
        for species in _EIGHT:
            with Halves(bench, species, 1_000_000) as halves:
                scores = {name: halves.gene_f1(model) for name, model in models.items()}
                for name, model in models.items():
                    try:
                        refused = not suited(model, halves.dataset, force=False)
                    except InputError:
                        refused = True
                    ratio = scores[name] / scores[species]
                    right = refused if ratio < 1 / 3 else not refused or ratio <= 2 / 3
                    yield [species, name, scores[name], ratio, *agreement(model, halves.dataset), refused, right]

    table(
        "Foreign models",
        ["Genome", "Model", "Gene F1", "Of the genome's own", "Sure exons", "Sure genes", "Refused", "Rightly"],
        rows(),
    )
