"""Carries an earlier annotation's IDs over to the new genes that match, and records what became of each."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, groupby
from typing import IO, Self

from phylocrf.dataset.annotation import check_on_genome
from phylocrf.formats.files import FilePath, Source
from phylocrf.formats.genes.differences import Difference, write_tsv
from phylocrf.formats.genes.identifiers import read_identifiers
from phylocrf.formats.genes.read import parse_genes
from phylocrf.genome.genes import Gene, Transcript, named_transcripts
from phylocrf.genome.overlaps import bases_covered, overlaps

KEPT, CHANGED, SPLIT, MERGED, ADDED, DROPPED = FATES = ("kept", "changed", "split", "merged", "added", "dropped")
MIN_SHARED = 0.5
"""Of the smaller one's coding bases. Below, two genes are neighbours that overlap, and not versions of one gene."""

Link = tuple[int, int]
"""The index of an earlier gene or transcript, and that of a new one."""


class Previous:
    """Names one stream of new genes after an earlier annotation of the same assembly.

    Parameters
    ----------
    genes : iterable of Gene
        The earlier coding genes.
    used : iterable of str
        Any other IDs that the earlier annotation used.
    reserved : iterable of str
        IDs that no gene or transcript is given. A new gene that already has one as its name is left as it is.
    prefix : str
        A gene that inherits no ID gets this and a number, above all that are used or reserved.
    """

    def __init__(
        self, genes: Iterable[Gene], used: Iterable[str] = (), reserved: Iterable[str] = (), prefix: str = "g"
    ) -> None:
        self._reserved = frozenset(reserved)
        self._given = set(self._reserved)
        self._used = {*used, *self._reserved}
        self._waiting: dict[str, list[Gene]] = defaultdict(list)
        for gene in sorted(genes, key=lambda gene: gene.start):
            self._waiting[gene.sequence].append(gene)
            self._used |= {gene.name, *(name for name, _ in named_transcripts(gene))}
        numbered = re.compile(rf"{re.escape(prefix)}([0-9]{{1,18}})(?:\.|$)")
        highest = max((int(match[1]) for name in self._used if (match := numbered.match(name))), default=0)
        self._fresh = (f"{prefix}{number}" for number in count(highest + 1))
        self._differences: list[Difference] = []

    @classmethod
    def read(cls, path: FilePath, sequences: Collection[str], reserved: Iterable[str] = (), prefix: str = "g") -> Self:
        """Read the earlier annotation from a file.

        Parameters
        ----------
        path : path
            GFF3, GTF, BED12, GenBank or EMBL.
        sequences : collection of str
            The names of the genome's sequences.
        reserved, prefix
            As for the class.

        Returns
        -------
        Previous

        Raises
        ------
        InputError
            If the file is faulty, or has no coding gene on the genome's sequences.
        """
        source = Source(path)
        source.seekable()  # It is read twice, and may be a pipe.
        genes = parse_genes(source, sequences)
        check_on_genome(genes, sequences, path)
        return cls(genes, read_identifiers(source), reserved, prefix)

    def rename(self, genes: Iterable[Gene]) -> Iterator[Gene]:
        """Give new genes and their transcripts their IDs.

        Parameters
        ----------
        genes : iterable of Gene
            Those of a sequence must come together, and are held in memory together.

        Yields
        ------
        Gene
            Each gene, in the same order and with its transcripts in the same order.
        """
        for sequence, group in groupby(genes, lambda gene: gene.sequence):
            earlier, new = self._waiting.pop(sequence, []), list(group)
            near = [(old, index) for index, olds in enumerate(overlaps(new, earlier)) for old in olds]
            links = _ranked(near, [gene.transcripts for gene in earlier], [gene.transcripts for gene in new])
            # A gene that has its name already goes with the earlier gene of that name, however little they share.
            namesakes = [(old, at) for old, at in near if earlier[old].name == new[at].name in self._reserved]
            links = list(dict.fromkeys(namesakes + links))
            heirs = _paired(links)
            named = [self._named(gene, earlier[heirs[at]] if at in heirs else None) for at, gene in enumerate(new)]
            self._differences += _fates(earlier, named, links, heirs)
            yield from named

    @property
    def differences(self) -> list[Difference]:
        """What became of every gene, once `rename` has run to its end."""
        dropped = (Difference(DROPPED, (gene,), ()) for genes in self._waiting.values() for gene in genes)
        return [*self._differences, *dropped]

    def write_table(self, stream: IO[str]) -> None:
        """Write what was kept, changed, split, merged, added and dropped.

        Parameters
        ----------
        stream : text stream
            For a table with tabs, sorted by place.
        """
        write_tsv(self.differences, stream, ("previous", "new"))

    def __str__(self) -> str:
        counts = Counter(difference.kind for difference in self.differences)
        return ", ".join(f"{counts[fate]:,} {fate}" for fate in FATES)

    def _named(self, gene: Gene, earlier: Gene | None) -> Gene:
        if gene.name in self._reserved:
            return gene
        name = self._claim(earlier.name if earlier else "", self._fresh)
        olds = list(named_transcripts(earlier)) if earlier and earlier.name == name else []
        every = [(old, index) for old in range(len(olds)) for index in range(len(gene.transcripts))]
        heirs = _paired(_ranked(every, [(old,) for _, old in olds], [(new,) for new in gene.transcripts]))
        fresh = (f"{name}.t{number}" for number in count(1))
        transcripts = (
            replace(transcript, name=self._claim(olds[heirs[index]][0] if index in heirs else "", fresh))
            for index, transcript in enumerate(gene.transcripts)
        )
        return replace(gene, name=name, transcripts=tuple(transcripts))

    def _claim(self, inherited: str, fresh: Iterator[str]) -> str:
        """The inherited ID if there is one and it is free, or else the first fresh one that was never used."""
        free = inherited and inherited not in self._given
        name = inherited if free else next(name for name in fresh if name not in self._used)
        self._given.add(name)
        self._used.add(name)
        return name


