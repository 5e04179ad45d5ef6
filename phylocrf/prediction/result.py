"""Predicted genes, and the files that they write."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import IO

import numpy as np

from phylocrf.errors import InputError
from phylocrf.formats.bigwig import write_bigwig
from phylocrf.formats.fasta import format_record
from phylocrf.formats.files import FilePath, atomic, atomic_text, check_outputs, input_paths, temporary_space
from phylocrf.formats.genes.write import format_of, write_genes
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.genetic_code import CODONS, GeneticCode
from phylocrf.genome.region import Span
from phylocrf.prediction.window_calls import WindowCalls, pack, unpack

# Stretches are packed together until they have this many bases, so that tiny sequences cost little each.
_RECORD_BASES = 200_000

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
    """

    def __init__(
        self,
        windows: Iterable[WindowCalls],
        lengths: Mapping[str, int],
        code: GeneticCode,
        inputs: Iterable[FilePath] = (),
    ) -> None:
        self.lengths, self.code, self._inputs = lengths, code, input_paths(inputs)
        self.bases = self.transcripts = self.partial = self._genes = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it is open for as long as the prediction lives)
        weakref.finalize(self, self._file.raw.close)
        self._offsets = [0]
        record, packed = [], 0
        for window in windows:
            record.append(window)
            self.bases += window.span.end - window.span.start
            if self.bases - packed >= _RECORD_BASES:
                self._keep(record)
                record, packed = [], self.bases
        self._keep(record)

    def _keep(self, record: list[WindowCalls]) -> None:
        genes = [call.gene for window in record for call in window.calls]
        self._genes += len(genes)
        self.transcripts += sum(len(gene.transcripts) for gene in genes)
        self.partial += sum(gene.transcripts[0].partial for gene in genes)
        with temporary_space():
            self._offsets.append(self._offsets[-1] + self._file.write(pack(record)))
            self._file.flush()

    def _stretches(self) -> Iterator[WindowCalls]:
        for start, end in pairwise(self._offsets):
            self._file.seek(start)
            yield from unpack(self._file.read(end - start))

    def __len__(self) -> int:
        return self._genes

    def __iter__(self) -> Iterator[Gene]:
        return (call.gene for window in self._stretches() for call in window.calls)

    def __str__(self) -> str:
        transcripts = f" with {self.transcripts:,} transcripts" if self.transcripts > len(self) else ""
        return f"{len(self):,} genes ({self.partial:,} partial){transcripts} in {self.bases:,} bases"

    def coding_sequences(self) -> Iterator[tuple[Transcript, str]]:
        """The spliced bases of each transcript.

        Yields
        ------
        (Transcript, str)
            The bases run from the first whole codon to the end of the stop codon.
        """
        for window in self._stretches():
            for gene, spliced in window.calls:
                yield from ((t, bases[t.phase :]) for t, bases in zip(gene.transcripts, spliced, strict=True))

    def proteins(self) -> Iterator[tuple[Transcript, str]]:
        """The translation of each transcript.

        Yields
        ------
        (Transcript, str)
            The protein has no stop, and X for a codon with an unknown base.
        """
        letters = dict(zip(CODONS, self.code.amino_acids, strict=True))
        for transcript, bases in self.coding_sequences():
            protein = "".join([letters.get(bases[start : start + 3], "X") for start in range(0, len(bases) - 2, 3)])
            yield transcript, protein.removesuffix("*")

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
        for window in self._stretches():
            if not window.coding:
                raise InputError("coding probabilities were not kept: predict with posteriors=True")
            yield window.span, window.coding_probability

    def write(
        self,
        genes: Destination | None = None,
        *,
        format: str | None = None,
        proteins: Destination | None = None,
        cds: Destination | None = None,
        posteriors: FilePath | None = None,
    ) -> None:
        """Write all the files that are named or, on failure, none.

        Parameters
        ----------
        genes : path or text stream, optional
            For the genes.
        format : {"gff3", "gtf", "bed"}, optional
            By default the extension decides, and a stream gets GFF3.
        proteins : path or text stream, optional
            For the proteins, as FASTA.
        cds : path or text stream, optional
            For the coding sequences, as FASTA.
        posteriors : path, optional
            For the coding probabilities. "x.bw" stands for x.plus.bw and x.minus.bw.

        Raises
        ------
        InputError
            If the format is unknown, or a file cannot be written, is named twice or is an input of the prediction.
        """
        bigwigs = strand_paths(posteriors)
        paths = [path if isinstance(path, str | os.PathLike) else None for path in (genes, proteins, cds)]
        format = format_of(paths[0], format)
        check_outputs([*paths, *bigwigs], self._inputs)
        with ExitStack() as finishing:
            for strand, path in enumerate(bigwigs):
                pieces = ((span, probability[strand]) for span, probability in self.coding_probability())
                write_bigwig(finishing.enter_context(atomic(path)), self.lengths, pieces)
            for destination, records in ((proteins, self.proteins()), (cds, self.coding_sequences())):
                if destination is not None:
                    stream = _opened(destination, finishing)
                    stream.writelines(format_record(transcript.name, letters) for transcript, letters in records)
                    stream.flush()
            if genes is not None:
                stream = _opened(genes, finishing)
                write_genes(self, stream, self.lengths, format)
                stream.flush()


def strand_paths(path: FilePath | None) -> list[Path]:
    """coding.bw stands for coding.plus.bw and coding.minus.bw."""
    if path is None:
        return []
    path = Path(path)
    stem, suffix = (path.stem, path.suffix) if path.suffix.lower() in (".bw", ".bigwig") else (path.name, ".bw")
    return [path.parent / f"{stem}.{strand}{suffix}" for strand in ("plus", "minus")]


def _opened(destination: Destination, stack: ExitStack) -> IO[str]:
    return stack.enter_context(atomic_text(destination)) if isinstance(destination, str | os.PathLike) else destination
