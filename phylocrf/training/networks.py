"""Train the site classifiers on the sites that pass the screen, each on what the scores before it leave unexplained."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import os

from phylocrf.features import FAMILIES
from phylocrf.features.network import average, train_networks
from phylocrf.features.site_networks import SiteNetworks
from phylocrf.region import ALIGNMENT
from phylocrf.sites import SIGNALS, Kind, Sites
from phylocrf.strand import both_strands
from phylocrf.training.blocks import FOLDS
from phylocrf.training.examples import Example
from phylocrf.training.run import Run
from phylocrf.training.sensors import CrossFit
from phylocrf.training.screening import Screened

# At 1, a site that the screen gets right would teach nothing; at 0, the networks would relearn what it knows.
_TRUST = float(os.environ.get("TRUST", 0.5))
# Decoys that the screen finds less likely than this are sampled in proportion to the square root of their probability.
_EASY = float(os.environ.get("EASY", 0.003))


def fit_site_networks(
    run: Run, fitted: CrossFit, examples: Sequence[Example], screened: Sequence[Screened]
) -> CrossFit:
    aligned = any(ALIGNMENT in example.block.inputs for example in examples)
    names = [name for name in ("sites", "aligned_sites")[: 1 + aligned] if getattr(run.settings.features, name)]
    families = [cast(type[SiteNetworks], FAMILIES[name]) for name in names]

    def lessons(task: tuple[Example, Screened]) -> dict[Kind, list[list[np.ndarray]]]:
        example, passed = task
        found: dict[Kind, list[list[np.ndarray]]] = {kind: [] for kind in SIGNALS}
        for side, strand in enumerate(both_strands(example.block.region(), run.code, run.relatives)):
            sites, probabilities = passed.sites[side], passed.probabilities[side].clip(1e-7, 1 - 1e-4)
            agreement = example.agreement(sites, side)
            chance = np.sqrt(probabilities / _EASY).clip(max=1)
            decoy = (agreement.wrong | agreement.novel) & (np.random.default_rng(0).random(len(sites)) < chance)
            for kind in SIGNALS:
                rows = sites.rows[kind][
                    (agreement.annotated | decoy)[sites.rows[kind]] & ~sites.minor[sites.rows[kind]]
                ]
                offsets = _TRUST * np.log(probabilities[rows] / (1 - probabilities[rows])) - np.log(chance[rows])
                inputs = [own.inputs(strand, kind, sites.positions[rows], sites.phases[rows]) for own in families]
                folds, has_alignment = (
                    np.full(len(rows), own) for own in (example.block.fold, ALIGNMENT in example.block.inputs)
                )
                found[kind].append([agreement.annotated[rows], offsets, folds, has_alignment, *inputs])
        return found

    gathered = list(run.each("reading sites", lessons, list(zip(examples, screened, strict=True)))) if names else []

    def learn(kind: Kind) -> list[list]:
        truth, offsets, folds, has_alignment, *inputs = map(
            np.concatenate, zip(*(own for found in gathered for own in found.pop(kind)))
        )
        trained = []
        for name, given in zip(names, inputs, strict=True):
            learns = (folds[:, None] != np.arange(FOLDS)) & (has_alignment | (name == "sites"))[:, None]
            networks = train_networks(given, truth, offsets, learns)
            before = offsets.copy()
            for fold, network in enumerate(networks):
                offsets[folds == fold] += network(given[folds == fold])
            if os.environ.get("VN"):
                print(
                    kind.name,
                    name,
                    given.shape,
                    truth.sum(),
                    *(round(np.logaddexp(0, np.where(truth, -o, o)).sum()) for o in (before, offsets)),
                )
            trained.append(networks)
        return trained

    by_kind = list(run.each("training site classifiers", learn, SIGNALS)) if names else []
    for name, family, networks in zip(names, families, zip(*by_kind, strict=True), strict=True):
        final = family(tuple(average(of_kind) for of_kind in networks))
        fitted = fitted.with_sensor(name, final, [family(of_fold) for of_fold in zip(*networks, strict=True)])
    return fitted
