# Accuracy against the number of training genes, for the CRF and for the generative baseline.
tree: ../trees/example.nwk
target: athaliana
train:
  genome: ../alignments/example/train/genome.fa.gz
  alignment: ../alignments/example/train/alignment.maf.gz
  genes: ../alignments/example/train/genes.gff3.gz
test:
  genome: ../alignments/example/test/genome.fa.gz
  alignment: ../alignments/example/test/alignment.maf.gz
  genes: ../alignments/example/test/genes.gff3.gz
models:
  phylocrf-400: {max_genes: 400}
  phylocrf-200: {max_genes: 200}
  phylocrf-100: {max_genes: 100}
  phylocrf-50: {max_genes: 50}
  phylohmm-400: {preset: phylohmm, max_genes: 400}
  phylohmm-200: {preset: phylohmm, max_genes: 200}
  phylohmm-100: {preset: phylohmm, max_genes: 100}
  phylohmm-50: {preset: phylohmm, max_genes: 50}
