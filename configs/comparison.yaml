# The four presets on the example. `phylocrf example` runs this file.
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
  phylocrf: {}
  linear-chain: {preset: linear-chain}
  # The features of phylohmm with their weights trained by conditional likelihood: what that training gives by itself.
  phylohmm-cml: {preset: phylohmm, train_weights: true}
  phylohmm: {preset: phylohmm}
  ghmm: {preset: ghmm}