def _chains(transcripts: Iterable[Transcript]) -> set[object]:
    return {transcript.exons for transcript in transcripts}


def _ranked(
    links: list[Link], earlier: Sequence[tuple[Transcript, ...]], new: Sequence[tuple[Transcript, ...]]
) -> list[Link]:
    """Those that share enough, best first: with all isoforms the same, with one the same, then by shared bases."""
    merits = {}
    for link in links:
        one, other = earlier[link[0]], new[link[1]]
        sizes = bases_covered(one), bases_covered(other)
        shared = sum(sizes) - bases_covered(one + other)
        exact = bool(_chains(one) & _chains(other))
        if exact or shared >= MIN_SHARED * min(sizes):
            merits[link] = _chains(one) == _chains(other), exact, shared
    return sorted(merits, key=merits.__getitem__, reverse=True)


def _paired(links: list[Link]) -> dict[int, int]:
    """The earlier partner of each new one that has one, by greedy matching of the ranked links."""
    heirs: dict[int, int] = {}
    taken = set()
    for old, new in links:
        if new not in heirs and old not in taken:
            heirs[new] = old
            taken.add(old)
    return heirs


def _fates(earlier: list[Gene], new: list[Gene], links: list[Link], heirs: dict[int, int]) -> Iterator[Difference]:
    """A gene that has no partner joins the changed gene that it shares most with, as part of a split or merger."""
    same = {at for at, old in heirs.items() if _chains(earlier[old].transcripts) == _chains(new[at].transcripts)}
    partners = {old: at for at, old in heirs.items()}
    sources = {at: [old] for at, old in heirs.items()}
    pieces = {at: [at] for at in heirs}
    placed_old, placed_new = set(partners), set(heirs)
    for old, at in links:
        if old not in placed_old and at not in same:
            sources[at].append(old)
            placed_old.add(old)
        elif at not in placed_new and partners[old] not in same:
            pieces[partners[old]].append(at)
            placed_new.add(at)
    for at in heirs:
        fate = KEPT if at in same else MERGED if len(sources[at]) > 1 else SPLIT if len(pieces[at]) > 1 else CHANGED
        yield Difference(fate, tuple(earlier[old] for old in sources[at]), tuple(new[piece] for piece in pieces[at]))
    yield from (Difference(ADDED, (), (gene,)) for at, gene in enumerate(new) if at not in placed_new)
    yield from (Difference(DROPPED, (gene,), ()) for old, gene in enumerate(earlier) if old not in placed_old)
