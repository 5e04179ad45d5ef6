"""Whether the informants keep a signal: its motif, and the strength that the target's model finds in their bases."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from phylocrf.genome.genetic_code import CODONS, NO_CODON, codons_at
from phylocrf.genome.region import ALIGNMENT
from phylocrf.genome.rules import MOTIFS
from phylocrf.grammar.sites import SIGNALS, SiteKind, Sites
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sequence.signals import Signals
from phylocrf.sensors.terms import AtSites, Term

# Where the triplet that ends with each motif begins.
_OFFSETS = {SiteKind.START: 0, SiteKind.DONOR: -1, SiteKind.ACCEPTOR: -3}
# Means over the informants are shrunk as if this share of them had been seen to say nothing.
_SILENT = 0.1


@dataclass(frozen=True)
class SignalConservation(Signals):
    family = "kept_signals"
    priors = {"st*_kept": (1.0, 0.7), "*_lost": (-0.5, 0.7), "*_stronger": (0.4, 0.25), "*": (0.0, 0.7)}
    screens = False
    log_odds = ()
    reads = ALIGNMENT

    def terms(self, strand: Strand) -> Iterator[Term]:
        for kind in SIGNALS:
            names = tuple(f"{kind.name.lower()}_{name}" for name in ("kept", "lost", "share_lost", "stronger"))
            yield AtSites(names, kind, partial(self._votes, strand, kind))

    def _votes(self, strand: Strand, kind: SiteKind, sites: Sites, rows: np.ndarray) -> np.ndarray:
        assert strand.relatives
        if kind is SiteKind.STOP:
            offset, is_motif = -3, strand.code.is_stop
        else:
            offset, endings = _OFFSETS[kind], MOTIFS[kind.name.lower()]
            is_motif = np.array([codon.endswith(endings) for codon in (*CODONS, "")])
        positions, shares = sites.positions[rows].astype(np.int64), strand.relatives.shares()
        triplets = np.array([codons_at(codons, positions + offset) for codons in strand.informant_codons])
        keeps, in_target = is_motif[triplets], self.strength(strand.codons, kind, positions)
        kept, lost = shares @ keeps, shares @ (~keeps & (triplets != NO_CODON))
        gains = np.array([self.strength(codons, kind, positions) - in_target for codons in strand.informant_codons])
        columns = (kept, lost, lost / (kept + lost + _SILENT), shares @ (gains * keeps) / (kept + _SILENT))
        return np.column_stack(columns) * ~sites.minor[rows, None]
