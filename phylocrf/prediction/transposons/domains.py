"""Recognising the proteins of transposons by their conserved stretches, however few copies a genome has."""

from functools import cache
from importlib.metadata import distribution

import numpy as np

from phylocrf.compiled import kernel

# Approximate consensus peptides of each superfamily's most conserved motifs. Those that hosts have often tamed
# (hAT, MULE, pogo, piggyBac and P) are left out.
CONSENSUS = {
    "LTR/Gypsy": (
        "EMLEQGIIRPSNSPWSSPVVLVPKKDGSWRFCVDYRKLNAVTIKDRYPLPRIDDLLDQLRGAKYFSTLDLKSGYHQIPMAEEDREKTAFVTPFGLYEFNVMPFGL"
        "KNAPATFQRLMNRVLRPYLGKFVLVYLDDILIYSKTLEEHLEHLRLVLQRLREAGLKLNPSKCEFFQTEVEFLGHIVSAEGIRPDPEKVEAILNWPVPKNVKELR"
        "SFLGLAGYYRRFIPNFAKIAAPLTDLL",
        "PFILTTDASDYGIGAVLSQEQDGKERPIAYASRKLNKAERNYSTTEKELLAIVWAVKKFRHYLYGRKFTVITDHKPLKWLFSLKDPNGRLARWALKLQEYDFEIE"
        "YRPGKENVVADALSR",
        "PWEHISMDFIGPLPKSRGYDYILVVVDRFTKYAHFIPLKKTTAETVARAFFDEVVRLHGVPKSIVSDRGPQFTSKFWKELCKLLGIKLRFSTAYHPQTDGQTERV"
        "NRTLEDMLR",
    ),
    "LTR/Copia": (
        "AMQEELDALEKNGTWELVPLPPGKKPIGCKWVFKIKYNADGSIERYKARLVAKGYTQREGIDYEETFSPVARLTTIRLLLALAAQKGWELHQMDVKTAFLNGDLE"
        "EEVYMEQPEGF",
        "IKILRSDNGGEYTSNEFKEFCKEHGIIHQTTCPYTPQQNGVAERKNRTLLEMARTMLLQSGLPKSFWGEAVLTAVYLINRLPS",
        "YSDADWAGDPDDRRSTSGYVFFLGGGPISWKSKKQSTVALSSTEAEYIALSEATKEAIWLRRLLKELG",
    ),
    "LTR/Pao": (
        "YYLPHHAVIKEDSTTTKLRVVFDASAKTSSGVSLNDILLVGPTLQDDLFSILLRFRTHKYALTADIEKMYRQILVHPEDRDLQRILWRESPDEPIKTYRLNTVTY"
        "GTASAPFLAIRCL",
        "TKRSVLSDIAKLFDPLGWLSPVIIKAKILMQELWKLKLDWDEPLP",
        "KAYIALFVCFATKAVHLELVSDLTTEAFLAALRRFIARRGKPRHIYSDNGTNFVGA",
    ),
    "LINE": (
        "KKAPGYDGITNKMLKNLPEKAIEFLTLIFNAILRLGYFPKQWKKAKIIMIPKPGKDPTDPSSYRPISLLPTLSKLFEKLLLKRL",
        "IPDHQFGFRKKHSTIEQVHRLVNEIRKAFENKEYCSAVFLDVSQAFDRVWHDGLLYKL",
        "PPRKRRDIPQCHRCQQFGHTKNYCNRPPRCVKCGGPHLTSDCTKPKETPPKCANCGGNHPANYKGCPVY",
        "KSPGPDGFTAEFYQRYKEELVPFLLKLFQSIEKEGILPNSFYEASIILIPKPGRDTTKKENFRPISLMNIDAKILNKILANRIQQHIKKLIHHDQVGFIPG",
        "GTRQGCPLSPLLFNIVLEVLARAIRQEKEIKGIQLGKEEVKLSLFADDMIVYL",
        "MAIKLDMSKAYDRVEWSFLEAVLRKLGFPEKWISWIMECVTTVSYSVLINGEPTGFIKPSRGLRQGDPLSPYLFILCAEGLS",
    ),
    "DNA/TcMar": (
        "VLWSDESKFNLFGSDGRRYVWRRPGEELNPKYTVPTVKHGGGSVMVWGCFSAAGVGPLVFIEGIMDAEKYLDIL",
        "FQQDNDPKHTAKLVKEWLKENKIKVLEWPSQSPDLNPIENLWAELKR",
        "FLHRIVTGDEKWIYYDNPKRKKSWVKPGEPAPSTPKPNIHGKKVMLCVWWDWKGVIYYELL",
        "FHHDNARPHTSLVTRQKLRELGWEVLPHPPYSPDLAPSDYHLF",
    ),
    "RC/Helitron": ("LPSSFTGSPRYMQQNYQDAMAIVRKYGKPDLFITFTCNPKWPEI", "WVIEFQKRGLPHAHILLWL"),
}
_BARRIER = -1000  # between two peptides, which no alignment then joins


def best_domain(protein: str) -> tuple[int, str]:
    """The best BLOSUM62 score of a local alignment without gaps to any consensus, and that one's superfamily."""
    profile, families = _profile()
    best = np.zeros(len(families), np.int16)
    _align(np.frombuffer(protein.encode(), np.uint8), profile, best)
    return int(best.max()), families[best.argmax()]


@cache
def _profile() -> tuple[np.ndarray, list[str]]:
    """int16 (128, columns): the score of each letter in each column of all peptides; and each column's superfamily."""
    columns = [(letter, family) for family, peptides in CONSENSUS.items() for letter in "*".join(["", *peptides])]
    # Importing Biopython would add to the start of every prediction, so its table is read directly.
    table = distribution("biopython").locate_file("Bio/Align/substitution_matrices/data/BLOSUM62").read_text()
    _, *rows = (line.split() for line in table.splitlines() if not line.startswith("#"))
    scores = np.full((128, 128), -1, np.int16)
    letters = [ord(row[0]) for row in rows]
    scores[np.ix_(letters, letters)] = np.array([row[1:] for row in rows], np.int16)
    scores[:, ord("*")] = _BARRIER
    return np.ascontiguousarray(scores[:, [ord(letter) for letter, _ in columns]]), [family for _, family in columns]


@kernel
def _align(protein: np.ndarray, profile: np.ndarray, best: np.ndarray) -> None:
    """H[i, j] = max(0, H[i - 1, j - 1] + profile[protein[i], j]). Fills `best[j]` with the greatest H[i, j]."""
    diagonals = np.zeros(len(protein) + len(best), np.int16)
    for i in range(len(protein)):
        running, scores = diagonals[len(protein) - i :], profile[protein[i]]
        for j in range(len(best)):
            running[j] = max(np.int16(running[j] + scores[j]), np.int16(0))
            best[j] = max(best[j], running[j])
