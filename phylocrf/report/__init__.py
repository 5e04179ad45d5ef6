"""Pictures and self-contained HTML pages: one locus, an experiment, an annotation."""
