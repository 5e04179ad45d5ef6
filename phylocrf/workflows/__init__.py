"""Whole jobs, from users' files to their results."""
