"""Taking the genes of transposons, and processed pseudogenes, out of a prediction."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from phylocrf.dataset import Dataset
from phylocrf.dataset.repeats import WithRepeats
from phylocrf.formats.genes.gff3 import PSEUDOGENE, TRANSPOSON
from phylocrf.genome.genes import Gene
from phylocrf.model.gene_model import GeneModel
from phylocrf.parallel import in_order
from phylocrf.prediction.pseudogenes import Pseudogenes
from phylocrf.prediction.pseudogenes.parents import Parent
from phylocrf.prediction.spool import Spool
from phylocrf.prediction.transposons import Transposons
from phylocrf.prediction.window_calls import Call, WindowCalls

_NAMES = {TRANSPOSON: "transposon gene", PSEUDOGENE: "processed pseudogene"}


class SetAside(NamedTuple):
    gene: Gene
    kind: str
    """Either "transposon" or "pseudogene"."""
    reason: str


class Sieve:
    """`set_aside` is whole, and in the genome's order, once `sift` has run to its end."""

    def __init__(self, model: GeneModel, dataset: Dataset) -> None:
        self._code, self._genome = model.code, dataset.genome
        # The baselines and a model of format 1 go on predicting the genes that they did.
        self._by_sequence = model.settings.uses("pretrained")
        classed = dataset.transposons if isinstance(dataset, WithRepeats) else None
        self._transposons = Transposons(model.code, self._by_sequence, classed)
        self.set_aside: list[SetAside] = []

    def sift(self, windows: Iterable[WindowCalls], kept: Iterable[Call], threads: int) -> Iterator[WindowCalls]:
        """A pseudogene's parent may be anywhere, or among the `kept` genes, so all windows are read first."""
        sifted = (self._without(window, TRANSPOSON, self._transposons.reasons(window.calls)) for window in windows)
        if not self._by_sequence:
            yield from sifted
            return
        parents = [Parent.of(call) for call in kept]

        def noting_parents() -> Iterator[WindowCalls]:
            for window in sifted:
                parents.extend(map(Parent.of, window.calls))
                yield window

        spool = Spool(noting_parents())
        pseudogenes = Pseudogenes(parents, self._genome, self._code)

        def judged(record: list[WindowCalls]) -> tuple[list[WindowCalls], Iterator[str]]:
            return record, iter(pseudogenes.reasons([call for window in record for call in window.calls]))

        for record, reasons in in_order(judged, spool.records(), threads):
            for window in record:
                yield self._without(window, PSEUDOGENE, islice(reasons, len(window.calls)))
        self.set_aside.sort(key=lambda one: self._genome.offsets[one.gene.sequence] + one.gene.start)

    def __str__(self) -> str:
        counts = Counter(one.kind for one in self.set_aside)
        return " and ".join(f"{counts[kind]:,} {name}{'s' * (counts[kind] != 1)}" for kind, name in _NAMES.items())

    def _without(self, window: WindowCalls, kind: str, reasons: Iterable[str]) -> WindowCalls:
        judged = list(zip(window.calls, reasons, strict=True))
        self.set_aside += [SetAside(call.gene, kind, reason) for call, reason in judged if reason]
        return window._replace(calls=[call for call, reason in judged if not reason])
