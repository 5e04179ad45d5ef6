"""Gene syntax on plain strings: every parse of a short sequence, and a per-base trellis over the same parses."""

import math
from collections import defaultdict
from itertools import pairwise

COMPLEMENT = str.maketrans("ACGT", "TGCA")


def reverse_complement(text):
    return text.translate(COMPLEMENT)[::-1]


def transcripts(text, stops, shortest_intron, minor_introns=()):
    """The exons of every complete gene on the plus strand."""

    def grow(exons, start, coding):
        for end in range(start + 3, len(text) + 1):
            spliced = coding + text[start:end]
            codons = [spliced[at : at + 3] for at in range(0, len(spliced) - 2, 3)]
            if any(codon in stops for codon in codons):
                if len(spliced) % 3 == 0 and not any(codon in stops for codon in codons[:-1]):
                    yield (*exons, (start, end))
                return
            for resume in range(end + shortest_intron, len(text)):
                if (text[end : end + 2] in ("GT", "GC") and text[resume - 2 : resume] == "AG") or (
                    (end, resume) in minor_introns
                ):
                    yield from grow((*exons, (start, end)), resume, spliced)

    return [exons for start in range(len(text)) if text.startswith("ATG", start) for exons in grow((), start, "")]


def parses(text, stops, shortest_intron, minor_introns=()):
    """Every run of complete genes that do not overlap, each gene as (strand, exons)."""
    size = len(text)
    genes = [("+", exons) for exons in transcripts(text, stops, shortest_intron, minor_introns)]
    for exons in transcripts(reverse_complement(text), stops, shortest_intron):
        genes.append(("-", tuple((size - end, size - start) for start, end in reversed(exons))))

    def after(position):
        return [(), *((gene, *rest) for gene in genes if gene[1][0][0] >= position for rest in after(gene[1][-1][1]))]

    return after(0)


def introns(exons):
    return [(left[1], right[0]) for left, right in pairwise(exons)]


def trellis_log_z(text, stops, shortest_intron, base_score, site_score, exon_score, intron_score):
    """The forward algorithm of a linear-chain CRF over one strand's genes, a base at a time.

    A state is "between", or (label, the unfinished codon, how long the segment has lasted up to its minimum, how the
    exon began). `site_score(name, position, phase)` is None where there is no candidate.
    """
    alpha = {"between": 0.0}
    for at in range(len(text) + 1):
        # First the changes of label at this boundary, and then the base.
        ready = defaultdict(list)

        def enter(state, score, name, phase, extra=0.0, ready=ready, at=at):
            if (site := site_score(name, at, phase)) is not None:
                ready[state].append(score + site + extra)

        for state, score in alpha.items():
            if state == "between":
                ready[state].append(score)
                continue
            label, codon, lasted, began = state
            if label == "stopped":
                enter("between", score, "stop", 0, exon_score(began, "stop"))
                continue
            ready[state].append(score)
            if label == "exon" and lasted >= 3:
                enter(("intron", codon, 0, None), score, "donor", len(codon), exon_score(began, "donor"))
            if label == "intron" and lasted >= shortest_intron:
                enter(("exon", codon, 0, "acceptor"), score, "acceptor", len(codon), intron_score)
        for score in list(ready["between"]):
            enter(("exon", "", 0, "start"), score, "start", 0)
        if at == len(text):
            return _log_sum(ready["between"])
        arrived = defaultdict(list)
        for state, scores in ready.items():
            score = _log_sum(scores)
            if state == "between":
                arrived[state].append(score)
            elif state[0] == "intron":
                arrived["intron", state[1], min(state[2] + 1, shortest_intron), None].append(score + base_score(at, 3))
            else:
                _, codon, lasted, began = state
                score, codon = score + base_score(at, len(codon)), codon + text[at]
                if codon not in stops:
                    arrived["exon", codon[: len(codon) % 3], min(lasted + 1, 3), began].append(score)
                elif lasted >= 2:
                    arrived["stopped", "", 0, began].append(score)
        alpha = {state: _log_sum(scores) for state, scores in arrived.items()}


def _log_sum(scores):
    top = max(scores)
    return top + math.log(sum(math.exp(score - top) for score in scores))
