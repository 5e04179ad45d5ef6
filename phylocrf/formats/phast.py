"""The substitution model in a `.mod` file of PHAST."""

import logging
import re

import numpy as np

from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath
from phylocrf.phylogeny.substitution import PAIRS, SubstitutionModel

log = logging.getLogger(__name__)

MAX_RATES = 100
# PHAST writes six decimals, and its strand-symmetric models are only nearly in balance with their frequencies.
_REVERSIBLE = 0.02

_FIELD = re.compile(r"^[ \t]*([A-Z_]+):", re.MULTILINE)
_BRANCH_MODEL = re.compile(r"ALT_(?:SUBST_MOD|MODEL):")
"""What follows repeats the main model's fields, for single branches."""


def parse_model(text: str, path: FilePath) -> SubstitutionModel | None:
    """None if the text is no such file, but a bare tree."""
    _, *parts = _FIELD.split(_BRANCH_MODEL.split(text)[0])
    fields = {name: value.split() for name, value in zip(parts[::2], parts[1::2], strict=True)}
    if "TREE" not in fields:
        return None
    if fields.get("ALPHABET", list("ACGT")) != list("ACGT") or fields.get("ORDER", ["0"]) != ["0"]:
        raise InputError("only models of single bases can be used: ALPHABET A C G T, and ORDER 0", path)

    def numbers(name: str, count: int) -> np.ndarray:
        """The diagonal of RATE_MAT is the only place for a negative one, and is not used."""
        try:
            values = np.abs(np.array(fields[name], float)).reshape(count)
        except (KeyError, ValueError):
            values = np.zeros(count)
        if not 1e-9 < values.sum() < 1e9:
            raise InputError(f"expected {count} numbers after {name}:", path)
        return values

    frequencies = numbers("BACKGROUND", 4)
    frequencies /= frequencies.sum()
    flows = frequencies[:, None] * numbers("RATE_MAT", 16).reshape(4, 4)
    there, back = flows[PAIRS], flows.T[PAIRS]
    if frequencies.min() < 1e-6 or not np.abs(there - back).max() < _REVERSIBLE * there.max():
        raise InputError("the model must be reversible and have all four bases: fit it with REV or HKY85", path)
    rates = weights = np.ones(1)
    if categories := len(fields.get("RATE_CONSTS", ())):
        if categories > MAX_RATES:
            raise InputError(f"a model may have at most {MAX_RATES} rates", path)
        rates, weights = numbers("RATE_CONSTS", categories), numbers("RATE_WEIGHTS", categories)
    elif "ALPHA" in fields:
        log.info("%s: as in phastCons, the gamma distribution of rates is not used", path)
    exchangeabilities = (there + back) / np.outer(frequencies, frequencies)[PAIRS]
    return SubstitutionModel(frequencies, exchangeabilities, rates * (there + back).sum(), weights / weights.sum())
