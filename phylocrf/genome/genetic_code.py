"""Genetic codes. A codon is the number 16a + 4b + c of its bases, with A, C, G, T as 0 to 3."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.errors import InputError
from phylocrf.genome.region import N

CODONS = tuple("".join(codon) for codon in product("ACGT", repeat=3))
NO_CODON = 64
"""Stands for three bases of which at least one is unknown."""


@dataclass(frozen=True)
class GeneticCode:
    amino_acids: str
    """The letter of each codon, with * for a stop."""

    @classmethod
    def from_ncbi(cls, number: int) -> "GeneticCode":
        if number == 1:
            return STANDARD_CODE
        from Bio.Data.CodonTable import unambiguous_dna_by_id as tables

        if number not in tables:
            raise InputError(f"there is no NCBI genetic code {number}")
        meaning = tables[number].forward_table
        if any(stop in meaning for stop in tables[number].stop_codons):
            raise InputError(f"genetic code {number} is not supported: its stop codons can also stand for amino acids")
        return cls("".join(meaning.get(codon, "*") for codon in CODONS))

    @property
    def letters(self) -> np.ndarray:
        """The letter of each codon in ASCII, and X for NO_CODON."""
        return np.frombuffer(f"{self.amino_acids}X".encode(), np.uint8)

    @property
    def is_stop(self) -> np.ndarray:
        """One flag for each codon, and one for NO_CODON."""
        return self.letters == ord("*")


STANDARD_CODE = GeneticCode("KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF")
"""Spelled out, so that the usual run need not load Biopython."""


def codons_at(codons: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Elements of what `read_codons` gives, and NO_CODON beyond either end."""
    return np.where(positions >= 0, codons.take(positions, mode="clip"), NO_CODON)


def read_hexamers(codons: np.ndarray) -> np.ndarray:
    """uint16: the six bases that end with each base, as `65 * first codon + second codon`, from `read_codons`."""
    padded = np.pad(codons, (5, 0), constant_values=NO_CODON).astype(np.uint16)
    return padded[:-5] * (NO_CODON + 1) + padded[3:-2]


@kernel
def read_codons(row: np.ndarray) -> np.ndarray:
    """The codon that begins at each base of the target's or an informant's row, or NO_CODON."""
    codons = np.empty(len(row), np.uint8)
    for i in range(len(row) - 2):
        a, b, c = row[i], row[i + 1], row[i + 2]
        codons[i] = NO_CODON if (a | b | c) & N else (a & 3) << 4 | (b & 3) << 2 | c & 3
    for i in range(max(len(row) - 2, 0), len(row)):
        codons[i] = NO_CODON
    return codons
