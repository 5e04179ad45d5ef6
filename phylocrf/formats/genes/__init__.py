"""Genes in GFF3, GTF and the other formats of annotations."""
