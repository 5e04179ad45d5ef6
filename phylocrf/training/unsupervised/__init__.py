"""Training with no known genes."""
