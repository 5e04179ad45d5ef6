"""The domain's nouns: regions, genes, genetic codes, and the rules that a gene obeys."""
