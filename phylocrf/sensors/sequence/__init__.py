"""Sensors that read the target's sequence alone."""
