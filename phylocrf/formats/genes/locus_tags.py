"""Locus tags and protein IDs. They are made from the genes' names, so they last for as long as those do."""

import re
from itertools import chain, count

from phylocrf.errors import InputError

# With the longest prefix, these keep a transcript's ID within the 50 characters that NCBI allows.
_LONGEST_TAG, _LONGEST_ISOFORM = 18, 8


def check_prefix(prefix: str) -> None:
    if not re.fullmatch("[A-Za-z][A-Za-z0-9]{2,11}", prefix):
        raise InputError(f"expected 3 to 12 letters and digits, a letter first, as the locus tag prefix: {prefix!r}")


class LocusTags:
    """Gives out IDs that differ from one another, even without regard to case."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.clashes = 0
        self._given: set[str] = set()

    def of_gene(self, name: str) -> str:
        """g12 gives ABC_g12, and a name that ends in a tag with this prefix gives that tag."""
        return self._unique(f"{self.prefix}_{_alphanumeric(name.rpartition(f'{self.prefix}_')[2], _LONGEST_TAG)}")

    def of_protein(self, tag: str, gene: str, transcript: str) -> str:
        """g12.t1 gives ABC_g12.t1."""
        return self._unique(f"{tag}.{_alphanumeric(transcript.removeprefix(gene), _LONGEST_ISOFORM)}")

    def _unique(self, wanted: str) -> str:
        choices = chain([wanted], (f"{wanted}x{number}" for number in count(2)))
        given = next(choice for choice in choices if choice.lower() not in self._given)
        self._given.add(given.lower())
        self.clashes += given != wanted
        return given


def _alphanumeric(name: str, longest: int) -> str:
    """The end of a long name is kept, since that is where names differ."""
    return re.sub("[^A-Za-z0-9]", "", name)[-longest:] or "1"
