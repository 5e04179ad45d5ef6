"""One model for all the genomes: its weights for each one's evidence, and for the genes that the others predict."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

from msgspec import structs

from phylocrf.dataset import Dataset
from phylocrf.dataset.homology.track import HomologTrack
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.homologs import INFORMANT_GENES, Homolog, Origin
from phylocrf.genome.region import ALIGNMENT
from phylocrf.model.decoding import Decoding
from phylocrf.model.gene_model import GeneModel
from phylocrf.model.pretrained import Pretrained
from phylocrf.model.weight_sets import Correction, WeightSet
from phylocrf.prediction.assembly import composition, sample_regions
from phylocrf.prediction.suitability import suited
from phylocrf.sensors.evidence.homologs import InformantGenes
from phylocrf.sensors.sensor import TrackSensor
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.blocks import FOLDS, Block
from phylocrf.training.data.examples import Example
from phylocrf.training.sensors.crossfit import fit_sensors
from phylocrf.training.weights.priors import usual_weights

PREDICTED = "clade/predicted"
"""The track of the informants' predictions. No track of a user's has a slash in its name."""
_PIECES = 4  # of the genome, on which a new track is judged
# Relatives share the model and most of their sequence, and so their mistakes: to be predicted in one of them earns a
# signal nothing. It gains where several agree, and loses inside a sure, whole gene of theirs that does without it.
# The sizes were chosen on arabidopsis, where accuracy hardly depends on them.
_AT_SIGNALS = {"voters": 1.5, "inside_whole": -1.5, "outranked": -0.5}
_WEIGHTS = {
    f"{signal}_{name}": weight for signal in ("start", "splice", "stop") for name, weight in _AT_SIGNALS.items()
}
_WEIGHTS["end_unmatched"] = -1.5


def adapted(model: GeneModel, dataset: Dataset, pretrained: Pretrained, force: bool) -> GeneModel:
    """The model for one genome's informants and evidence. It has been tried on that genome, and need not be again."""
    model = suited(_with_tracks(model.borrowed(dataset), dataset, pretrained), dataset, force)
    return replace(model, libraries={}, provenance=replace(model.provenance, composition=composition(dataset)))


def _with_tracks(model: GeneModel, dataset: Dataset, pretrained: Pretrained) -> GeneModel:
    """The model for just the dataset's tracks. One that training did not meet gets the usual weights of its kind."""
    context = TrainingContext.of(dataset, structs.replace(model.settings, informants=()), pretrained)
    new = {name: kind for name, kind in context.tracks.items() if model.tracks.get(name) != kind}
    stale = {name for name, kind in model.tracks.items() if context.tracks.get(name) != kind}
    families = {name: sensor for name, sensor in model.sensors.families.items() if sensor.needs not in stale}
    model = replace(
        model,
        tracks=dict(context.tracks),
        sensors=replace(model.sensors, families=families),
        corrections=tuple(change for change in model.corrections if stale.isdisjoint(change.inputs)),
        libraries={name: library for name, library in model.libraries.items() if name not in stale},
    )
    if not new:
        return model
    context = replace(context, tracks=new, relatives=model.sensors.relatives)
    examples: list[Example] = []
    for region in islice(sample_regions(dataset, model.informants), _PIECES):
        inputs = frozenset().union(*(dataset.inputs(span.sequence) for span in region.spans))
        genes = model.parse(region, inputs.difference(dataset.tracks), Decoding()).genes
        block = Block(dataset, model.informants, region.spans, inputs - {ALIGNMENT}, len(examples) % FOLDS, ())
        examples.append(Example(block, tuple(gene for gene in genes if not gene.transcripts[0].partial)))
    fitted = fit_sensors(context, examples)
    added = {name: sensor for name, sensor in fitted.final.families.items() if isinstance(sensor, TrackSensor)}
    sensors = replace(model.sensors, families=families | added)
    usual = usual_weights(context, replace(fitted, final=sensors), examples)
    corrections = (change for change in usual.corrections if not new.keys().isdisjoint(change.inputs))
    return replace(model, sensors=sensors, corrections=(*model.corrections, *corrections))


def with_predictions(model: GeneModel, dataset: Dataset, predicted: Mapping[str, Sequence[Gene]]) -> GeneModel:
    """Gives the dataset a track of all its informants' genes, and returns the model that heeds it."""
    homologs: list[Homolog] = []
    probabilities: dict[Origin, float] = {}
    for species, genes in predicted.items():
        isoforms = [Gene(isoform.name, (isoform,)) for gene in genes for isoform in gene.transcripts]
        probabilities |= {Origin(species, gene.name): _probability(gene.transcripts[0]) for gene in isoforms}
        homologs += dataset.carried(species, isoforms)
    dataset.add_track(PREDICTED, HomologTrack(INFORMANT_GENES, homologs, dataset.genome, model.code, probabilities))
    name = f"{InformantGenes.family}:{PREDICTED}"
    weights = {f"{name}.{feature}": weight for feature, weight in _WEIGHTS.items()}
    return replace(
        model,
        tracks=model.tracks | {PREDICTED: INFORMANT_GENES},
        sensors=replace(model.sensors, families=model.sensors.families | {name: InformantGenes(PREDICTED)}),
        corrections=(*model.corrections, Correction((PREDICTED,), WeightSet(weights, weights))),
    )


def _probability(transcript: Transcript) -> float:
    return 1 if transcript.score is None else transcript.score
