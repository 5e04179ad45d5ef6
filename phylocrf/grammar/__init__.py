"""Gene syntax: from motifs to candidate sites, from sites to a lattice, and from a path to transcripts."""
