"""Commands that train, apply and judge a gene model."""

import json
import sys
import time
from typing import Annotated, Any, Literal

import typer

import phylocrf
from phylocrf.cli import options
from phylocrf.cli.console import progress_bar, say
from phylocrf.cli.options import option


def train(
    *,
    genes: options.TrainingGenes = None,
    genome: options.Genome = None,
    alignment: options.Alignments = None,
    tree: options.Tree = None,
    target: options.Target = None,
    evidence: options.Evidence = None,
    informant_genes: options.InformantGenes = None,
    preset: Annotated[
        Literal["phylocrf", "linear-chain", "phylohmm", "ghmm"] | None,
        typer.Option(help="The kind of model. By default, phylocrf."),
    ] = None,
    config: options.Config = None,
    pretrained: options.Pretrained = None,
    force: options.Force = False,
    threads: options.Threads = None,
    output: Annotated[str, options.output("MODEL", "The model file to write.")],
) -> None:
    """Train a model, on known genes or on none."""
    from phylocrf.formats.files import check_outputs

    started = time.monotonic()
    check_outputs(
        [output],
        [genes, genome, tree, config, pretrained, *(alignment or ()), *(evidence or ()), *(informant_genes or ())],
    )
    with progress_bar() as progress:
        model = phylocrf.train(
            genes,
            genome=genome,
            alignment=alignment,
            tree=tree,
            target=target,
            evidence=evidence,
            informant_genes=options.annotations(informant_genes),
            preset=preset,
            config=config,
            pretrained=pretrained,
            force=force,
            threads=threads,
            progress=progress,
        )
    model.save(output)
    say(f"trained {output} in {time.monotonic() - started:.1f} s")


def pretrain(
    genomes: Annotated[
        list[str],
        typer.Argument(metavar="DIR...", help="Folders with a genome.fa and a genes.gff3, or folders of such."),
    ],
    *,
    inputs: Annotated[
        list[str] | None, option("DIR", "Such folders that teach only the weights of their alignment and evidence.")
    ] = None,
    start: Annotated[
        str | None, option("FILE", "An earlier output to go on from. By default, the one that ships.")
    ] = None,
    from_scratch: Annotated[bool, typer.Option("--from-scratch", help="Start from nothing.")] = False,
    held_out: Annotated[
        list[str] | None, option("NAME", "A folder that the network is not to see. May be repeated.")
    ] = None,
    minutes: Annotated[
        float, option("M", "How long to train the network. With 0, only the weights are fitted.", min=0)
    ] = 60,
    threads: options.Threads = None,
    output: Annotated[str, options.output("FILE", "The file to write, for --pretrained.")],
) -> None:
    """Train the network and the usual weights on annotated genomes."""
    phylocrf.pretrain(
        genomes,
        output,
        inputs=inputs,
        start=start,
        from_scratch=from_scratch,
        held_out=held_out or (),
        minutes=minutes,
        threads=threads,
    )
    say(f"wrote {output}")


@options.one_genome
@options.predicting
def predict(
    *,
    model: options.ModelFile,
    genome: options.Genome = None,
    alignment: options.Alignments = None,
    tree: Annotated[str | None, option("NWK", "Another tree than the model's, to borrow it for other species.")] = None,
    target: options.Target = None,
    evidence: options.Evidence = None,
    informant_genes: options.InformantGenes = None,
    force: options.Force = False,
    proteins: Annotated[str | None, option("FASTA", "Also write the proteins.")] = None,
    cds: Annotated[str | None, option("FASTA", "Also write the coding sequences.")] = None,
    posteriors: Annotated[
        str | None, option("X.bw", "Also write each base's coding probability, to X.plus.bw and X.minus.bw.")
    ] = None,
    one_per_gene: Annotated[
        bool, typer.Option("--one-per-gene", help="Write one protein and coding sequence for each gene.")
    ] = False,
    transposons: Annotated[
        str | None, option("GFF", "Also write the transposons and pseudogenes that were set aside.")
    ] = None,
    changes: Annotated[str | None, option("TSV", "Also write what became of the genes of --previous.")] = None,
    threads: options.Threads = None,
    output: Annotated[
        list[str] | None,
        options.output("FILE", "GFF3, .gtf, .bed, .tbl, .gbk or .embl. May be repeated. By default, GFF3 on stdout."),
    ] = None,
    **shared: Any,
) -> None:
    """Predict the genes of a genome."""
    from phylocrf.formats.files import check_outputs
    from phylocrf.formats.genes.write import check_locus_tag, format_of
    from phylocrf.prediction import FILE_OPTIONS
    from phylocrf.prediction.result import check_changes, strand_paths

    started = time.monotonic()
    outputs = output or ["-"]
    check_locus_tag(map(format_of, outputs), shared["locus_tag"])
    check_changes(changes, shared["previous"])
    inputs = [model, genome, tree, *(alignment or ()), *(evidence or ()), *(informant_genes or ())]
    files = [*(path for path in outputs if path != "-"), proteins, cds, changes, transposons, *strand_paths(posteriors)]
    check_outputs(files, [*inputs, *(shared[name] for name in FILE_OPTIONS)])
    with progress_bar() as progress:
        prediction = phylocrf.Model.load(model).predict(
            genome,
            alignment,
            tree=tree,
            target=target,
            evidence=evidence,
            informant_genes=options.annotations(informant_genes),
            force=force,
            posteriors=posteriors is not None,
            threads=threads,
            progress=progress,
            **shared,
        )
    prediction.write(
        [sys.stdout if path == "-" else path for path in outputs],
        changes=changes,
        transposons=transposons,
        one_per_gene=one_per_gene,
        proteins=proteins,
        cds=cds,
        posteriors=posteriors,
    )
    say(f"predicted {prediction} in {time.monotonic() - started:.1f} s")


def evaluate(
    reference: Annotated[
        str, typer.Argument(metavar="REFERENCE", help="The true genes, as GFF3, GTF, BED12, GenBank or EMBL.")
    ],
    predicted: Annotated[
        str, typer.Argument(metavar="PREDICTED", help="The genes to score, as GFF3, GTF, BED12, GenBank or EMBL.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    differences: Annotated[
        str | None, option("FILE", "Also list each gene that differs, as a table or a .bed.")
    ] = None,
) -> None:
    """Score predicted genes against a reference."""
    evaluation = phylocrf.evaluate(reference, predicted)
    if differences:
        evaluation.write_differences(differences)
    print(json.dumps(evaluation.as_dict()) if as_json else evaluation)


def inspect(model: Annotated[str, typer.Argument(metavar="MODEL", help="A model that `train` wrote.")]) -> None:
    """Show a model's training data, settings, tree and weights."""
    print(phylocrf.Model.load(model).describe())
