"""Parts of a region as a new region, and the way back for the genes found there."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phylocrf.genome.genes import Gene, Interval
from phylocrf.genome.intervals import merged
from phylocrf.genome.region import ABSENT, LEVELS, SPACER, Evidence, N, Region, Span


class Excerpt:
    """Each of `pieces` becomes a sequence, less the bases that are `omitted`. Those under SPACER apart are one."""

    def __init__(self, region: Region, pieces: Sequence[Interval], omitted: Sequence[Interval] = ()) -> None:
        padded = merged(Span("", start, end + SPACER - 1) for start, end in sorted(pieces))
        pieces = [(span.start, span.end - SPACER + 1) for span in padded]
        inside = np.zeros(len(region), bool)
        for start, end in pieces:
            inside[start:end] = True
        for start, end in omitted:
            inside[start:end] = False
        kept = inside.copy()
        for _, end in pieces[:-1]:
            kept[end : end + SPACER] = True
        self._inside, self._origins = inside, np.flatnonzero(kept)
        self._places = np.searchsorted(self._origins, pieces)
        real = inside[self._origins]
        self.region = Region(
            tuple(Span("", start, end) for start, end in self._places.tolist()),
            np.where(real, region.bases[self._origins], N).astype(np.uint8),
            region.masked[self._origins] & real,
            np.ascontiguousarray(np.where(real, region.informants[:, self._origins], ABSENT), np.uint8),
            {name: self._evidence(track) for name, track in region.evidence.items()},
            None if region.kept is None else region.kept[self._origins] & real,
        )

    def _evidence(self, track: Evidence) -> Evidence:
        """Levels are clipped, and other records are kept if both their ends are in one piece."""
        records = track.records.copy()
        whole = self._inside[records["start"]] & self._inside[records["end"] - 1]
        starts, ends = (np.searchsorted(self._origins, records[edge]) for edge in ("start", "end"))
        piece = np.minimum(np.searchsorted(self._places[:, 1], starts, "right"), len(self._places) - 1)
        first, last = self._places[piece].T
        records["start"], records["end"] = np.maximum(starts, first), np.minimum(ends, last)
        is_level = np.isin(records["hint"], LEVELS)
        kept = np.where(is_level, records["start"] < records["end"], whole & (ends <= last))
        return replace(track, records=records[kept], chains=())

    def restored(self, gene: Gene) -> Gene | None:
        """In the coordinates of the whole region, or None if an exon runs across omitted bases."""
        transcripts = []
        for transcript in gene.transcripts:
            exons = tuple(
                (int(self._origins[start]), int(self._origins[end - 1]) + 1) for start, end in transcript.exons
            )
            transcripts.append(replace(transcript, exons=exons))
            if transcripts[-1].coding_length != transcript.coding_length:
                return None
        return replace(gene, transcripts=tuple(transcripts))
