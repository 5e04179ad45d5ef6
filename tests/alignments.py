"""Small simulated alignments, the files that our programs and PHAST read and write, and ways to compare trees."""

import numpy as np
import pybigtools

from phylocrf.formats.newick import parse_tree
from phylocrf.phylogeny.substitution import SubstitutionModel
from tests.simulation import evolve

TREE = parse_tree("((a:0.1,b:0.15):0.08,(c:0.2,(d:0.05,e:0.12):0.1):0.04);")
SPECIES = ("b", "e", "a", "d", "c")
GTR = SubstitutionModel(np.array([0.3, 0.15, 0.2, 0.35]), np.array([1.2, 4, 0.6, 0.9, 3, 1]), np.ones(1), np.ones(1))


def simulated(model, length, seed=0, tree=TREE, species=SPECIES):
    """(species, length)"""
    random = np.random.default_rng(seed)
    return evolve(tree, species, model, random.choice(4, length, p=model.frequencies), random)


def texts(rows, species=SPECIES):
    """Each species' letters, with N for an absent base."""
    letters = np.frombuffer(b"ACGTN-N", np.uint8)
    return {name: letters[row & 7].tobytes().decode() for name, row in zip(species, rows, strict=True)}


def write_fasta(path, sequences):
    path.write_text("".join(f">{name}\n{text}\n" for name, text in sequences.items()))
    return path


def write_maf(path, sequences, sequence="chr"):
    sizes = {name: len(text.replace("-", "")) for name, text in sequences.items()}
    rows = (f"s {name}.{sequence} 0 {sizes[name]} + {sizes[name]} {text}\n" for name, text in sequences.items())
    path.write_text("##maf version=1\n\na\n" + "".join(rows) + "\n")
    return path


def write_mod(path, model, tree=TREE, extra=""):
    frequencies, *matrix = (" ".join(f"{x:.9f}" for x in row) for row in (model.frequencies, *model.rate_matrix))
    head = f"ALPHABET: A C G T\nORDER: 0\nSUBST_MOD: REV\n{extra}BACKGROUND: {frequencies}\nRATE_MAT:\n"
    path.write_text(head + "".join(f"  {row}\n" for row in matrix) + f"TREE: {tree.newick()}\n")
    return path


def read_bigwig(path, sequence="chr"):
    track = pybigtools.open(str(path))
    return track.values(sequence, 0, track.chroms()[sequence], fillna=0)


def read_wiggle(text, length):
    values = np.zeros(length)
    for section in text.split("start=")[1:]:
        start, _, *numbers = section.partition("fixedStep")[0].split()
        values[int(start) - 1 :][: len(numbers)] = np.array(numbers, float)
    return values


def clades(tree):
    """The leaves under each node."""
    under = [frozenset({name} - {""}) for name in tree.names]
    for node, parent in enumerate(tree.parents[:-1]):
        under[parent] |= under[node]
    return under


def splits(tree, target):
    """The length of each branch of the unrooted tree, by the leaves on its far side from the target."""
    tree = tree.rooted_at(target)
    return dict(zip(clades(tree)[:-2], tree.lengths, strict=False))
