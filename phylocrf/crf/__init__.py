"""Inference on weighted acyclic graphs, and the optimiser. Nothing here knows any biology."""
