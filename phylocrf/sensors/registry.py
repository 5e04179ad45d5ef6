"""The families of features. A new one is a Sensor in a file of its own, two lines here and a switch in `config`."""

from phylocrf.genome.region import ALIGNMENT, MASK
from phylocrf.sensors.comparative.codons import Codons
from phylocrf.sensors.comparative.gaps import Gaps
from phylocrf.sensors.comparative.phylogeny import LatentPhylogeny, Phylogeny
from phylocrf.sensors.comparative.signal_conservation import SignalConservation
from phylocrf.sensors.evidence.coverage import Coverage
from phylocrf.sensors.evidence.gene_tracks import GeneTrack
from phylocrf.sensors.evidence.junctions import Junctions
from phylocrf.sensors.evidence.numeric import Numbers
from phylocrf.sensors.sensor import Sensor
from phylocrf.sensors.sequence.branch_point import BranchPoint
from phylocrf.sensors.sequence.content import Content
from phylocrf.sensors.sequence.flanks import Flanks
from phylocrf.sensors.sequence.lengths import Lengths
from phylocrf.sensors.sequence.mask import Mask
from phylocrf.sensors.sequence.signals import Signals
from phylocrf.sensors.sequence.site_networks import AlignedSiteNetworks, SiteNetworks

FAMILIES: dict[str, type[Sensor]] = {
    "signals": Signals,
    "lengths": Lengths,
    "content": Content,
    "flanks": Flanks,
    "branch_point": BranchPoint,
    "sites": SiteNetworks,
    "mask": Mask,
    "phylogeny": Phylogeny,
    "latent": LatentPhylogeny,
    "codons": Codons,
    "gaps": Gaps,
    "kept_signals": SignalConservation,
    "aligned_sites": AlignedSiteNetworks,
    "junctions": Junctions,
    "coverage": Coverage,
    "predictions": GeneTrack,
    "numbers": Numbers,
}

COUNTED_FAMILIES = {
    "": ("content", "flanks", "branch_point"),
    MASK: ("mask",),
    ALIGNMENT: ("phylogeny", "codons", "gaps", "kept_signals"),
}
"""Those that learn by `tally` and `fit`, by the input that they need."""

TRACK_FAMILIES = {"transcripts": ("junctions", "coverage"), "genes": ("predictions",), "numbers": ("numbers",)}
"""The families that read each kind of evidence. Their sensors are named `family:track`."""
