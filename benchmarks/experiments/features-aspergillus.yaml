# `python -m benchmarks --data DIR features` runs this beside a link named data.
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
  no-content: {features: {content: false}}
  no-signals: {features: {signals: false}}
  no-lengths: {features: {lengths: false}}
  no-pretrained: {features: {pretrained: false}}
  flanks: {features: {flanks: true}}
  no-branch-point: {features: {branch_point: false}}
  no-sites: {features: {sites: false}}
  no-phylogeny: {features: {phylogeny: false}}
  no-codons: {features: {codons: false}}
  no-gaps: {features: {gaps: false}}
  no-kept-signals: {features: {kept_signals: false}}
  no-aligned-sites: {features: {aligned_sites: false}}
  latent-phylogeny: {latent_phylogeny: true}
  no-informants: {informants: []}
