# `python -m benchmarks --data DIR presets` runs this beside a link named data.
tree: data/aspergillus/tree.nwk
target: anidulans
train:
  genome: data/aspergillus/train/genome.fa.gz
  alignment: data/aspergillus/train/alignment.maf.gz
  genes: data/aspergillus/train/genes.gff3.gz
test:
  genome: data/aspergillus/test/genome.fa.gz
  alignment: data/aspergillus/test/alignment.maf.gz
  genes: data/aspergillus/test/genes.gff3.gz
models:
  phylocrf: {}
  linear-chain: {preset: linear-chain}
  phylohmm-cml: {preset: phylohmm, train_weights: true}
  phylohmm: {preset: phylohmm}
  ghmm: {preset: ghmm}
