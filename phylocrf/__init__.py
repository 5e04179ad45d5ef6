"""Comparative gene prediction with a phylogenetic conditional random field."""
