"""Sensors that read a track of evidence."""
