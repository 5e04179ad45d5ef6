"""Groups of orthologs, from what aligned genomes show of each other's genes; and why a genome lacks a group."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import NamedTuple

import numpy as np

from phylocrf.genome.genes import Gene
from phylocrf.genome.region import Span
from phylocrf.workflows.clade.sightings import BROKEN, INTACT, NOT_ALIGNED, STATES, Sighting, longest

# Shares of a group's usual length. Above the first a gene is whole, and below the second it may be a piece.
_FULL, _SHORT = 0.95, 0.8

Key = tuple[str, int]
"""A genome, and the index of one of its genes."""
Seen = Mapping[tuple[str, str], Sequence[Sighting]]
"""By a genome and the informant whose genes it shows."""


class Missing(NamedTuple):
    state: str
    seen_in: str
    """The genome that shows it: this one or, if that is aligned to none that has the gene, its nearest that is."""
    place: Span | None
    remnants: list[str]
    """Predicted genes that are pieces of the broken one."""


@dataclass(frozen=True)
class Group:
    name: str
    genes: dict[str, list[str]]
    """Their names, by genome."""
    missing: dict[str, Missing]
    """For each other genome."""


class Orthology:
    def __init__(self, genes: Mapping[str, Sequence[Gene]], seen: Seen) -> None:
        self._genes, self._seen = genes, seen
        self._lengths = {
            (name, index): longest(gene).coding_length for name in genes for index, gene in enumerate(genes[name])
        }
        self._links = [
            ((source, number), (target, match.gene), match)
            for (target, source), sightings in seen.items()
            for number, sighting in enumerate(sightings)
            for match in sighting.matches
        ]
        self._partners = defaultdict(list)
        for target, source in seen:
            self._partners[source].append(target)

    def agreement(self) -> tuple[int, int]:
        """Of the one-to-one pairs of genes in aligned genomes, how many have one structure, and how many there are."""
        partners = defaultdict(set)
        agrees: dict[tuple[Key, Key], bool] = defaultdict(bool)
        for one, other, match in self._links:
            partners[one, other[0]].add(other)
            partners[other, one[0]].add(one)
            agrees[min(one, other), max(one, other)] |= match.agrees
        single = [same for (a, b), same in agrees.items() if len(partners[a, b[0]]) == len(partners[b, a[0]]) == 1]
        return sum(single), len(single)

    def groups(self, distances: np.ndarray, known: Mapping[str, Collection[str]]) -> list[Group]:
        """The most widespread first. `distances` are between the genomes, and `known` names their known genes."""
        groups = []
        for keys in self._clusters():
            remnants = {key for key in self._remnants(keys) if self._name(key) not in known[key[0]]}
            held = {key[0] for key in keys if key not in remnants}
            genes = {name: [self._name(key) for key in keys if key[0] == name] for name in sorted(held)}
            groups.append((genes, dict(self._missing(keys, held, remnants, distances))))
        groups.sort(key=lambda group: -len(group[0]))
        return [Group(f"OG{number:07}", *group) for number, group in enumerate(groups)]

    def _name(self, key: Key) -> str:
        return self._genes[key[0]][key[1]].name

    def _clusters(self) -> list[list[Key]]:
        """The best links first join genes of different genomes. A gene left alone then joins its best partner.

        So a recent copy or a fragment shares its group, while old paralogs and wrongly fused genes join no two groups.
        """
        clusters = {key: [key] for key in self._lengths}
        merits = (
            (-match.identity * match.shared / max(self._lengths[one], self._lengths[other]), one, other)
            for one, other, match in self._links
        )
        links = [link[1:] for link in sorted(merits)]

        def join(one: Key, other: Key) -> None:
            smaller, larger = sorted((clusters[one], clusters[other]), key=len)
            larger += smaller
            clusters.update(dict.fromkeys(smaller, larger))

        for one, other in links:
            if dict(clusters[one]).keys().isdisjoint(dict(clusters[other])):
                join(one, other)
        homes: dict[Key, Key] = {}
        for one, other in links:
            if clusters[one] is not clusters[other]:
                homes.setdefault(one, other)
                homes.setdefault(other, one)
        for one, other in homes.items():
            if clusters[one] is not clusters[other] and self._is_part(clusters[one], clusters[other], homes):
                join(one, other)
        return sorted(sorted(cluster) for cluster in {id(cluster): cluster for cluster in clusters.values()}.values())

    def _is_part(self, small: Sequence[Key], large: Sequence[Key], homes: Mapping[Key, Key]) -> bool:
        """Whether a cluster holds second copies or pieces of another's genes, in a minority of its genomes."""
        return len(small) == 1 or (
            2 * len(small) <= len(large) and sum(key in homes for key in small) * 2 >= len(small)
        )

    def _sightings(self, keys: Sequence[Key]) -> dict[str, Sighting]:
        """The most that each genome shows of any of these genes."""
        found = ((name, self._seen[name, source][number]) for source, number in keys for name in self._partners[source])
        return dict(sorted(found, key=lambda pair: -STATES.index(pair[1].state)))

    def _remnants(self, keys: Sequence[Key]) -> set[Key]:
        """Where the full-length gene is broken: those that are short, or that splice out a part of it.

        A genome that is aligned to no full-length gene goes with the others.
        """
        usual = median_high(max(self._lengths[key] for key in keys if key[0] == name) for name in dict(keys))
        full = [key for key in keys if self._lengths[key] >= _FULL * usual]
        seen, others = self._sightings(full), [key for key in keys if key[0] not in dict(full)]
        broken = {name: sighting for name, sighting in seen.items() if sighting.state == BROKEN}
        skipping = {
            (name, match.gene) for name, sighting in broken.items() for match in sighting.matches if match.skips
        }
        sound = {key[0] for key in others if self._lengths[key] >= _SHORT * usual and key not in skipping}
        remnants = {key for key in others if key[0] in broken and key[0] not in sound}
        return remnants | {key for key in others if remnants and key[0] not in seen}

    def _missing(
        self, keys: Sequence[Key], held: Collection[str], remnants: Collection[Key], distances: np.ndarray
    ) -> Iterator[tuple[str, Missing]]:
        names = list(self._genes)
        direct = self._sightings([key for key in keys if key not in remnants])
        witnesses = [at for at, name in enumerate(names) if name in held or name in direct]
        for at, name in enumerate(names):
            if name in held:
                continue
            pieces = [self._name(key) for key in keys if key[0] == name]
            nearest = name if name in direct else names[min(witnesses, key=distances[at].__getitem__)]
            if name in direct:
                yield name, Missing(direct[name].state, name, direct[name].place, pieces)
            elif pieces:
                yield name, Missing(BROKEN, name, None, pieces)
            elif nearest in held or direct[nearest].state in (INTACT, NOT_ALIGNED):
                yield name, Missing(NOT_ALIGNED, "", None, [])
            else:
                yield name, Missing(direct[nearest].state, nearest, None, [])
