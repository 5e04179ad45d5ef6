"""Fitting the sensors, each alone."""
