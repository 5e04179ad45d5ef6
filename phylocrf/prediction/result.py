"""Predicted genes, and the files that they write."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np

from phylocrf.errors import InputError
from phylocrf.formats.bigwig import write_bigwig
from phylocrf.formats.fasta import format_record
from phylocrf.formats.files import FilePath, atomic, atomic_text, check_outputs, input_paths
from phylocrf.formats.genes.features import Submission
from phylocrf.formats.genes.gff3 import format_header, format_set_aside
from phylocrf.formats.genes.write import check_locus_tag, format_of, write_genes
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.region import Span
from phylocrf.prediction.kept import Kept
from phylocrf.prediction.previous import Previous
from phylocrf.prediction.sieve import SetAside
from phylocrf.prediction.spool import Spool
from phylocrf.prediction.window_calls import WindowCalls, translated

log = logging.getLogger(__name__)

Destination = FilePath | IO[str]
"""A file, which is written whole or not at all, or an open text stream."""


class Prediction:
    """Predicted genes in the genome's order, as `Model.predict` returns them.

    They are held in a temporary file, and can be iterated any number of times. `len` gives their number.

    Attributes
    ----------
    lengths : dict
        The length of each sequence of the genome.
    bases, transcripts, partial : int
        How many bases were searched, how many transcripts were found, and how many genes are partial.
    transposons : sequence of (Gene, str, str)
        The genes that were set aside, each with "transposon" or "pseudogene", and the reason. They have no names.
    previous : Previous or None
        What became of the genes of an earlier annotation. Printing it gives the counts.
    """

    def __init__(
        self,
        windows: Iterable[WindowCalls],
        lengths: Mapping[str, int],
        code: GeneticCode,
        inputs: Iterable[FilePath] = (),
        *,
        kept: Kept | None = None,
        previous: Previous | None = None,
        submission: Submission | None = None,
        transposons: Sequence[SetAside] = (),
    ) -> None:
        self.transposons = transposons
        self._kept, self.previous, self._submission = kept, previous, submission
        self.lengths, self.code, self._inputs = lengths, code, input_paths(inputs)
        self.bases = self.transcripts = self.partial = self._genes = 0
        self._windows = Spool(map(self._counted, windows))

    def _counted(self, window: WindowCalls) -> WindowCalls:
        self.bases += window.span.end - window.span.start
        self._genes += len(window.calls)
        self.transcripts += sum(len(call.gene.transcripts) for call in window.calls)
        self.partial += sum(call.gene.transcripts[0].partial for call in window.calls)
        return window

    def __len__(self) -> int:
        return self._genes

    def __iter__(self) -> Iterator[Gene]:
        return (call.gene for window in self._windows for call in window.calls)

    def __str__(self) -> str:
        transcripts = f" with {self.transcripts:,} transcripts" if self.transcripts > len(self) else ""
        return f"{len(self):,} genes ({self.partial:,} partial){transcripts} in {self.bases:,} bases"

    def coding_sequences(self, one_per_gene: bool = False) -> Iterator[tuple[Transcript, str]]:
        """The spliced bases of each transcript.

        Parameters
        ----------
        one_per_gene : bool, optional
            Only each gene's first transcript, which is a predicted gene's best.

        Yields
        ------
        (Transcript, str)
            The bases run from the first whole codon to the end of the stop codon.
        """
        for window in self._windows:
            for gene, spliced in window.calls:
                pairs = [(t, bases[t.phase :]) for t, bases in zip(gene.transcripts, spliced, strict=True)]
                yield from pairs[:1] if one_per_gene else pairs

    def proteins(self, one_per_gene: bool = False) -> Iterator[tuple[Transcript, str]]:
        """The translation of each transcript.

        Parameters
        ----------
        one_per_gene : bool, optional
            As for `coding_sequences`.

        Yields
        ------
        (Transcript, str)
            The protein has no stop, and X for a codon with an unknown base.
        """
        return ((one, translated(bases, self.code)) for one, bases in self.coding_sequences(one_per_gene))

    def coding_probability(self) -> Iterator[tuple[Span, np.ndarray]]:
        """The probability that each base is coding.

        Yields
        ------
        (Span, numpy.ndarray)
            Spans in order, each with float32 (2, length): the plus and the minus strand, to the nearest 0.004.

        Raises
        ------
        InputError
            If the prediction was made without `posteriors=True`.
        """
        for window in self._windows:
            if window.span.start == window.span.end:  # a kept gene where nothing was searched
                continue
            if not window.coding:
                raise InputError("coding probabilities were not kept: predict with posteriors=True")
            yield window.span, window.coding_probability

    def write(
        self,
        genes: Destination | list[Destination] | None = None,
        *,
        format: str | None = None,
        proteins: Destination | None = None,
        cds: Destination | None = None,
        posteriors: FilePath | None = None,
        changes: Destination | None = None,
        transposons: Destination | None = None,
        one_per_gene: bool = False,
    ) -> None:
        """Write all the files that are named or, on failure, none.

        Parameters
        ----------
        genes : path or text stream, or a list of them, optional
            For the genes.
        format : {"gff3", "gtf", "bed", "tbl", "genbank", "embl"}, optional
            By default the extension decides, and a stream gets GFF3. The last three need the prediction's `locus_tag`.
        proteins : path or text stream, optional
            For the proteins, as FASTA.
        cds : path or text stream, optional
            For the coding sequences, as FASTA.
        posteriors : path, optional
            For the coding probabilities. "x.bw" stands for x.plus.bw and x.minus.bw.
        changes : path or text stream, optional
            For the table of what became of the genes of the `previous` annotation.
        transposons : path or text stream, optional
            For the genes of transposons and the pseudogenes that were set aside, as GFF3.
        one_per_gene : bool, optional
            The proteins and coding sequences are those of each gene's first transcript alone.

        Raises
        ------
        InputError
            If the format is unknown, or a file cannot be written, is named twice or is an input of the prediction.
        """
        bigwigs = strand_paths(posteriors)
        annotations = genes if isinstance(genes, list) else [] if genes is None else [genes]
        formats = [format_of(_path(destination), format) for destination in annotations]
        check_locus_tag(formats, self._submission.locus_tag if self._submission else None)
        check_changes(changes, self.previous)
        check_outputs([*map(_path, [*annotations, proteins, cds, changes, transposons]), *bigwigs], self._inputs)
        with ExitStack() as finishing:
            for strand, path in enumerate(bigwigs):
                pieces = ((span, probability[strand]) for span, probability in self.coding_probability())
                write_bigwig(finishing.enter_context(atomic(path)), self.lengths, pieces)
            for destination, records in ((proteins, self.proteins), (cds, self.coding_sequences)):
                if destination is not None:
                    stream = _opened(destination, finishing)
                    stream.writelines(
                        format_record(transcript.name, letters) for transcript, letters in records(one_per_gene)
                    )
                    stream.flush()
            if changes is not None and self.previous:
                self.previous.write_table(stream := _opened(changes, finishing))
                stream.flush()
            if transposons is not None:
                (stream := _opened(transposons, finishing)).write(format_header(self.lengths))
                stream.writelines(format_set_aside(*one, number) for number, one in enumerate(self.transposons, 1))
                stream.flush()
            for destination, its_format in zip(annotations, formats, strict=True):
                self._write_genes(stream := _opened(destination, finishing), its_format)
                stream.flush()

    def _write_genes(self, stream: IO[str], format: str) -> None:
        kept = self._kept
        if kept and kept.format == format:
            predicted = (gene for gene in self if gene.name not in kept.identifiers)
            write_genes(predicted, stream, self.lengths, format, passages=kept.passages)
            return
        if kept:
            count = len(kept.calls)
            log.warning("in %s, the %d kept coding genes are written anew, and no other kept feature is", format, count)
        write_genes(self, stream, self.lengths, format, self._submission)


def check_changes(changes: object, previous: object) -> None:
    if changes is not None and previous is None:
        raise InputError("a table of changes needs an earlier annotation: give --previous")


def strand_paths(path: FilePath | None) -> list[Path]:
    """coding.bw stands for coding.plus.bw and coding.minus.bw."""
    if path is None:
        return []
    path = Path(path)
    stem, suffix = (path.stem, path.suffix) if path.suffix.lower() in (".bw", ".bigwig") else (path.name, ".bw")
    return [path.parent / f"{stem}.{strand}{suffix}" for strand in ("plus", "minus")]


def _path(destination: Destination | None) -> FilePath | None:
    return destination if isinstance(destination, str | os.PathLike) else None


def _opened(destination: Destination, stack: ExitStack) -> IO[str]:
    return stack.enter_context(atomic_text(destination)) if isinstance(destination, str | os.PathLike) else destination
