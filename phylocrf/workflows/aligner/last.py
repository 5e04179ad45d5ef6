"""Running LAST, with the informant as its reference and the target as its query."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from phylocrf.errors import InputError
from phylocrf.formats.programs import run

# Sparse seeds are several times as fast, and find nearly all that dense ones do down to about this percent identity.
_CLOSE = 85
_SCHEMES = {"sparse": "RY4", "dense": "YASS"}


def require_last() -> None:
    if not all(map(shutil.which, ("lastdb", "last-train", "lastal"))):
        raise InputError(
            "aligning needs LAST: install it with `apt install last-align` or `conda install bioconda::last`"
        )
    if b"--split" not in run(["lastal", "--help"], Path.cwd()):
        raise InputError("this LAST is too old, since lastal has no --split: version 1447 is known to work")


@dataclass(frozen=True)
class Index:
    """An informant, indexed in `folder`, with scores trained on its differences from the target."""

    folder: Path
    seeds: str
    identity: float

    @classmethod
    def build(cls, folder: Path, informant: str, sample: str, threads: int) -> Self | None:
        """From two FASTA files in the folder. None if too little of the target's sample aligns to train on."""
        for seeds, scheme in _SCHEMES.items():
            run(["lastdb", f"-P{threads}", "-c", f"-u{scheme}", "index", informant], folder)
            # Only training heeds the target's soft mask: repeats would slow and skew it, but a mask may cover genes.
            command = ["last-train", f"-P{threads}", "--revsym", "-R11", "index", sample]
            scores = run(command, folder, excused="no alignments")
            identities = re.findall(rb"percent identity: ([\d.]+)", scores)
            if identities and (float(identities[-1]) >= _CLOSE or seeds == "dense"):
                (folder / "scores").write_bytes(scores)
                return cls(folder, seeds, float(identities[-1]))
        return None

    def search(self, fasta: bytes, output: Path) -> None:
        """Write a MAF in which each base of the queries has at most one alignment: the likeliest."""
        with output.open("wb") as stream:
            command = ["lastal", "-R01", "-C2", "--split", "-p", "scores", "index"]
            run(command, self.folder, fasta, stream)
