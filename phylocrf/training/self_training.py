"""Label a genome that has no annotation: seed, then decode and refit on the confident genes until they settle."""

import logging
from collections.abc import Sequence

import numpy as np
import os
from phylocrf.errors import InputError
from phylocrf.genes import Gene
from phylocrf.region import ALIGNMENT, MASK
from phylocrf.scoring import SCREEN
from phylocrf.strand import both_strands
from phylocrf.training.blocks import FOLDS, Block
from phylocrf.training.completeness import filled_in
from phylocrf.training.copies import Copies
from phylocrf.training.examples import Example, richest, without_overlaps
from phylocrf.training.objective import Belief
from phylocrf.training.run import Run
from phylocrf.training.screening import screen, fit_screens
from phylocrf.training.seeds import long_frames, usual_lengths, usual_signals
from phylocrf.training.sensors import CrossFit, fit_sensors
from phylocrf.training.weights import fit_weights, likelihood_of, prior_weights

logger = logging.getLogger(__name__)

_FEWEST_GENES = 40
_MOST_ROUNDS = int(os.environ.get("ROUNDS", 8))
_SETTLED = float(os.environ.get("SETTLED", 0.95))  # the share of the exons that a round leaves as they were
_SAMPLE_SEEDS = 600  # the rounds before the last need only the blocks that hold so many seeds
# Until CML takes over, a junction is worth this much if it has several reads and is not dwarfed by a rival.
_JUNCTION_WEIGHTS = {
    **{f"intron_reads_{reads}": weight for reads, weight in ((1, -4), (4, -3), (30, -2), (300, -2))},
    **{f"intron_share_of_rival_{share}": weight for share, weight in ((0.03, 3), (0.2, 6), (0.6, 8), (1, 8))},
    **{f"donor_expressed_{reads}": weight for reads, weight in ((30, -2), (300, -3))},
}


def label_itself(run: Run, blocks: Sequence[Block]) -> list[Example]:
    """Confident genes are known, doubtful ones unknown, and the rest is intergenic, as are high-copy genes."""
    copies = Copies(both_strands(block.region(), run.code, None) for block in blocks)

    def seeded(number: int) -> Example:
        block = blocks[number]
        frames = long_frames(both_strands(block.region(), run.code, run.relatives), ALIGNMENT in block.inputs)
        return Example(block, without_overlaps(gene for gene in frames if not copies.is_high(number, gene))[0])

    def relabelled(fitted: CrossFit, numbers: Sequence[int], introns_known: bool = True, weights=None) -> list[Example]:
        blank = [Example(blocks[number], ()) for number in numbers]
        screened = screen(run, fitted, blank, {frozenset(): weights or _weights(run, fitted, introns_known)})
        labelled = []
        for number, example, own in zip(numbers, blank, screened, strict=True):
            labelled.append(filled_in(example, [gene for gene in own.genes if not copies.is_high(number, gene)]))
        _debug(labelled, screened)
        return _enough(labelled, "confident genes")

    seeds = _enough(list(run.each("seeding", seeded, range(len(blocks)))), "open reading frames that look like genes")
    fitted = fit_sensors(run, seeds)
    for name, usual in (("signals", usual_signals(fitted.final.signals)), ("lengths", usual_lengths(True))):
        fitted = fitted.with_sensor(name, usual, [usual] * FOLDS)
    sample = richest(seeds, _SAMPLE_SEEDS)
    examples = relabelled(fitted, sample, introns_known=False)
    for rounds in range(2, _MOST_ROUNDS + 1):
        before, fitted = _exons(examples), fit_sensors(run, examples)
        examples = relabelled(fitted, sample)
        if len(before & _exons(examples)) > _SETTLED * len(_exons(examples)):
            break
    logger.info("self-training from %d seeds took %d rounds", sum(len(own.genes) for own in seeds), rounds)
    examples = relabelled(fit_sensors(run, examples), range(len(blocks)))
    for _ in range(int(os.environ.get("CML", 0))):
        fitted = fit_sensors(run, examples)
        (w,) = fit_screens(run, fitted, examples, [frozenset().union(*(b.inputs for b in blocks))], Belief()).values()
        examples = relabelled(fitted, range(len(blocks)), weights=w)
    return examples


def _debug(labelled, screened):
    if not os.environ.get("L"):
        return
    from phylocrf.evaluation import evaluate
    from phylocrf.formats.annotation import read_genes

    global T
    if "T" not in globals():
        T = read_genes(os.environ["TRUTH"])
    spans = [s for e in labelled for s in e.block.spans]
    ref = [g for g in T if any(s.sequence == g.sequence and s.start <= g.start < s.end for s in spans)]
    for gs in ([e.genes for e in labelled], [s.genes for s in screened]):
        e = evaluate(
            ref,
            [
                g.moved(sp.sequence, -off)
                for ex, own in zip(labelled, gs)
                for g in own
                for sp, off in ex.block.origins()
                if sp.start <= g.start - off < sp.end
            ],
        )
        print(
            f"   gene r{e.gene.recall:.1f} p{e.gene.precision:.1f} exon r{e.exon.recall:.1f} p{e.exon.precision:.1f} n{e.gene.predicted}/{e.gene.reference}",
            end="",
        )
    print(flush=True)


def _weights(run: Run, fitted: CrossFit, introns_known: bool) -> dict[str, float]:
    weights = prior_weights(run, fitted.final)
    weights |= {k: v * float(os.environ.get("CW", 1.5)) for k, v in weights.items() if k.startswith("content")}
    weights |= {k: v * float(os.environ.get("PW", 1)) for k, v in weights.items() if k.startswith("phylo")}
    weights |= {
        "codons.nonsense": -float(os.environ.get("NS", 0)),
        "gaps.coding_frameshift_votes": -float(os.environ.get("NS", 0)),
    }
    for family in (family for family in fitted.final.families if family.startswith("junctions:")):
        weights |= {f"{family}.{name}": float(weight) for name, weight in _JUNCTION_WEIGHTS.items()}
    return {name: weight for name, weight in weights.items() if introns_known or not name.endswith(".intron")}


def _exons(examples: Sequence[Example]) -> set[tuple[int, tuple[int, int]]]:
    return {
        (number, exon)
        for number, own in enumerate(examples)
        for gene in own.genes
        for exon in gene.transcripts[0].exons
    }


def _enough(examples: list[Example], what: str) -> list[Example]:
    if (count := sum(len(own.genes) for own in examples)) < _FEWEST_GENES:
        raise InputError(
            f"too little signal to train without an annotation: {count} {what}, where {_FEWEST_GENES} are needed. "
            "Give more sequence, or some known genes with --genes"
        )
    return examples
