"""The genetic code to train under: the one that is set, unless the genome contradicts it, or else the genome's."""

import logging

from msgspec.structs import replace

from phylocrf.config import Settings
from phylocrf.dataset import Dataset
from phylocrf.prediction.stop_codons import check_genetic_code, genetic_code_of

log = logging.getLogger(__name__)


def with_genetic_code(settings: Settings, dataset: Dataset, force: bool) -> Settings:
    if settings.genetic_code is not None:
        check_genetic_code(dataset, settings.code, "set that as genetic_code, or leave the key out", force)
        return settings
    if (number := genetic_code_of(dataset)) != 1:
        log.warning("not all of TAA, TAG and TGA are stop codons in this genome: using genetic code %d", number)
    return replace(settings, genetic_code=number)
