"""One track of evidence, at the genome's addresses.

Introns, exons and sites are few, and are held in memory. Coverage and numbers can change at every base, so they are
summed into the store.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from itertools import product

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.dataset.store import NEAR, SLAB, Store
from phylocrf.formats.evidence.records import CODING_COPIES, TRANSCRIPTS
from phylocrf.genome.intervals import ranges, runs
from phylocrf.genome.region import LEVELS, RECORD, Chain, Evidence, Hint

LONG_INTRON, MAX_STACKED = 1000, 32
"""At most so many long introns are kept over any base. Each costs the lattice time, and no real gene has as many."""
_INDEX_BITS = 22  # what an address of 40 bits leaves free of an int64
_WIDTH = np.dtype(np.float32).itemsize


class Track:
    def __init__(self, kind: str, store: Store, size: int) -> None:
        self.kind = kind
        """Empty if the track has no records."""
        self.sequences: set[str] = set()
        self.matched = 0
        """How many records were read that lie on the genome."""
        self.records = np.empty(0, RECORD)
        """In order of start."""
        self.chains: list[Chain] = []
        """In order of start."""
        self.depth = 1.0
        self._store, self._size = store, size
        self._planes: dict[tuple[int, int], int] = {}
        """By hint and strand: the address of a float32 for each base."""
        self._starts = self._reach = np.empty(0, np.int64)

    def add_levels(self, records: np.ndarray) -> None:
        """Add those of these records that are LEVELS."""
        for some in np.split(records, range(1 << _INDEX_BITS, len(records), 1 << _INDEX_BITS)):
            for key in product(LEVELS, (-1, 0, 1)):
                starts, ends, values = _intervals(some, *key)
                if len(starts):
                    if key not in self._planes:
                        self._planes[key] = self._store.reserve(_WIDTH)
                    self._add_to_plane(self._planes[key], starts, ends, values)

    def add_sites(self, records: np.ndarray) -> None:
        """Add records of the other hints."""
        self._index(pooled(np.concatenate([self.records, records])))

    def thin_long_introns(self) -> int:
        """Keep the best supported, then the shortest, up to MAX_STACKED over any base. Returns how many are dropped."""
        records = self.records
        lengths = records["end"] - records["start"]
        long = np.flatnonzero((records["hint"] == Hint.INTRON) & (lengths > LONG_INTRON))
        if len(long) <= MAX_STACKED:
            return 0
        long = long[np.lexsort((lengths[long], -records["value"][long]))]
        _, ranks = np.unique(np.concatenate([records["start"][long], records["end"][long]]), return_inverse=True)
        dropped = long[_overflowing(ranks[: len(long)], ranks[len(long) :], MAX_STACKED)]
        self._index(np.delete(records, dropped))
        return len(dropped)

    def _index(self, records: np.ndarray) -> None:
        self.records = records
        self._starts = self.records["start"].copy()  # Searching a field would copy it each time.
        self._reach = np.maximum.accumulate(self.records["end"] * (self.records["hint"] == Hint.CODING))

    def measure_depth(self) -> None:
        if self.kind == TRANSCRIPTS:
            counts = self.records["value"][self.records["hint"] == Hint.INTRON]
            self.depth = typical_count(counts if len(counts) else self._sample_levels())

    def evidence(self, addresses: np.ndarray, lengths: np.ndarray, places: np.ndarray) -> Evidence:
        """For the pieces of a region, which begin at `addresses` in the genome and at `places` in the region."""
        parts = [self._sites(addresses, addresses + lengths, places - addresses)]
        pieces = list(zip(addresses.tolist(), lengths.tolist(), places.tolist(), strict=True))
        planes = {key: np.zeros((places + lengths).max(initial=0), np.float32) for key in self._planes}
        for (key, levels), (address, length, place) in product(planes.items(), pieces):
            self._store.read_into(self._planes[key] + address * _WIDTH, levels[place : place + length].view(np.uint8))
        for key in [key for key in planes if key[0] == Hint.STRANDED]:
            planes[Hint.COVERAGE, 0] = planes[key] + planes.get((Hint.COVERAGE, 0), 0)
        for key in sorted(planes):
            records = runs(planes[key], 0, *key)
            parts.append(records[records["value"] != 0])
        chains = (chain for piece in pieces for chain in self._chains(*piece))
        return Evidence(self.kind, self.depth, np.concatenate(parts), tuple(chains))

    def _chains(self, address: int, length: int, place: int) -> Iterator[Chain]:
        first, last = (bisect_left(self.chains, (at,)) for at in (address, address + length))
        return (chain.moved(place - address) for chain in self.chains[first:last] if chain.end <= address + length)

    def content(self) -> Iterator[bytes]:
        yield self.records.tobytes()
        yield from (repr(chain).encode() for chain in self.chains)
        for key, plane in sorted(self._planes.items()):
            yield repr(key).encode()
            yield from (chunk.tobytes() for chunk in self._store.chunks(plane, self._size * _WIDTH))

    def _sites(self, starts: np.ndarray, ends: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        # Only coding exons are clipped, so only they can begin before a piece.
        firsts = np.minimum(np.searchsorted(self._reach, starts, "right"), np.searchsorted(self._starts, starts))
        counts = np.searchsorted(self._starts, ends) - firsts
        piece = np.repeat(np.arange(len(starts)), counts)
        records = self.records[ranges(firsts, counts)]
        left = np.maximum(starts[piece] - records["start"], 0)
        right = np.maximum(records["end"] - ends[piece], 0)
        coding = records["hint"] == Hint.CODING
        phase = (records["value"] - np.where(records["strand"] < 0, right, left)) % 3
        records["value"] = np.where(coding & (records["value"] >= 0), phase, records["value"])
        records["start"] += left + shifts[piece]
        records["end"] += shifts[piece] - right
        return records[np.where(coding, records["start"] < records["end"], left + right == 0)]

    def _add_to_plane(self, plane: int, starts: np.ndarray, ends: np.ndarray, values: np.ndarray) -> None:
        """Turn the intervals into steps, and add those to the store a slab at a time, passing over long gaps."""
        step = SLAB // _WIDTH
        cuts = np.arange(starts.min() // step + 1, ends.max() // step + 1) * step
        # Sorting plain numbers is several times as fast as argsort, so each edge carries its interval's index.
        first, index = starts.min(), np.arange(len(starts))
        opens, closes = (np.sort((edges - first) << _INDEX_BITS | index) for edges in (starts, ends))
        edges, levels, is_open = _steps(opens, closes, cuts - first, values)
        edges += first
        widths = np.diff(edges)
        used = np.flatnonzero(is_open[:-1])
        apart = (edges[used[1:]] - edges[used[:-1] + 1] > NEAR // _WIDTH) | (np.diff(edges[used] // step) > 0)
        firsts, lasts = used[np.append(True, apart)], used[np.append(apart, True)] + 1
        for first, last, start in zip(firsts.tolist(), lasts.tolist(), edges[firsts].tolist(), strict=True):
            added = np.repeat(levels[first:last], widths[first:last])
            added += self._store.read(plane + start * _WIDTH, added.nbytes).view(np.float32)
            self._store.write(plane + start * _WIDTH, added.view(np.uint8))

    def _sample_levels(self) -> np.ndarray:
        """The coverage at up to a million evenly spaced bases of each plane, where there is any."""
        samples = [np.zeros(0, np.float32)]
        for plane in self._planes.values():
            for chunk in self._store.chunks(plane, self._size * _WIDTH):
                levels = chunk.view(np.float32)[:: self._size // SLAB + 1]
                samples.append(levels[levels > 0])
        return np.concatenate(samples)


@kernel
def _intervals(records: np.ndarray, hint: int, strand: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The starts, ends and values of the records of one hint and strand."""
    starts, ends = np.empty(len(records), np.int64), np.empty(len(records), np.int64)
    values, count = np.empty(len(records), np.float32), 0
    for record in records:
        if record.hint == hint and record.strand == strand:
            starts[count], ends[count], values[count] = record.start, record.end, record.value
            count += 1
    return starts[:count], ends[:count], values[:count]


