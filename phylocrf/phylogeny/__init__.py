"""Trees, substitution models, Felsenstein pruning and their fitting."""
