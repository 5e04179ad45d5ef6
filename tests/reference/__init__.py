"""Slow, obvious twins of the compiled kernels."""
