# `python -m benchmarks --data DIR presets` runs this beside a link named data.
tree: data/human/tree.nwk
target: hg38
train:
  genome: data/human/train/genome.fa.gz
  alignment: data/human/train/alignment.maf.gz
  genes: data/human/train/genes.gff3.gz
test:
  genome: data/human/test/genome.fa.gz
  alignment: data/human/test/alignment.maf.gz
  genes: data/human/test/genes.gff3.gz
models:
  phylocrf: {}
  linear-chain: {preset: linear-chain}
  phylohmm-cml: {preset: phylohmm, train_weights: true}
  phylohmm: {preset: phylohmm}
  ghmm: {preset: ghmm}
