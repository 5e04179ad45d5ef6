"""Every ID in an annotation, those of non-coding genes and pseudogenes too."""

import re

from phylocrf.formats.files import Source
from phylocrf.formats.genes import bed, insdc
from phylocrf.formats.genes.gff import parse_attributes, read_rows, split_values
from phylocrf.formats.tables import columns, is_data

_KEYS = ("ID", "Parent", "gene_id", "transcript_id", "locus_tag")
_QUALIFIER = re.compile(r'/(?:locus_tag|old_locus_tag|protein_id)="([^"]+)"')


def read_identifiers(source: Source) -> set[str]:
    if insdc.format_of(source):
        return {name for _, line in source.lines() for name in _QUALIFIER.findall(line)}
    if bed.first_rows(source):
        return {name for _, line in source.lines() if is_data(line) for name in columns(line)[3:4]}
    rows = (parse_attributes(row.attributes) for row in read_rows(source))
    return {name for attributes in rows for key in _KEYS for name in split_values(attributes.get(key, ""))}
