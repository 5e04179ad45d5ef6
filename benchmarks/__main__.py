"""Print tables of accuracy, CPU time and memory, as Markdown."""

import argparse
import compileall
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import phylocrf
from benchmarks.accuracy import experiments
from benchmarks.clade import clade
from benchmarks.commands import commands
from benchmarks.conditions import annotations, known_genes, missing_inputs, no_genes, no_genes_with_evidence, tracks
from benchmarks.faults import copies, foreign_models, satellites, thin_evidence, unfair_samples
from benchmarks.finishing import finishing
from benchmarks.genomes import genomes, gigabase
from benchmarks.homology import homology
from benchmarks.inputs import TARGETS, Bench
from benchmarks.peers import peers
from benchmarks.pretraining import pretraining
from benchmarks.scaling import scaling, startup
from benchmarks.sources import left_out_sources
from benchmarks.species import left_out_sets, left_out_species, small_pieces
from benchmarks.stages import stages
from benchmarks.transcripts import transcripts


def _script(module: str, bench: Bench) -> None:
    data = [] if module == "readers" else ["--data", str(bench.data)]
    subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *data], check=True)


SPEED = {"peers": peers, "stages": stages, "scaling": scaling, "startup": startup, "commands": commands}
PARTS = SPEED | {kind: partial(experiments, kind) for kind in ("presets", "features")}
PARTS |= {"genomes": genomes, "gigabase": gigabase}
PARTS |= {"known-genes": known_genes, "no-genes": no_genes, "no-genes-evidence": no_genes_with_evidence}
PARTS |= {"annotations": annotations, "missing": missing_inputs, "tracks": tracks}
PARTS |= {"unfair": unfair_samples, "thin": thin_evidence, "copies": copies}
PARTS |= {"satellites": satellites, "foreign": foreign_models}
PARTS |= {"pretrain": pretraining, "species": left_out_species, "sets": left_out_sets, "pieces": small_pieces}
PARTS |= {"homology": homology, "sources": left_out_sources, "transcripts": transcripts}
PARTS |= {"finishing": finishing, "clade": clade}
PARTS |= {module: partial(_script, module) for module in ("readers", "conservation", "chain")}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default the first five")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder that holds the sets")
    parser.add_argument("--scratch", type=Path, metavar="DIR", help="keeps large inputs and experiments for next time")
    parser.add_argument("--set", action="append", choices=TARGETS, help="compare and experiment on this set alone")
    parser.add_argument("--pretrained", type=Path, metavar="FILE", help="in place of the shipped network and weights")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part named {min(unknown)}")
    data = next((path for path in (arguments.data, arguments.data / "data") if (path / "arabidopsis").is_dir()), None)
    if data is None:
        sys.exit(f"{arguments.data} does not hold the benchmark sets")
    compileall.compile_dir(phylocrf.__path__[0], quiet=2)  # as installing does, or each run might compile it anew
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (arguments.scratch or Path(temporary)).resolve()
        scratch.mkdir(parents=True, exist_ok=True)
        bench = Bench(data.resolve(), scratch, arguments.set or list(TARGETS), arguments.pretrained)
        for part in arguments.parts or SPEED:
            PARTS[part](bench)


main()
