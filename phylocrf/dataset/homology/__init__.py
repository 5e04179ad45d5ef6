"""Homologs on the target: a relative's genes carried through the alignment, and proteins found by a search."""
