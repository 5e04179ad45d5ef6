"""How often an assembly's sequences end inside a gene. The usual weights suppose that they end just anywhere."""

from collections.abc import Sequence

import numpy as np

from phylocrf.grammar.sites import CUTS
from phylocrf.model.weight_sets import WeightSet
from phylocrf.training.data.examples import Example

_LEANING = 20  # so many ends outweigh that supposition
_SCALE = 1.5  # weights are sharper than log-odds
_LOWEST = -5.0  # a gene that is plainly cut must still be found


def for_sequence_ends(examples: Sequence[Example]) -> WeightSet:
    """The change in the log-odds of a partial gene. Over the rounds of self-training, this is EM."""
    genic = sum(end - start for example in examples for start, end in example.gene_spans)
    expected = np.clip(genic / max(sum(len(example.block) for example in examples), 1), 0.05, 0.95)
    ends = [cut for example in examples for cut in example.cut_ends]
    observed = (sum(ends) + _LEANING * expected) / (len(ends) + _LEANING)
    change = np.clip(_SCALE * np.log(observed / (1 - observed) * (1 - expected) / expected), _LOWEST, 0)
    weights = {f"lengths.{kind.name.lower()}": float(change) for kind in CUTS}
    return WeightSet(final=weights)
