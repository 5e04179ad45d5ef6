"""Fitting the CRF's weights, all together."""
