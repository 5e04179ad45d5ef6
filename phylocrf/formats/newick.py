"""Species trees: Newick, alone or inside a PHAST model or a Cactus seqFile, and the trees of Biopython and ete3.

Biopython's reader is not used: it passes over text that it cannot tokenise, and so misreads a damaged tree in silence.
"""

import logging
import math
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, Source, decode
from phylocrf.phylogeny.tree import Tree

log = logging.getLogger(__name__)

# The largest whole-genome alignments have under a thousand species. The time of a fit is the reason to stop somewhere.
MAX_LEAVES = MAX_DEPTH = 10_000
MAX_BYTES = 10_000_000

# What a branch of length zero or less is raised to, so that no difference between two species is impossible.
SHORTEST_BRANCH = 1e-6

_TOKEN = re.compile(r"""\s+|\[[^\]]*\]|(?P<token>'(?:[^']|'')*+'|"[^"]*"|[^()\[\]'",:;]+|.)""", re.DOTALL)
_PREAMBLE = re.compile(r"(?:\s|#.*)*+")
_PHAST_TREE = re.compile(r"^TREE:", re.MULTILINE)


@dataclass(eq=False)
class _Node:
    children: list["_Node"] = field(default_factory=list)
    name: str | None = None
    length: float | None = None


def read_tree(source: Any) -> Tree:
    """The tree in a file, or a Tree, Biopython tree or ete3 tree. Only leaves keep their names."""
    if isinstance(source, Tree):
        return source
    if isinstance(source, str | os.PathLike):
        return parse_tree(read_text(source), source)
    if hasattr(source, "clades") or hasattr(source, "root"):
        root = getattr(source, "root", source)
        return _checked(root, lambda clade: [(child, child.branch_length) for child in clade.clades], None)
    if hasattr(source, "children"):
        return _checked(source, lambda node: [(child, child.dist) for child in node.children], None)
    raise InputError(f"a tree is a file's path, a Biopython tree or an ete3 tree, not a {type(source).__name__}")


def read_text(path: FilePath) -> str:
    """The file, or as much of it as a tree may take up: thousands of sampled trees may follow the first."""
    text = bytearray()
    for chunk in Source(path).text():
        text += chunk
        if len(text) > MAX_BYTES:
            break
    return decode(bytes(text))


def parse_tree(text: str, path: FilePath | None = None) -> Tree:
    """The first tree in the text. `path` is for messages."""
    start = _PHAST_TREE.search(text) or _PREAMBLE.match(text)
    assert start
    root = _Parser(text, start.end(), path).tree()
    return _checked(root, lambda node: [(child, child.length) for child in node.children], path)


class _Parser:
    def __init__(self, text: str, start: int, path: FilePath | None) -> None:
        self.text, self.position, self.path = text, start, path
        self.tokens = self._tokens()

    def _tokens(self) -> Iterator[str]:
        for match in _TOKEN.finditer(self.text, self.position):
            if match["token"]:
                self.position = match.start()
                yield match["token"]

    def _error(self, problem: str) -> InputError:
        return InputError(problem, self.path, self.text.count("\n", 0, self.position) + 1)

    def tree(self) -> _Node:
        first = next(self.tokens, "")
        if first != "(":
            found = repr(first.split()[0][:30]) if first else "nothing"
            raise self._error(f"expected a Newick tree, which starts with '(', and found {found}")
        node = _Node()
        open_nodes, leaves = [_Node([node])], 1
        for token in self.tokens:
            untouched = not node.children and node.name is None and node.length is None
            if token == "(" and untouched:
                open_nodes.append(node)
                node.children.append(node := _Node())
            elif token in (",", ")") and open_nodes:
                if token == ")":
                    node = open_nodes.pop()
                else:
                    open_nodes[-1].children.append(node := _Node())
                    leaves += 1
            elif token == ":" and node.length is None:
                node.length = self._length(next(self.tokens, ""))
            elif token == ";":
                break
            elif token in ("'", '"', "["):
                raise self._error(f"a {token} is never closed")
            elif token[0] not in "(),:]" and node.name is None and node.length is None:
                node.name = self._name(token)
            else:
                raise self._error(f"unexpected {token.strip()[:30]!r} in the tree")
            if leaves > MAX_LEAVES or len(open_nodes) > MAX_DEPTH:
                raise self._error(f"a tree may have at most {MAX_LEAVES:,} leaves and {MAX_DEPTH:,} levels")
        if open_nodes and len(self.text) > MAX_BYTES // 2:
            raise self._error(f"the tree does not end within the limit of {MAX_BYTES:,} bytes")
        if open_nodes:
            raise self._error(f"the tree ends with {len(open_nodes)} '(' still open")
        if next(self.tokens, "") == "(":
            log.warning("%s holds several trees; using the first", self.path)
        return node

    def _name(self, token: str) -> str:
        name = token[1:-1].replace(2 * token[0], token[0]) if token[0] in "'\"" else token.strip()
        if "\n" in name:
            name = name.replace("\n", "")
            log.warning("%s: a line break inside a name was dropped, giving %r", self.path, name)
        return name

    def _length(self, token: str) -> float:
        if re.compile(r"-?\d+,\d+(?:[eE]-?\d+)?\s*[,)]").match(self.text, self.position):
            raise self._error("a branch length seems to have a decimal comma; write it with a point")
        try:
            return float(token.replace("\n", ""))
        except ValueError:
            raise self._error(f"expected a branch length, and found {token.strip()[:30]!r}") from None


def _checked(root: Any, branches: Any, path: FilePath | None) -> Tree:
    def name(leaf: Any) -> str:
        if not leaf.name:
            raise InputError("a leaf has no name", path)
        return str(leaf.name)

    tree = Tree.grown(root, branches, name)
    if repeated := [leaf for leaf, count in Counter(tree.species).items() if count > 1]:
        raise InputError(f"a species tree has each leaf once, and this repeats {', '.join(repeated[:5])}", path)
    known = [length for length in tree.lengths if length is not None]
    if not all(map(math.isfinite, known)):
        raise InputError("a branch length is not a finite number", path)
    if negative := sum(length < 0 for length in known):
        log.warning("%s: %d negative branch lengths were raised to %g", path or "tree", negative, SHORTEST_BRANCH)
    return replace(tree, lengths=tuple(None if x is None else max(float(x), SHORTEST_BRANCH) for x in tree.lengths))
