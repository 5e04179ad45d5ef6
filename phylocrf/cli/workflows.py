"""Commands that run several steps, or draw."""

from pathlib import Path
from typing import Annotated, Any

import typer

import phylocrf
from phylocrf.cli import options
from phylocrf.cli.console import progress_bar, say
from phylocrf.cli.options import option

Folder = Annotated[str, options.output("DIR", "The folder for the results. Steps that are done there are skipped.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Also replace files that phylocrf did not make, or that have been changed.")
]


def example(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="Where to put the example and its results.")],
    overwrite: Overwrite = False,
    threads: options.Threads = None,
) -> None:
    """Train, predict and score on 2 Mb of Arabidopsis."""
    with progress_bar() as progress:
        comparison = phylocrf.run_example(folder, overwrite=overwrite, threads=threads, progress=progress)
    print(comparison)
    say(f"see {Path(folder, 'results', 'report.html')}")


def experiment(
    file: Annotated[str, typer.Argument(metavar="FILE.yaml", help="The data and the models to compare.")],
    output: Folder,
    overwrite: Overwrite = False,
    threads: options.Threads = None,
) -> None:
    """Train, predict and score several models on the same data."""
    with progress_bar() as progress:
        comparison = phylocrf.run_experiment(file, output, overwrite=overwrite, threads=threads, progress=progress)
    print(comparison)
    say(f"see {Path(output, 'report.html')}")


@options.one_genome
@options.predicting
def annotate(
    *,
    genome: Annotated[str, option("FASTA", "The genome to annotate, best with its repeats in lower case.")],
    informant: options.Informants = None,
    alignment: options.Alignments = None,
    tree: options.Tree = None,
    target: options.Target = None,
    genes: options.TrainingGenes = None,
    evidence: options.Evidence = None,
    informant_genes: options.InformantGenes = None,
    config: options.Config = None,
    pretrained: options.Pretrained = None,
    model: Annotated[
        str | None, option("MODEL", "A model to predict with, in place of training one.", "--model")
    ] = None,
    cds: Annotated[bool, typer.Option("--cds", help="Also write the coding sequences, to cds.fna.")] = False,
    posteriors: Annotated[
        bool, typer.Option("--posteriors", help="Also write each base's coding probability, to coding.*.bw.")
    ] = False,
    force: options.Force = False,
    overwrite: Overwrite = False,
    threads: options.Threads = None,
    output: Folder,
    **shared: Any,
) -> None:
    """Annotate a genome, with its relatives, their genes or proteins where there are any."""
    with progress_bar() as progress:
        found = phylocrf.annotate(
            genome,
            options.named_files(informant),
            output=output,
            alignment=alignment,
            tree=tree,
            target=target,
            genes=genes,
            evidence=evidence,
            informant_genes=options.annotations(informant_genes),
            config=config,
            pretrained=pretrained,
            model=model,
            cds=cds,
            posteriors=posteriors,
            force=force,
            overwrite=overwrite,
            threads=threads,
            progress=progress,
            **shared,
        )
    say(f"{len(found):,} genes are in {Path(output, 'genes.gff3')}; see {Path(output, 'report.html')}")


def plot(
    *,
    model: options.ModelFile,
    genome: options.Genome = None,
    alignment: options.Alignments = None,
    tree: options.Tree = None,
    target: options.Target = None,
    evidence: options.Evidence = None,
    informant_genes: options.InformantGenes = None,
    genes: Annotated[str | None, option("GFF", "Reference genes to draw beside the predicted ones.")] = None,
    region: Annotated[str, option("SEQ:A-B", "What to draw.")],
    force: options.Force = False,
    threads: options.Threads = None,
    output: Annotated[str, options.output("FILE", "A .png, .svg or .pdf file.")],
) -> None:
    """Draw one locus, with what the model sees there."""
    phylocrf.plot(
        model,
        genome,
        alignment,
        region=region,
        genes=genes,
        tree=tree,
        target=target,
        evidence=evidence,
        informant_genes=options.annotations(informant_genes),
        output=output,
        force=force,
        threads=threads,
    )
    say(f"drew {region} in {output}")
