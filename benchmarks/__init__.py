"""Accuracy, time and memory of phylocrf beside its peers. Run `python -m benchmarks --help` in a checkout."""
