"""Joining the parses of overlapping windows into the parse of a whole sequence.

Two parses agree if both are intergenic at a base that is well inside both windows, and one of them has seen the genes
on either side of it. They are joined there. Where neighbours do not agree, a bridge across their seam is parsed, and
doubled on either side until it agrees with both.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping

from phylocrf.genome.genes import Interval
from phylocrf.genome.region import Span
from phylocrf.genome.windows import MARGIN, MAX_REACH
from phylocrf.prediction.window_calls import WindowCalls

log = logging.getLogger(__name__)

# A parse is not trusted this near to its window's end.
_GUARD = MARGIN // 2
# Longer than all but a few introns of a mammal. Two parses that both have no gene for this long agree.
_LONG_GAP = 400_000


def stitch(
    windows: Iterable[WindowCalls], parse: Callable[[Span], WindowCalls], lengths: Mapping[str, int]
) -> Iterator[WindowCalls]:
    """Stretches without overlaps, in order. Each is yielded once no bridge can change it."""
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


def _join(left: WindowCalls, right: WindowCalls) -> WindowCalls | None:
    """One parse for the two, or None if they do not agree."""
    if right.span.start <= left.span.start:
        return right
    if right.span.end <= left.span.end:
        return left
    cut = next((cut for cut in _intergenic_in_both(left, right) if _is_no_intron(cut, left, right)), None)
    return None if cut is None else _joined_at(left, cut, right)


def _joined_at(left: WindowCalls, cut: int, right: WindowCalls) -> WindowCalls:
    return left.part(left.span.start, cut).then(right.part(cut, right.span.end))


def _bridge(left: WindowCalls, right: WindowCalls, parse: Callable[[Span], WindowCalls], length: int) -> WindowCalls:
    sequence, seam = left.span.sequence, left.span.end - MARGIN
    before = _first_reach(seam - gene.end if gene.end <= seam else seam - gene.start for gene, _ in left.calls)
    after = _first_reach(gene.start - seam if gene.start >= seam else gene.end - seam for gene, _ in right.calls)
    tried = None
    while tried != (before, after):
        tried = before, after
        bridge = parse(Span(sequence, max(left.span.start, seam - before), min(length, seam + after)))
        near, far = _join(left, bridge), _join(bridge, right)
        if near and far and (joined := _join(near, right)):
            return joined
        before = before if near and not far else min(2 * before, MAX_REACH)
        after = after if far and not near else min(2 * after, MAX_REACH)
    log.warning(
        "%s: a gene near base %d spans more than %d bases, and is given in parts", sequence, seam, MAX_REACH - MARGIN
    )
    return _joined_at(left, max([seam, *(gene.end for gene, _ in left.calls if gene.start < seam)]), right)


def _first_reach(distances: Iterable[int]) -> int:
    """To the nearest end of a gene, and a margin beyond."""
    return 2 * MARGIN + min((distance for distance in distances if 0 <= distance <= _LONG_GAP), default=0)


def _intergenic_in_both(left: WindowCalls, right: WindowCalls) -> list[int]:
    """One base of each stretch that both leave intergenic. Those furthest from the two windows' ends come first."""
    first, last = right.span.start + _GUARD, left.span.end - _GUARD
    middle = (first + last) // 2
    free = []
    for start, end in [*sorted(_genic(left) + _genic(right)), (last, last)]:
        if first <= min(start, last):
            free.append(min(max(first, middle), start, last))
        first = max(first, end)
    return sorted(free, key=lambda cut: abs(cut - middle))


def _is_no_intron(cut: int, left: WindowCalls, right: WindowCalls) -> bool:
    """A long intron looks intergenic to a window that lacks one of its ends, so one window must see both."""
    start = max((gene.end for gene, _ in left.calls if gene.end <= cut), default=None)
    end = min((gene.start for gene, _ in right.calls if gene.start >= cut), default=None)
    if start is None or end is None or end - start > _LONG_GAP:
        return True
    return end <= left.span.end - _GUARD or start >= right.span.start + _GUARD


def _genic(stretch: WindowCalls) -> list[Interval]:
    """The genes' extents. An outermost gene that is open on its outer side may go on in an intron to the very end."""
    extents = [[gene.start, gene.end] for gene, _ in stretch.calls]
    if extents and any(isoform.open_ends[0] for isoform in stretch.calls[0].gene.transcripts):
        extents[0][0] = stretch.span.start
    last = max(range(len(extents)), key=lambda index: extents[index][1], default=0)
    if extents and any(isoform.open_ends[1] for isoform in stretch.calls[last].gene.transcripts):
        extents[last][1] = stretch.span.end
    return [(start, end) for start, end in extents]
