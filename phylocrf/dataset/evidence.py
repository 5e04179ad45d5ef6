"""Reads files of evidence into tracks, and holds each against the genome."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from phylocrf.dataset.annotation import settle, span_bases, with_stop
from phylocrf.dataset.genome import Genome
from phylocrf.dataset.homology.search import search
from phylocrf.dataset.homology.track import HomologTrack
from phylocrf.dataset.reads.chains import MAX_DELETION, ChainPool, corrected
from phylocrf.dataset.reads.minimap import align
from phylocrf.dataset.reads.strandedness import Strandedness, motif_strands
from phylocrf.dataset.track import LONG_INTRON, MAX_STACKED, Track, pooled
from phylocrf.errors import InputError
from phylocrf.formats.evidence.detect import choose_reader
from phylocrf.formats.evidence.records import (
    GENES,
    KINDS,
    STRANDS,
    TRANSCRIPTS,
    EvidenceRecord,
    RecordBatch,
    in_batches,
)
from phylocrf.formats.files import FilePath, Source, split_name
from phylocrf.formats.genes import bed
from phylocrf.formats.genes.read import parse_genes
from phylocrf.formats.names import unknown_sequences
from phylocrf.formats.proteins import holds_proteins
from phylocrf.formats.reads import holds_reads
from phylocrf.genome.genes import Frameshifted, Transcript, phases
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.homologs import INFORMANT_GENES, PROTEINS
from phylocrf.genome.region import ALIGNMENT, LEVELS, MASK, RECORD, Hint
from phylocrf.genome.rules import MIN_INTRON, START_CODON, coding_bases, codons

log = logging.getLogger(__name__)

HELD = 1 << 19
"""Records that are gathered before they are pooled, which spares an unsorted file most of its seeks."""
MIN_JUDGED, MIN_CANONICAL, USUAL_CANONICAL = 20, 0.1, 0.5
"""Of so many introns, a smaller share with a splice motif is an error, or earns a warning. Chance gives 0.02."""

MIN_CODING_ROWS, BED_SAMPLE = 0.25, 200
"""A BED12 file holds genes if over this share of so many coding parts translate. Of aligned reads, next to none do."""


def read_tracks(items: Sequence[FilePath], genome: Genome, code: GeneticCode, threads: int) -> dict[str, Track]:
    """A file with no name joins the track of its kind. Under a name, kinds after the first become NAME.KIND."""
    proteins: dict[str, list[Source]] = defaultdict(list)
    groups: dict[str | None, dict[str, Track]] = defaultdict(dict)
    for name, path in map(split_name, items):
        if name in (ALIGNMENT, MASK, INFORMANT_GENES):
            raise InputError(f"a track cannot be called {name}", path)
        if holds_proteins(source := Source(path)):
            proteins[name or PROTEINS].append(source)
        else:
            batches = align(source, genome, threads) if holds_reads(source) else _batches(source, genome, code)
            _Loader(genome, groups[None if name in KINDS else name], path).load(batches)
    tracks = {}
    for name, by_kind in groups.items():
        for rank, kind in enumerate(sorted(by_kind, key=KINDS.index)):
            label = kind if name is None else f"{name}.{kind}" if rank else name
            track = tracks[label] = by_kind[kind]
            if count := track.thin_long_introns():
                note = "track %s: left out %d introns over %d bases long, each under %d better ones"
                log.info(note, label, count, LONG_INTRON, MAX_STACKED)
            track.measure_depth()
            track.chains = corrected(track.chains, track.records, genome, label)
        if name and not by_kind:
            tracks[name] = Track("", genome.store, genome.size)
    for name, sources in proteins.items():
        label = f"{name}.{PROTEINS}" if name in tracks else name
        tracks[label] = HomologTrack(PROTEINS, search(label, sources, genome, code, threads), genome, code)
    return dict(sorted(tracks.items()))


def _batches(source: Source, genome: Genome, code: GeneticCode) -> Iterator[RecordBatch]:
    if not _holds_bed_genes(source, genome, code) and (reader := choose_reader(source)):
        return reader(source)
    transcripts = [transcript for gene in parse_genes(source, genome.lengths) for transcript in gene.transcripts]
    return in_batches(GENES, (record for one in transcripts for record in _gene_records(one, genome, code)))


def _holds_bed_genes(source: Source, genome: Genome, code: GeneticCode) -> bool:
    """Only the genome can tell coding genes in BED12 from alignments."""
    try:
        parts = filter(None, map(bed.coding_part, bed.first_rows(source)))
        sample = list(islice((part for part in parts if part.sequence in genome.lengths), BED_SAMPLE))
    except (ValueError, LookupError):  # The reader of alignments names the line.
        return False
    return sum(not settle(part, genome, code)[1] for part in sample) > MIN_CODING_ROWS * len(sample)


def _gene_records(transcript: Transcript, genome: Genome, code: GeneticCode) -> Iterator[EvidenceRecord]:
    """An aligned protein can end anywhere, so a start or stop codon counts only where the genome has one."""
    sequence, strand = transcript.sequence, STRANDS[transcript.strand]
    if sequence in genome.lengths and len(span_bases(transcript, genome)) and transcript.coding_length >= 3:
        transcript = with_stop(transcript, genome, code)
        coding = coding_bases(transcript, span_bases(transcript, genome))
        ends = [(transcript.start, transcript.start + 3), (transcript.end - 3, transcript.end)][::strand]
        if transcript.has_start and codons(coding[:3])[0] == START_CODON:
            yield sequence, *ends[0], Hint.START, strand, 1
        in_frame = isinstance(transcript, Frameshifted) or (len(coding) - transcript.phase) % 3 == 0
        if in_frame and code.is_stop[codons(coding[-3:])[0]]:
            yield sequence, *ends[1], Hint.STOP, strand, 1
    for exon, phase in zip(transcript.exons, phases(transcript), strict=True):
        yield sequence, *exon, Hint.CODING, strand, phase
    for start, end in transcript.introns:
        if start < end:
            yield sequence, start, end, Hint.INTRON, strand, 1


class _Loader:
    """Adds one file to the tracks of its name, and makes a track for each new kind of record."""

    def __init__(self, genome: Genome, tracks: dict[str, Track], path: FilePath) -> None:
        self.genome, self.tracks, self.path = genome, tracks, path
        self.counts: Counter[str] = Counter()
        self.unknown: dict[str, None] = {}
        self.held: dict[str, list[np.ndarray]] = defaultdict(list)
        self.sites: dict[str, np.ndarray] = defaultdict(lambda: np.empty(0, RECORD))
        self.chains = ChainPool(genome)
        self.strandedness: Strandedness | None = None

    def load(self, batches: Iterable[RecordBatch]) -> None:
        for batch in batches:
            if len(batch.records):
                if batch.kind not in self.tracks:
                    self.tracks[batch.kind] = Track(batch.kind, self.genome.store, self.genome.size)
                if batch.oriented and not self.strandedness:
                    self.strandedness = Strandedness(self.genome, self.path)
                self.held[batch.kind].append(self._placed(self.chains.take(batch)))
                if sum(map(len, self.held[batch.kind])) >= max(HELD, len(self.sites[batch.kind])):
                    self._flush(batch.kind)
        for kind in list(self.held):
            self._flush(kind)
        self._report()
        for kind, sites in self.sites.items():
            self.tracks[kind].add_sites(self._oriented(sites, kind))
        if TRANSCRIPTS in self.sites:
            self.tracks[TRANSCRIPTS].chains += self.chains

    def _placed(self, batch: RecordBatch) -> np.ndarray:
        """The records that fit the genome, at their addresses."""
        used = np.flatnonzero(np.bincount(batch.sequences))
        names = [batch.names[index] for index in used.tolist()]
        offsets, lengths = np.zeros((2, used.max(initial=0) + 1), np.int64)
        offsets[used] = [self.genome.offsets.get(name, 0) for name in names]
        lengths[used] = [self.genome.lengths.get(name, 0) for name in names]
        self.unknown.update((name, None) for name in names if name not in self.genome.lengths)
        self.tracks[batch.kind].sequences.update(name for name in names if name in self.genome.lengths)
        records, offset, length = batch.records, offsets[batch.sequences], lengths[batch.sequences]
        fits = (records["start"] >= 0) & (records["end"] <= length)
        unknown = int(np.sum(length == 0))
        self.counts.update(total=len(records), unknown=unknown, outside=int(np.sum(~fits)) - unknown)
        records["start"] += offset
        records["end"] += offset
        return records if fits.all() else records[fits]

    def _flush(self, kind: str) -> None:
        # As bytes, since numpy copies records field by field.
        records = np.concatenate([some.view(np.uint8) for some in self.held.pop(kind)]).view(RECORD)
        self.tracks[kind].matched += len(records)
        if self.strandedness:
            self.strandedness.orient(records)
        self.tracks[kind].add_levels(records)
        sites = records.compress(~np.isin(records["hint"], LEVELS, kind="sort"))
        self.sites[kind] = pooled(np.concatenate([self.sites[kind], sites]))

    def _oriented(self, sites: np.ndarray, kind: str) -> np.ndarray:
        """Without gaps that are no introns, and with each intron on the strand of its motif, if it has one."""
        is_intron = sites["hint"] == Hint.INTRON
        introns = sites[is_intron]
        length = introns["end"] - introns["start"]
        motif = motif_strands(introns, self.genome)
        overruled = motif != 0 if kind == TRANSCRIPTS else introns["strand"] == 0
        introns["strand"] = np.where(overruled, motif, introns["strand"])
        real = (length >= np.where(motif, MIN_INTRON, MAX_DELETION)) & (introns["value"] > 0)
        if not real.all():
            log.info("%s: left out %d gaps that are too short for introns, or have no reads", self.path, np.sum(~real))
        self._check_motifs(motif[real] != 0, introns["value"][real])
        return np.concatenate([sites[~is_intron], introns[real]])

    def _check_motifs(self, canonical: np.ndarray, reads: np.ndarray) -> None:
        if len(canonical) < MIN_JUDGED:
            return
        share = max(canonical.mean(), np.average(canonical, weights=reads))
        problem = f"only {share:.0%} of its introns have a splice motif: is it shifted, or from another assembly?"
        if share < MIN_CANONICAL:
            raise InputError(problem, self.path)
        if share < USUAL_CANONICAL:
            log.warning("%s: %s", self.path, problem)

    def _report(self) -> None:
        total, unknown, outside = (self.counts[key] for key in ("total", "unknown", "outside"))
        if not total:
            log.warning("%s: there are no records of evidence in this file", self.path)
        elif unknown == total:
            mismatch = unknown_sequences(self.unknown, self.genome.lengths)
            raise InputError(f"no record is on a sequence of the genome: {mismatch}", self.path)
        elif unknown + outside == total:
            raise InputError("every record runs off its sequence: is it from another assembly?", self.path)
        elif unknown:
            mismatch = unknown_sequences(self.unknown, self.genome.lengths)
            log.warning("%s: left out %d of %d records, on unknown sequences: %s", self.path, unknown, total, mismatch)
        if outside:
            log.warning("%s: left out %d of %d records, which run off their sequence", self.path, outside, total)
