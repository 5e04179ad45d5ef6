"""Annotating the genomes of a clade together: one model, two passes, and groups of orthologs."""

import inspect
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from phylocrf.config import Config, load_settings
from phylocrf.dataset import Paths, as_paths
from phylocrf.dataset.stored import STORE, store_among
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, input_paths
from phylocrf.parallel import Progress, usable_cores
from phylocrf.prediction import FILE_OPTIONS, predict_dataset
from phylocrf.predictor import Model
from phylocrf.workflows.annotate.job import CDS, GENES, MODEL, PROTEINS, REPORT, TRANSPOSONS, TREE
from phylocrf.workflows.cache import Steps
from phylocrf.workflows.clade.members import ALIGNMENTS, read_members
from phylocrf.workflows.clade.passes import FIRST
from phylocrf.workflows.clade.run import MISSING, ORTHOLOGS, SKETCH, Run

_OF_ONE_GENOME = ("regions", "posteriors", *FILE_OPTIONS, "locus_tag", "organism")


def annotate_clade(
    genomes: Mapping[str, FilePath] | FilePath,
    *,
    output: FilePath,
    genes: Mapping[str, FilePath] | None = None,
    evidence: Mapping[str, Paths] | None = None,
    alignment: Paths = (),
    tree: FilePath | None = None,
    config: Config = None,
    pretrained: FilePath | None = None,
    model: FilePath | None = None,
    cds: bool = False,
    force: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> dict[str, Path]:
    """Annotate related genomes together, so that their genes agree, and group their orthologs.

    Parameters
    ----------
    genomes : dict or path
        Each genome's FASTA file by its name, or a YAML file that lists them.
    output : path
        The folder for the results. Steps that are up to date there are skipped.
    genes : dict, optional
        The known genes of some genomes, each a file by the genome's name. They come out as they are.
    evidence : dict, optional
        The files of evidence of some genomes, by the genome's name. Each may be "TRACK=FILE".
    alignment : path or list of paths, optional
        MAF files of all the genomes, on any reference. By default, pairs are aligned with LAST.
    tree : path, optional
        The species tree. By default, one is estimated from the words that the genomes share.
    config : path, dict or Settings, optional
        The settings of training.
    pretrained : path, optional
        A file from `pretrain`, in place of the network and weights that ship with the package.
    model : path, optional
        A model to adapt to each genome, in place of training one.
    cds : bool, optional
        Also write each genome's cds.fna.
    force : bool, optional
        Go on where the genes are likely to be wrong. It never replaces a file.
    overwrite : bool, optional
        Also replace files that phylocrf did not make, or that have been changed since.
    threads : int, optional
        By default, all the cores that the process may use.
    progress : callable, optional
        Called with (stage, done, total).
    **options
        Those of `predict` that can hold for every genome. In a text, "{name}" stands for each genome's name.

    Returns
    -------
    dict
        The path of each genome's genes.gff3, by its name.

    Raises
    ------
    InputError
        If an input is faulty, another run is using the folder, or a file there must not be replaced.
    """
    inspect.signature(predict_dataset).bind_partial(**options)  # A misspelt option must not wait for the last step.
    members = read_members(genomes, genes or {}, evidence or {})
    alignments = as_paths(alignment)
    if refused := [name for name in _OF_ONE_GENOME if options.get(name)]:
        raise InputError(f"{refused[0]} is an option for one genome: use `annotate` or `predict`")
    if model and config:
        raise InputError("a model is already trained, so it takes no settings")
    if store_among(alignments):
        raise InputError("a stored alignment has one target, and a clade needs each genome as one: give the MAF")
    given = Model.load(model) if model else None
    settings = given.settings if given else load_settings(config)
    if settings.informants is not None and not given:
        raise InputError("a clade chooses each genome's informants, so the settings cannot name them")
    listed = [path for path in input_paths([config, genomes]) if path.is_file()]
    files = [*(file for member in members.values() for file in member.files), *alignments, tree, pretrained, model]
    with ExitStack() as stack:

        def steps(folder: str, outputs: list[str]) -> Steps:
            label = folder and f"{folder}/"
            return stack.enter_context(Steps(Path(output, folder), outputs, [*files, *listed], overwrite, label))

        results = [GENES, TRANSPOSONS, PROTEINS, *([CDS] if cds else [])]
        top = steps("", [TREE, *([] if model else [MODEL]), ORTHOLOGS, MISSING, REPORT])
        folders = {name: steps(name, [SKETCH, STORE, FIRST, *results]) for name in members}
        threads = threads or usable_cores()
        run = Run(members, top, folders, alignments, tree, settings, pretrained, force, threads, progress)
        run.survey()
        if not alignments:
            run.align(steps(ALIGNMENTS, list(run.pairs.values())), options.get("scheduler"))
        run.store()
        model_file = Path(model) if model else run.train()
        run.predict(model_file, results, options)
        run.compare(model_file)
    return {name: Path(output, name, GENES) for name in members}
