"""Names in messages: a short list of them, and those that do not match across files."""

import re
from collections.abc import Collection, Iterable
from itertools import islice

SHOWN = 8


def listing(names: Collection[str]) -> str:
    more = f" and {len(names) - SHOWN} more" if len(names) > SHOWN else ""
    return ", ".join(name[:80] for name in islice(names, SHOWN)) + more or "none"


def unknown_sequences(names: Collection[str], genome: Collection[str], whose: str = "the genome") -> str:
    """Both lists of names, and the likely meaning of one of the unknown ones."""
    return f"it names {listing(names)}; {whose} has {listing(genome)}{_suggestion(names, genome)}"


def _suggestion(names: Iterable[str], genome: Iterable[str]) -> str:
    by_stem = {_stem(name): name for name in genome}
    hints = (f"; should {name} be {by_stem[_stem(name)]}?" for name in names if _stem(name) in by_stem)
    return next(hints, "")


def _stem(name: str) -> str:
    """Without case, a "chr" before it or a version after it."""
    return re.sub(r"^chr(omosome)?_?0*|\.\d+$", "", name.lower())
