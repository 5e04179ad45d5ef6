# What each family of features adds on the example, and what each informant adds.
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
  all: {}
  no-phylogeny: {features: {phylogeny: false}}
  no-codons: {features: {codons: false}}
  no-gaps: {features: {gaps: false}}
  no-sites: {features: {sites: false, aligned_sites: false}}
  no-lengths: {features: {lengths: false}}
  lyrata-alone: {informants: [alyrata]}
  no-informants: {informants: []}
