"""Judge how much an annotation lacks, and whether it lacks a whole kind of gene."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylocrf.genome.genes import Gene
from phylocrf.training.data.examples import Example

# Even a finished annotation lacks some of what looks like a gene, mostly transposons and pseudogenes.
_COMPLETE = 0.85
# Only a prediction with an exon this certain is proof of a gene, and then only if it is as long as an ordinary one.
_CERTAIN, _SHORTEST, _ORDINARY = 0.9, 300, 600
_LONG = 1000
# A kind is lacking if, of at least so many sure predictions of that kind, under this share are known.
_ENOUGH, _LACKING = 12, 0.25


class Completeness(NamedTuple):
    share: float
    """Of the surest predictions, those that the annotation knows of."""
    lacking: list[str]
    """The kinds of gene of which it has next to none."""

    @property
    def is_complete(self) -> bool:
        return self.share >= _COMPLETE and not self.lacking


def judge(examples: Sequence[Example], predictions: Sequence[list[Gene]]) -> Completeness:
    """The predictions must come from a model that has not learned the annotation's tastes."""
    known: dict[str, list[bool]] = defaultdict(list)
    for example, genes in zip(examples, predictions, strict=True):
        for gene in genes:
            best = gene.transcripts[0]
            if max(best.exon_posteriors) > _CERTAIN and best.coding_length >= _SHORTEST and not best.partial:
                kinds = [
                    "spliced" if best.introns else "single-exon",
                    "long" if best.coding_length > _LONG else "short",
                ]
                if best.coding_length > _ORDINARY:
                    kinds.append("ordinary")
                for kind in kinds:
                    known[kind].append(example.annotates(gene) or example.doubts(gene))
    ordinary = known.pop("ordinary", [])
    lacking = [kind for kind, flags in sorted(known.items()) if len(flags) >= _ENOUGH and np.mean(flags) < _LACKING]
    return Completeness((sum(ordinary) + 1) / (len(ordinary) + 1), lacking)
