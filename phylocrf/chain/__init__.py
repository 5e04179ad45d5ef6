"""Models that label sequences, with scikit-learn's habits. Nothing here knows any biology."""

from phylocrf.chain.bayesian import BayesianChainCRF
from phylocrf.chain.boosted import BoostedCRF
from phylocrf.chain.crf import ChainCRF
from phylocrf.chain.hierarchical import HierarchicalCRF
from phylocrf.chain.hmm import HMM
from phylocrf.chain.memm import MEMM
from phylocrf.chain.semi import SemiCRF

__all__ = ["HMM", "MEMM", "BayesianChainCRF", "BoostedCRF", "ChainCRF", "HierarchicalCRF", "SemiCRF"]
