"""The informants, each in a row of the store, at the target's coordinates."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.dataset.genome import Genome, unpack_bases
from phylocrf.dataset.homology.runs import Runs
from phylocrf.dataset.maf_names import Naming, choose_naming
from phylocrf.dataset.store import ROW_LENGTH
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, Source, split_name
from phylocrf.formats.maf import LEADING_SHIFT, Blocks, read_maf
from phylocrf.formats.names import listing, unknown_sequences
from phylocrf.genome.region import ABSENT, BASE_BITS, INSERTION_SHIFT, N, Span
from phylocrf.parallel import ahead

log = logging.getLogger(__name__)

MAX_SPECIES = 5000
MIN_RECOVERED = 0.99
"""The share of the target that an alignment must hold to stand in for the genome file."""
_TARGET, _UNUSED = 0, -1
"""A species' role is the address of its row, if it has one."""


class Alignment:
    """Reads MAF files into the store. Where the genome is still empty, they give the target's sequence too.

    The informants are the `leaves`, if there are any. Rows of the `ignored` species are passed over without a word.
    Genes can be carried over from the `annotated` informants, or with None from all.
    """

    def __init__(
        self,
        genome: Genome,
        target: str | None,
        leaves: Sequence[str],
        annotated: Collection[str] | None,
        ignored: Sequence[str] = (),
    ) -> None:
        self.genome, self.target, self.leaves = genome, target, leaves
        self._annotated, self._ignored = annotated, ignored
        self.batches: dict[str, list[tuple[int, int]]] = {}
        """The address and length in the store of each informant's Runs."""
        self.rows: dict[str, int] = {}
        """The address of each informant's row in the store."""
        self.aligned: set[str] = set()
        """The sequences that have any informant."""
        self._given = dict(genome.lengths)
        self._recovered = 0
        self._roles: dict[str, int] = {}
        self._strangers: dict[str, None] = {}
        self._unknown: dict[str, None] = {}
        self._counts: Counter[str] = Counter()

    def load(self, items: Sequence[FilePath], partial: bool, threads: int = 1) -> None:
        for informant, path in map(split_name, items):
            source, naming = Source(path), None
            if not source.head and len(items) == 1:
                raise InputError("the file is empty", path)
            # A thread that waits on a pipe could not be stopped.
            for blocks in ahead(read_maf(source), threads if Path(path).is_file() else 1):
                if naming is None:
                    naming = choose_naming(blocks, informant, self.target, [*self.leaves, *self._ignored], self._given)
                    self.target = naming.target
                self._add(blocks, naming)
            if naming is None:
                log.warning("%s: there are no alignment blocks in this file", path)
        if not items:
            return
        files = items[0] if len(items) == 1 else None
        self._check_match(files)
        if not self._given:
            self._check_recovered(0 if partial else MIN_RECOVERED, files)
        self._report()

    def adopt(self, rows: Mapping[str, int], path: FilePath) -> None:
        """Take the informants from those whose rows are in the store already."""
        self.rows = {species: row for species, row in rows.items() if species in self.leaves or not self.leaves}
        self._strangers = dict.fromkeys(species for species in rows if species not in self.rows)
        if self.leaves and self.target not in self.leaves:
            raise InputError(f"the target {self.target} is not in the tree, which has {listing(self.leaves)}", path)
        self._check_match(path)
        self._report()

    def runs(self, informant: str) -> Iterator[Runs]:
        return (Runs.decode(self.genome.store.read(*batch).tobytes()) for batch in self.batches.get(informant, ()))

    def read(self, informant: str, span: Span) -> np.ndarray:
        """The informant's bytes, as in a Region."""
        length = span.end - span.start
        beyond = span.end < self.genome.lengths[span.sequence]  # That base may tell of an insertion before it.
        stored = self.genome.store.read(self.rows[informant] + self.genome.address(span), length + beyond)
        stored ^= ABSENT
        if stored.max(initial=0) >> LEADING_SHIFT:
            _move_leading_insertions(stored)
        return stored[:length]

    def agreement(self, informant: str) -> tuple[float, float]:
        """The share of the target's known bases at which the informant has one, and the share of those that match."""
        aligned = same = 0
        rows = (self.genome.store.chunks(row, self.genome.size) for row in (_TARGET, self.rows[informant]))
        for pair in zip(*rows, strict=True):
            ours, theirs = map(unpack_bases, pair)
            both = (ours < N) & (theirs < N)
            aligned += int(np.count_nonzero(both))
            same += int(np.count_nonzero(both & (ours == theirs)))
        return aligned / max(self.genome.known, 1), same / max(aligned, 1)

    def _add(self, blocks: Blocks, naming: Naming) -> None:
        labels, index = naming.label(blocks)
        rows, block = blocks.rows, blocks.rows["block"]
        roles = np.array([self._role(species, naming) for species, _ in labels])[index]
        targets = np.flatnonzero((roles == _TARGET) & (rows["size"] > 0))
        targets = targets[np.diff(block[targets], prepend=-1) > 0]  # Further rows of the target are paralogues.
        total = int(np.count_nonzero(np.diff(block, prepend=-1)))
        self._counts.update(blocks=total, without_target=total - len(targets))

        offsets = self._offsets(blocks, targets, labels, index)
        self._counts.update(unknown=int(np.sum(offsets < 0)))
        targets, starts = targets[offsets >= 0], (offsets + rows["start"][targets])[offsets >= 0]
        if not len(targets):
            return
        bases = self._place_target(blocks, targets, starts)

        guide_of = np.full(block[-1] + 1, -1)
        guide_of[block[targets]] = np.arange(len(targets))
        informants = np.flatnonzero((roles > 0) & (rows["size"] > 0) & (guide_of[block] >= 0))
        if not len(informants):
            return
        guides, sizes = guide_of[block[informants]], rows["size"][targets]
        for species in self._roles if self._annotated is None else self._annotated:
            if (its := roles[informants] == self._roles.get(species)).any():
                names = [labels[label][1] for label in index[informants[its]].tolist()]
                runs = Runs.of(blocks, informants[its], names, targets[guides[its]], starts[guides[its]])
                self.batches.setdefault(species, []).append(self.genome.store.append(runs.encode()))
        projected = blocks.project(informants, targets[guides])
        with self.genome.store.editing(roles[informants] + starts[guides], sizes[guides]) as (held, at):
            rivals = _merge(held, at, sizes[guides], projected, bases, (np.cumsum(sizes) - sizes)[guides])
        self._counts.update(rivals=rivals)
        self.aligned.update(labels[label][1] for label in np.unique(index[targets[guides]]).tolist())
        placed = set(np.unique(roles[informants]).tolist())
        self.rows.update({species: role for species, role in self._roles.items() if role in placed})

    def _role(self, species: str, naming: Naming) -> int:
        if species not in self._roles:
            if len(self._roles) == MAX_SPECIES:
                raise InputError(f"the alignment has over {MAX_SPECIES} species: are its rows named species.sequence?")
            if species == naming.target:
                self._roles[species] = _TARGET
            elif species in self.leaves or not (self.leaves or naming.is_ancestor(species)):
                self._roles[species] = self.genome.store.reserve()
            else:
                self._roles[species] = _UNUSED
                if not naming.is_ancestor(species) and species not in self._ignored:
                    self._strangers[species] = None
        return self._roles[species]

    def _offsets(
        self, blocks: Blocks, targets: np.ndarray, labels: list[tuple[str, str]], index: np.ndarray
    ) -> np.ndarray:
        """Where the sequence of each target row begins in the store, or -1 if the genome lacks it."""
        genome, rows = self.genome, blocks.rows[targets]
        used, firsts, inverse = np.unique(index[targets], return_index=True, return_inverse=True)
        names = [labels[label][1] for label in used.tolist()]
        for name, length in zip(names, rows["length"][firsts].tolist(), strict=True):
            if name in genome.lengths:
                continue
            if self._given:
                self._unknown[name] = None
            elif genome.size + length < ROW_LENGTH:
                genome.add_sequence(name, length)
            else:
                raise InputError(f"the target is longer than the limit of {ROW_LENGTH} bases", blocks.path)
        lengths = np.array([genome.lengths.get(name, -1) for name in names], np.int64)[inverse]
        for wrong in np.flatnonzero((lengths >= 0) & (lengths != rows["length"]))[:1]:
            there = "the genome: are they the same assembly?" if self._given else "an earlier row"
            problem = f"{names[inverse[wrong]]} has {rows['length'][wrong]} bases here and {lengths[wrong]} in {there}"
            raise InputError(problem, blocks.path, int(rows["line"][wrong]))
        return np.array([genome.offsets.get(name, -1) for name in names], np.int64)[inverse]

    def _place_target(self, blocks: Blocks, targets: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Check the target's rows against what is known of it, fill in the rest, and return their bases."""
        bases = blocks.project(targets, targets)
        with self.genome.store.editing(starts, blocks.rows["size"][targets]) as (held, at):
            fresh = None if self._given else held == 0
            wrong, offset = _fill(held, at, blocks.rows["size"][targets], bases)
            if fresh is not None:
                self.genome.count(held[fresh] ^ ABSENT)
                self._recovered += int(np.count_nonzero(held[fresh]))
        if wrong >= 0:
            row = blocks.rows[targets[wrong]]
            there = "the genome's: are they the same assembly?" if self._given else "that of an earlier row"
            problem = f"base {row['start'] + offset + 1} of {blocks.names[row['name']]} differs from {there}"
            raise InputError(problem, blocks.path, int(row["line"]))
        return bases

    def _check_match(self, path: FilePath | None) -> None:
        counts = self._counts
        if counts["blocks"] and counts["without_target"] == counts["blocks"]:
            raise InputError(f"the alignment has no rows of {self.target}: it has {listing(self._roles)}", path)
        if counts["unknown"] and counts["unknown"] + counts["without_target"] == counts["blocks"]:
            mismatch = unknown_sequences(self._unknown, self._given)
            raise InputError(f"the alignment is on none of the genome's sequences: {mismatch}", path)
        if self._strangers and not self.rows:
            both = f"the alignment has {listing(self._strangers)}; the tree has {listing(self.leaves)}"
            raise InputError(f"no informant is in the tree: {both}", path)

    def _check_recovered(self, share: float, path: FilePath | None) -> None:
        if not self._recovered or self._recovered < share * self.genome.size:
            raise InputError(f"the alignment holds under {MIN_RECOVERED:.0%} of the target: give --genome too", path)

    def _report(self) -> None:
        counts = self._counts
        if counts["without_target"]:
            log.info("left out %d alignment blocks that have no base of %s", counts["without_target"], self.target)
        if counts["unknown"]:
            mismatch = unknown_sequences(self._unknown, self._given)
            log.warning("left out %d alignment blocks on unknown sequences: %s", counts["unknown"], mismatch)
        if counts["rivals"]:
            log.info("%d alignment rows overlap another of their species; the closer one was kept", counts["rivals"])
        unused = [species for species, role in self._roles.items() if role == _UNUSED and species not in self._ignored]
        if ancestors := [species for species in unused if species not in self._strangers]:
            log.info("left out the alignment's ancestors: %s", listing(ancestors))
        if self._strangers:
            strangers, leaves = listing(self._strangers), listing(self.leaves)
            log.warning("left out species not in the tree: %s; it has %s", strangers, leaves)
        if counts["blocks"] and not self.rows:
            log.warning("the alignment has no informant")
        elif self.rows and (missing := [leaf for leaf in self.leaves if leaf not in self.rows and leaf != self.target]):
            log.warning("species of the tree are not aligned: %s; aligned are %s", *map(listing, (missing, self.rows)))


def _move_leading_insertions(stored: np.ndarray) -> None:
    """Add each insertion that opened a block to the base before it, if that is aligned."""
    after = np.flatnonzero(stored >= 1 << LEADING_SHIFT)
    inserted = stored[after] >> LEADING_SHIFT
    stored[after] &= (1 << LEADING_SHIFT) - 1
    before, inserted = after[after > 0] - 1, inserted[after > 0]
    base, total = stored[before] & BASE_BITS, (stored[before] >> INSERTION_SHIFT) + inserted
    stored[before] = np.where(base == ABSENT, base, base | ((total - 1) % 3 + 1) << INSERTION_SHIFT)


@kernel
def _fill(held: np.ndarray, starts: np.ndarray, sizes: np.ndarray, codes: np.ndarray) -> tuple[int, int]:
    """Store the target's rows where nothing is held. Returns the first row and offset that disagree, or -1."""
    at = 0
    for row in range(len(starts)):
        old, new = held[starts[row] : starts[row] + sizes[row]], codes[at : at + sizes[row]]
        at += sizes[row]
        for offset in range(len(old)):
            was, base = (old[offset] ^ ABSENT) & BASE_BITS, new[offset] & BASE_BITS
            if was == ABSENT:
                old[offset] = new[offset] ^ ABSENT
            elif was != base and was < N and base < N:
                return row, offset
    return -1, 0


@kernel
def _merge(
    held: np.ndarray, starts: np.ndarray, sizes: np.ndarray, codes: np.ndarray, target: np.ndarray, guides: np.ndarray
) -> int:
    """Store informants' rows, and return how many met bases that were already held.

    Those go to whichever agrees more with the target there, or else has the lower codes, and not to the first read.
    Row r is the next sizes[r] of `codes`, belongs at held[starts[r]:] and is aligned to target[guides[r]:].
    """
    at, rivals = 0, 0
    for row in range(len(starts)):
        old, new = held[starts[row] : starts[row] + sizes[row]], codes[at : at + sizes[row]]
        at += sizes[row]
        taken = 0
        for offset in range(len(old)):
            taken |= old[offset]
        if not taken:
            for offset in range(len(old)):
                old[offset] = new[offset] ^ ABSENT
            continue
        rivals += 1
        lead = tie_break = 0
        for offset in range(len(old)):
            if old[offset]:
                base = target[guides[row] + offset] & BASE_BITS
                was, now = (old[offset] ^ ABSENT) & BASE_BITS, new[offset] & BASE_BITS
                lead += int(now == base) - int(was == base)
                tie_break += was - now
        lead = lead if lead else tie_break
        for offset in range(len(old)):
            # In a tie, a row adds the insertion that the other could not see beyond its own end.
            completes = lead == 0 and old[offset] ^ ABSENT == new[offset] & BASE_BITS and offset > 0
            if lead > 0 or not old[offset] or completes:
                old[offset] = new[offset] ^ ABSENT
    return rivals
