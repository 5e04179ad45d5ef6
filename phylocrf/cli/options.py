"""The options that several commands share. Each is passed on under the name that the Python call has for it."""

from collections.abc import Callable, Iterable
from typing import Any

import click

from phylocrf.errors import InputError

Decorator = Callable[[Any], Any]


def option(name: str, metavar: str, help: str, *other_names: str, **settings: Any) -> Decorator:
    return click.option(name, *other_names, metavar=metavar, help=help, show_default=True, **settings)


def flag(name: str, help: str) -> Decorator:
    return click.option(name, is_flag=True, help=help)


def repeated(name: str, metavar: str, help: str, *other_names: str, **settings: Any) -> Decorator:
    """Its value is a list, or None if it is not given."""
    settings.setdefault("callback", lambda context, parameter, values: list(values) or None)
    return option(name, metavar, f"{help} May be repeated.", *other_names, multiple=True, **settings)


def by_name(name: str, metavar: str, help: str, *other_names: str, **settings: Any) -> Decorator:
    """Its value is a dictionary, from items of NAME=FILE."""

    def as_dictionary(context: click.Context, parameter: click.Parameter, items: Iterable[str]) -> dict[str, str]:
        files: dict[str, str] = {}
        for key, path in (named_file(item, name) for item in items):
            if key in files:
                raise InputError(f"{name} names {key} twice")
            files[key] = path
        return files

    return repeated(name, metavar, help, *other_names, callback=as_dictionary, **settings)


def named_file(item: str, option_name: str) -> tuple[str, str]:
    name, _, path = item.partition("=")
    if not name or not path:
        raise InputError(f"expected {option_name} NAME=FILE, not {item}")
    return name, path


def output(metavar: str, help: str, required: bool = True) -> Decorator:
    return option("-o", metavar, help, "--output", required=required)


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


genome = option("--genome", "FASTA", "The target genome. Without it, the alignment must hold 99% of it.")
alignment = repeated("--alignment", "MAF", "The target aligned to its informants.")
tree = option("--tree", "NWK", "The species tree: Newick, a PHAST .mod file or a Cactus seqFile.")
target = option("--target", "NAME", "The target's species name in the alignment and the tree.")
evidence = together(
    repeated("--evidence", "[NAME=]FILE", "Proteins, junctions, transcripts, other genes or a numeric track."),
    by_name("--informant-genes", "SPECIES=FILE", "An informant's annotated genes, in any format of --genes."),
)
inputs = together(genome, alignment, tree, target, evidence)
genes = option("--genes", "GFF", "Known genes, all or some: GFF3, GTF, BED12, GenBank or EMBL. By default, none.")
model = option("--model", "MODEL", "A model that `train` wrote.", required=True)
config = option("--config", "YAML", "Settings, such as the genetic code or the features to use.")
pretrained = option("--pretrained", "FILE", "What `pretrain` wrote, in place of the network and weights that ship.")
force = flag("--force", "Go on where the genes are likely to be wrong. It replaces no file.")
threads = option("--threads", "N", "By default, all the cores that this process may use.", type=click.IntRange(1, 1024))
overwrite = flag("--overwrite", "Also replace files that phylocrf did not make, or that have been changed.")
folder = together(overwrite, output("DIR", "The folder for the results. Steps that are done there are skipped."))

prediction = together(
    click.option(
        "--decode",
        type=click.Choice(["viterbi", "posterior"]),
        help="The likeliest parse, or the parse with the likeliest exons, which is the default.",
    ),
    option("--min-probability", "P", "Leave out transcripts with a lower score.", default=0.0),
    option(
        "--min-protein-length",
        "N",
        "Leave out shorter proteins, unless evidence supports them.",
        type=click.IntRange(0),
        default=30,
    ),
    flag("--isoforms", "Add other likely transcripts of each gene."),
    click.option("--utrs/--no-utrs", default=True, help="Add the UTRs that reads or transcripts show, as by default."),
    click.option(
        "--filter-transposons/--no-filter-transposons",
        default=True,
        help="Set aside transposons and pseudogenes, as by default.",
    ),
    option("--prefix", "TEXT", "Genes are named this and a number.", default="g"),
    option("--scheduler", "ADDRESS", "Send the work to this dask scheduler."),
    option("--work-dir", "DIR", "Keep finished windows here, so that a killed run resumes."),
)
"""The options of `predict_dataset` that `predict`, `annotate` and `clade` pass on."""

one_genome = together(
    repeated("--region", "SEQ[:A-B]", "Only the genes that overlap it.", "regions"),
    option("--repeats", "FILE", "RepeatMasker's .out, GFF or BED, in place of a soft mask."),
    option("--keep", "GFF", "Genes that come out unchanged. The others are predicted around them."),
    option("--previous", "GFF", "An earlier annotation, whose IDs the matching genes keep."),
    option("--locus-tag", "PREFIX", "The registered prefix, for a feature table or flat file."),
    option("--organism", "NAME", "The scientific name, for a flat file."),
)
"""Those that hold for one genome alone, and so not for `clade`."""


def input_files(given: dict[str, Any]) -> list[str | None]:
    """The files that the options of `inputs` name."""
    listed = [*(given["alignment"] or ()), *(given["evidence"] or ()), *given["informant_genes"].values()]
    return [given["genome"], given["tree"], *listed]
