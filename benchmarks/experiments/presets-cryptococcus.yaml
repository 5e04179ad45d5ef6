# `python -m benchmarks --data DIR presets` runs this beside a link named data.
train:
  genome: data/cryptococcus/train/genome.fa.gz
  genes: data/cryptococcus/train/genes.gff3.gz
test:
  genome: data/cryptococcus/test/genome.fa.gz
  genes: data/cryptococcus/test/genes.gff3.gz
models:
  phylocrf: {}
  linear-chain: {preset: linear-chain}
  phylohmm-cml: {preset: phylohmm, train_weights: true}
  phylohmm: {preset: phylohmm}
  ghmm: {preset: ghmm}
