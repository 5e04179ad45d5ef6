"""The command that checks inputs, and stores an alignment."""

from typing import Annotated

import phylocrf
from phylocrf.cli import options
from phylocrf.cli.console import say
from phylocrf.cli.options import option


def check(
    *,
    genes: Annotated[str | None, option("GFF", "Genes to train on, as GFF3, GTF, BED12, GenBank or EMBL.")] = None,
    genome: options.Genome = None,
    alignment: options.Alignments = None,
    tree: options.Tree = None,
    target: options.Target = None,
    evidence: options.Evidence = None,
    informant_genes: options.InformantGenes = None,
    config: options.Config = None,
    model: Annotated[str | None, option("MODEL", "A model to predict with.", "--model")] = None,
    force: options.Force = False,
    store: Annotated[str | None, option("DIR", "Keep the alignment parsed in this folder, for --alignment.")] = None,
) -> None:
    """Say whether the inputs of `train` or `predict` fit together."""
    report = phylocrf.check(
        genes=genes,
        genome=genome,
        alignment=alignment,
        tree=tree,
        target=target,
        evidence=evidence,
        informant_genes=options.annotations(informant_genes),
        config=config,
        force=force,
        model=model,
        store=store,
    )
    print(report)
    say("the inputs fit together")
