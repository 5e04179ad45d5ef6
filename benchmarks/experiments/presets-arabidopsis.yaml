# `python -m benchmarks --data DIR presets` runs this beside a link named data.
tree: data/arabidopsis/tree.nwk
target: athaliana
train:
  genome: data/arabidopsis/train/genome.fa.gz
  alignment: data/arabidopsis/train/alignment.maf.gz
  genes: data/arabidopsis/train/genes.gff3.gz
test:
  genome: data/arabidopsis/test/genome.fa.gz
  alignment: data/arabidopsis/test/alignment.maf.gz
  genes: data/arabidopsis/test/genes.gff3.gz
models:
  phylocrf: {}
  linear-chain: {preset: linear-chain}
  phylohmm-cml: {preset: phylohmm, train_weights: true}
  phylohmm: {preset: phylohmm}
  ghmm: {preset: ghmm}
