# `python -m benchmarks --data DIR evidence` runs this beside a link named data.
tree: data/arabidopsis/tree.nwk
target: athaliana
train:
  genome: data/arabidopsis/train/genome.fa.gz
  alignment: data/arabidopsis/train/alignment.maf.gz
  genes: data/arabidopsis/train/genes.gff3.gz
  evidence: data/arabidopsis/introns.gff.gz
test:
  genome: data/arabidopsis/test/genome.fa.gz
  alignment: data/arabidopsis/test/alignment.maf.gz
  genes: data/arabidopsis/test/genes.gff3.gz
  evidence: data/arabidopsis/introns.gff.gz
models:
  phylocrf: {}
  no-junctions: {features: {junctions: false, coverage: false}}
