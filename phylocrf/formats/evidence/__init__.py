"""Reads, junctions, hints and other evidence, as records on named sequences."""
