"""Joining the parses of overlapping windows into the parse of a whole sequence.

Two parses agree if both are intergenic at some base that is well inside both windows, and are joined there. Where
neighbours do not agree, a bridge across their seam is parsed, and doubled on either side until it agrees with both.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping

from phylocrf.genes import Gene, Interval
from phylocrf.prediction.stretch import Stretch
from phylocrf.prediction.windows import MARGIN, MAX_REACH
from phylocrf.region import Span

log = logging.getLogger(__name__)


def stitch(
    windows: Iterable[Stretch], parse: Callable[[Span], Stretch], lengths: Mapping[str, int]
) -> Iterator[Stretch]:
    """Stretches without overlaps, in order. Only what a bridge could still change is held back."""
    held = None
    for window in windows:
        if held is None:
            held = window
        elif window.span.sequence != held.span.sequence or window.span.start >= held.span.end:
            yield held
            held = window
        else:
            held = _join(held, window) or _bridge(held, window, parse, lengths[window.span.sequence])
            settled = held.span.end - MAX_REACH - 2 * MARGIN
            settled = min([settled, *(gene.start for gene, _ in held.calls if gene.end > settled)])
            if settled > held.span.start:
                yield held.part(held.span.start, settled)
                held = held.part(settled, held.span.end)
    if held is not None:
        yield held


def _join(left: Stretch, right: Stretch) -> Stretch | None:
    """One parse for the two, or None if they do not agree."""
    if right.span.start <= left.span.start:
        return right
    if right.span.end <= left.span.end:
        return left
    cut = _intergenic_in_both(left, right)
    return None if cut is None else left.part(left.span.start, cut).then(right.part(cut, right.span.end))


def _bridge(left: Stretch, right: Stretch, parse: Callable[[Span], Stretch], length: int) -> Stretch:
    sequence, seam = left.span.sequence, left.span.end - MARGIN
    before = after = 4 * MARGIN
    while max(before, after) <= MAX_REACH:
        bridge = parse(Span(sequence, max(left.span.start, seam - before), min(length, seam + after)))
        near, far = _join(left, bridge), _join(bridge, right)
        if near and far and (joined := _join(near, right)):
            return joined
        before *= 1 if near and not far else 2
        after *= 1 if far and not near else 2
    log.warning(
        "%s: a gene near base %d spans more than %d bases, and is given in parts", sequence, seam, MAX_REACH - MARGIN
    )
    cut = max([seam, *(gene.end for gene, _ in left.calls if gene.start < seam)])
    return left.part(left.span.start, cut).then(right.part(cut, right.span.end))


def _intergenic_in_both(left: Stretch, right: Stretch) -> int | None:
    """The agreed base that is furthest from the two windows' ends."""
    first, last = right.span.start + MARGIN // 2, left.span.end - MARGIN // 2
    middle = (first + last) // 2
    free = []
    for start, end in [*sorted(_genic(left) + _genic(right)), (last, last)]:
        if first <= min(start, last):
            free.append(min(max(first, middle), start, last))
        first = max(first, end)
    return min(free, key=lambda cut: abs(cut - middle), default=None)


def _genic(stretch: Stretch) -> list[Interval]:
    """The genes' extents. An outermost gene that is open on its outer side may go on in an intron to the very end."""
    extents = [[gene.start, gene.end] for gene, _ in stretch.calls]
    if extents and _is_open(stretch.calls[0].gene, "left"):
        extents[0][0] = stretch.span.start
    if extents and _is_open(stretch.calls[-1].gene, "right"):
        extents[-1][1] = stretch.span.end
    return [(start, end) for start, end in extents]


def _is_open(gene: Gene, side: str) -> bool:
    five_prime = (side == "left") == (gene.strand == "+")
    return not all(isoform.has_start if five_prime else isoform.has_stop for isoform in gene.transcripts)
