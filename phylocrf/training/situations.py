"""The combinations of inputs that get weights of their own, so that a model predicts well from whatever it is given."""

from collections.abc import Iterable, Sequence
from itertools import product

from phylocrf.region import ALIGNMENT, MASK
from phylocrf.training.examples import Example

# An input is given weights only if the sequences that have it hold this many genes, or half of them all.
_FEWEST_GENES = 30


def situations(examples: Sequence[Example]) -> list[frozenset[str]]:
    """The best informed first: with and without the alignment, the mask and the evidence.

    With both alignment and mask, as far as there are any, also without each track and with each alone.
    """
    present = frozenset().union(*(example.block.inputs for example in examples))
    tracks = present - {ALIGNMENT, MASK}
    some = [*(tracks - {track} for track in sorted(tracks)), *({track} for track in sorted(tracks))]
    combined = [present, *(present - tracks | own for own in some)]
    combined += (present.difference(*lacking) for lacking in product(([], [ALIGNMENT]), ([], tracks), ([], [MASK])))
    enough = min(_FEWEST_GENES, _genes(examples) / 2)
    return [
        inputs
        for inputs in dict.fromkeys(combined)
        if _genes(own for own in examples if own.block.inputs >= inputs) >= enough
    ]


def _genes(examples: Iterable[Example]) -> int:
    return sum(len(example.genes) for example in examples)
