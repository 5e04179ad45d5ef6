"""Mitochondrial and plastid contigs, whose genes follow other rules than those of the nucleus."""

import logging
import re

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.dataset import Dataset
from phylocrf.formats.names import listing
from phylocrf.genome.genetic_code import STANDARD_CODE, GeneticCode, read_codons
from phylocrf.genome.region import Span, reverse_complement

log = logging.getLogger(__name__)

_NAMED = re.compile(r"(chr_?)?(mt|mito\w*|mtdna|pt|pltd|cpdna|plastid\w*|chloroplast\w*)|chr_?m", re.IGNORECASE)
_SHORTEST, _LONGEST = 3000, 1_000_000
# Stretches of proteins that hardly differ between any two mitochondria or plastids.
_PEPTIDES = {
    "cox1": "FFGHPEV",
    "cox3": "WYWHFVD",
    "cob": "YVLPWGQ",
    "nad5": "AMEGPTP",
    "nad1": "APFDLTE",
    "rbcL": "DFTKDDE",
    "psbA": "HPFHMLG",
    "psaB": "CDGPGRG",
    "psbD": "HNWTLNP",
}
# Chromosomes hold pieces of organelles too, so a long sequence must have one more peptide for each so many bases.
_BASES_FOR_EACH = 300_000
_LETTERS = np.frombuffer(STANDARD_CODE.amino_acids.replace("*CW", "WCW").encode() + b"X", np.uint8)  # TGA as W
_KEYS = np.array([int.from_bytes(peptide.encode(), "big") for peptide in _PEPTIDES.values()])
_NUCLEAR = (1, 6, 10, 12, 15, 26, 29, 30)  # NCBI's tables


def nuclear_sequences(dataset: Dataset, code: GeneticCode, force: bool) -> dict[str, int]:
    """The lengths of the sequences but for the organelles, which are reported."""
    if force or code not in map(GeneticCode.from_ncbi, _NUCLEAR):
        return dataset.lengths
    organelles = dict.fromkeys(name for name, length in dataset.lengths.items() if _is_organelle(dataset, name, length))
    if organelles:
        log.warning(
            "left out as organelles, which need a tool of their own (--force keeps them): %s", listing(organelles)
        )
    return {name: length for name, length in dataset.lengths.items() if name not in organelles}


def _is_organelle(dataset: Dataset, name: str, length: int) -> bool:
    if _NAMED.fullmatch(name) or not _SHORTEST <= length <= _LONGEST:
        return bool(_NAMED.fullmatch(name))
    bases, found = dataset.bases(Span(name, 0, length)), np.zeros(len(_KEYS), bool)
    for strand in (bases, reverse_complement(bases)):
        _find_peptides(read_codons(strand), _LETTERS, _KEYS, found)
    return bool(found.sum() >= 2 + length // _BASES_FOR_EACH)


@kernel
def _find_peptides(codons: np.ndarray, letters: np.ndarray, keys: np.ndarray, found: np.ndarray) -> None:
    """Mark each key that is seven letters in a row, in any frame."""
    endings = np.zeros(1 << 16, np.bool_)
    for key in keys:
        endings[key & 0xFFFF] = True
    this = next_frame = last_frame = 0
    for codon in codons:
        this, next_frame, last_frame = next_frame, last_frame, (this << 8 | letters[codon]) & (1 << 56) - 1
        if endings[last_frame & 0xFFFF]:
            for index in range(len(keys)):
                found[index] |= keys[index] == last_frame
