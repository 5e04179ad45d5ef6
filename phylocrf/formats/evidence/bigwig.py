"""A numeric track in bigWig, which pybigtools reads."""

from collections.abc import Iterator

import numpy as np

from phylocrf.errors import InputError
from phylocrf.formats.bigwig import WINDOW
from phylocrf.formats.evidence.records import MAX_VALUE, NUMBERS, RecordBatch
from phylocrf.formats.files import Source
from phylocrf.genome.intervals import runs
from phylocrf.genome.region import Hint


def read_bigwig(source: Source) -> Iterator[RecordBatch]:
    import pybigtools

    copy = source.seekable()
    try:
        track = pybigtools.open(copy)
        for name, length in track.chroms().items():
            for start in range(0, length, WINDOW):
                values = track.values(name, start, min(start + WINDOW, length), fillna=0)
                records = runs(np.clip(values, -MAX_VALUE, MAX_VALUE), start, Hint.NUMBER, 0)
                yield RecordBatch(NUMBERS, [name], np.zeros(len(records), np.int64), records)
    except (KeyboardInterrupt, GeneratorExit, SystemExit):
        raise
    except BaseException as error:  # A panic in the library is no Exception.
        raise InputError(f"the bigWig file is damaged: {error}", source.path) from None
