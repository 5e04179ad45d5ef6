"""The families of features. A new one is a Sensor in a file of its own, two lines here and a switch in `config`."""

from phylocrf.features.branch_point import BranchPoint
from phylocrf.features.codons import Codons
from phylocrf.features.content import Content
from phylocrf.features.coverage import Coverage
from phylocrf.features.flanks import Flanks
from phylocrf.features.gaps import Gaps
from phylocrf.features.junctions import Junctions
from phylocrf.features.kept_signals import KeptSignals
from phylocrf.features.lengths import Lengths
from phylocrf.features.mask import Mask
from phylocrf.features.numbers import Numbers
from phylocrf.features.phylogeny import LatentPhylogeny, Phylogeny
from phylocrf.features.predictions import Predictions
from phylocrf.features.sensor import Sensor
from phylocrf.features.signals import Signals
from phylocrf.features.site_networks import AlignedSiteNetworks, SiteNetworks
from phylocrf.region import ALIGNMENT, MASK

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
    "kept_signals": KeptSignals,
    "aligned_sites": AlignedSiteNetworks,
    "junctions": Junctions,
    "coverage": Coverage,
    "predictions": Predictions,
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
