# `python -m benchmarks --data DIR features` runs this beside a link named data.
train:
  genome: data/cryptococcus/train/genome.fa.gz
  genes: data/cryptococcus/train/genes.gff3.gz
test:
  genome: data/cryptococcus/test/genome.fa.gz
  genes: data/cryptococcus/test/genes.gff3.gz
models:
  phylocrf: {}
  no-content: {features: {content: false}}
  no-signals: {features: {signals: false}}
  no-lengths: {features: {lengths: false}}
  no-pretrained: {features: {pretrained: false}}
  flanks: {features: {flanks: true}}
  no-branch-point: {features: {branch_point: false}}
  no-sites: {features: {sites: false}}