@kernel
def _steps(
    opens: np.ndarray, closes: np.ndarray, cuts: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Merge the sorted edges of intervals, each `place << _INDEX_BITS | index`, and the places `cuts`.

    Returns each distinct place, the total value from there on, and whether any interval is open there.
    """
    room, mask = 2 * len(opens) + len(cuts), (1 << _INDEX_BITS) - 1
    edges, levels, is_open = np.empty(room, np.int64), np.empty(room, np.float32), np.empty(room, np.bool_)
    opened = closed = cut = count = 0
    level = 0.0
    while closed < len(closes):
        place = min(closes[closed], opens[opened] if opened < len(opens) else closes[closed]) >> _INDEX_BITS
        if cut < len(cuts) and cuts[cut] <= place:
            place, cut = cuts[cut], cut + 1
        while opened < len(opens) and opens[opened] >> _INDEX_BITS == place:
            level, opened = level + values[opens[opened] & mask], opened + 1
        while closed < len(closes) and closes[closed] >> _INDEX_BITS == place:
            level, closed = level - values[closes[closed] & mask], closed + 1
        level = level if opened > closed else 0.0  # so that no rounding error is left between intervals
        edges[count], levels[count], is_open[count] = place, level, opened > closed
        count += 1
    return edges[:count], levels[:count], is_open[:count]


@kernel
def _overflowing(starts: np.ndarray, ends: np.ndarray, limit: int) -> np.ndarray:
    """Stack the intervals in order. Says which are passed over because they would make the stack exceed the limit."""
    heights, overflows = np.zeros(ends.max(), np.int32), np.zeros(len(starts), np.bool_)
    for interval in range(len(starts)):
        for place in range(starts[interval], ends[interval]):
            if heights[place] == limit:
                overflows[interval] = True
                break
        if not overflows[interval]:
            heights[starts[interval] : ends[interval]] += 1
    return overflows


def pooled(records: np.ndarray) -> np.ndarray:
    """In order of start, with identical records made one and their counts summed. CODING ones keep their copies."""
    coding = records["hint"] == Hint.CODING
    flavour = (records["hint"] * 3 + records["strand"] + 1) * 4 + np.where(coding, records["value"] + 1, 0).astype(int)
    rest = (records["end"] - records["start"]) << 8 | flavour
    order = np.lexsort((rest, records["start"]))
    firsts = np.flatnonzero(np.diff(records["start"][order], prepend=-1) | np.diff(rest[order], prepend=-1))
    result = records[order[firsts]]
    sums = np.add.reduceat(records["value"][order].astype(float), firsts)
    result["value"] = np.where(result["hint"] == Hint.CODING, result["value"], sums)
    copies = np.minimum(np.diff(firsts, append=len(records)), CODING_COPIES)
    return np.repeat(result, np.where(result["hint"] == Hint.CODING, copies, 1))


def typical_count(counts: np.ndarray) -> float:
    """The median count d when each count weighs min(count, d).

    Weighting by reads keeps d in proportion to a thinned library, from which the rarest junctions vanish. The cap keeps
    a few highly expressed genes from deciding it.
    """
    ordered = np.sort(counts).astype(float)
    balanced = np.cumsum(ordered) - ordered <= ordered * np.arange(len(ordered), 0, -1)
    balanced[math.ceil(0.98 * len(ordered)) :] = False  # One junction with most of the reads would balance too.
    return float(ordered[balanced][-1]) if len(ordered) else 1.0
