"""Sensors that read the alignment."""
