import pytest

import phylocrf
from phylocrf.errors import InputError
from phylocrf.genome import windows
from phylocrf.prediction import workers
from phylocrf.workflows.annotate.job import WINDOWS, Job

QUICK = {"config": {"preset": "phylohmm"}, "threads": 1}


def test_from_fasta_files_to_genes_and_nothing_twice(small, program, tmp_path, caplog):
    program("lastal")
    half, out = small.train, tmp_path / "out"
    rows = (line.split() for line in half.alignment.read_text().splitlines() if line.startswith("s alyrata"))
    (relative := tmp_path / "lyrata.fa").write_text(">1\n" + "".join(row[6] for row in rows).replace("-", ""))
    genes = phylocrf.annotate(half.genome, {"lyrata": relative}, output=out, genes=half.genes, **QUICK)
    assert phylocrf.evaluate(half.genes, genes).nucleotide.f1 > 85
    assert phylocrf.Model.load(out / "trained.model").informants == ("lyrata",)
    assert (out / "proteins.faa").read_text().count(">") == len(genes)
    assert f"<b>{len(genes)}</b>genes" in (page := (out / "report.html").read_text())
    assert "<th>lyrata</th>" in page

    caplog.set_level("INFO", "phylocrf")
    caplog.clear()
    (out / "proteins.faa").unlink()
    assert phylocrf.annotate(half.genome, {"lyrata": relative}, output=out, genes=half.genes, **QUICK) == genes
    assert [message for message in caplog.messages if message.startswith("making")] == ["making genes.gff3"]


def test_a_genome_alone_needs_no_aligner(small, tmp_path):
    assert phylocrf.annotate(small.train.genome, output=tmp_path, genes=small.train.genes, **QUICK)
    made = sorted(path.name for path in tmp_path.iterdir())
    assert made == ["genes.gff3", "proteins.faa", "report.html", "steps.json", "trained.model", "transposons.gff3"]
    with pytest.raises(InputError, match="is an input"):
        phylocrf.annotate(small.train.genome, output=tmp_path, genes=tmp_path / "genes.gff3", **QUICK)


def test_an_alignment_is_stored_and_the_store_is_watched(small, small_model_file, tmp_path):
    (maf := tmp_path / "copy.maf").write_bytes(small.test.alignment.read_bytes())
    given = {"model": small_model_file, "threads": 1}
    genes = phylocrf.annotate(small.test.genome, output=tmp_path / "one", alignment=maf, **given)
    assert phylocrf.annotate(small.test.genome, output=tmp_path / "two", alignment=tmp_path / "one", **given) == genes
    maf.write_text("")
    with pytest.raises(InputError, match="stale"):
        phylocrf.annotate(small.test.genome, output=tmp_path / "two", alignment=tmp_path / "one", **given)


def test_wrong_genes_are_found_before_aligning(small, tmp_path):
    with pytest.raises(InputError, match=small.test.sequence):
        phylocrf.annotate(small.train.genome, {"x": small.test.genome}, output=tmp_path, genes=small.test.genes)
    assert not list(tmp_path.iterdir())


def test_a_relatives_genes_and_proteins_name_the_genes(small, program, tmp_path):
    """The cousin and the proteins are the target's, so nearly every gene has both."""
    program("lastal")
    program("diamond")
    half, first, out = small.test, tmp_path / "first", tmp_path / "out"
    phylocrf.annotate(half.genome, output=first, genes=half.genes, **QUICK)
    sources = {"informant_genes": {"cousin": half.genes}, "evidence": first / "proteins.faa", "threads": 1}
    genes = phylocrf.annotate(half.genome, {"cousin": half.genome}, output=out, **sources)
    text = (out / "genes.gff3").read_text()
    assert min(text.count("counterparts=cousin:"), text.count("best_hit=g")) > 0.7 * len(genes)
    assert all(
        f"Genes with a homolog in {name}" in (out / "report.html").read_text() for name in ("cousin", "proteins")
    )

    given = {"alignment": out, "model": out / "trained.model", "cds": True, "posteriors": True}
    again = phylocrf.annotate(half.genome, output=tmp_path / "again", prefix="x", **given, **sources)
    assert [gene.transcripts[0].exons for gene in again] == [gene.transcripts[0].exons for gene in genes]
    assert again[0].name == "x1"
    assert {"cds.fna", "coding.plus.bw"} < {path.name for path in (tmp_path / "again").iterdir()}
    with pytest.raises(InputError, match="cousin has genes but no genome"):
        phylocrf.annotate(half.genome, output=out, **sources)


def test_a_run_that_was_stopped_goes_on_from_its_last_window(small, small_model_file, tmp_path, monkeypatch):
    def stop_at_the_second(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(windows, "CORE", 50_000)
    given = {"model": small_model_file, "threads": 1}
    expected = phylocrf.annotate(small.test.genome, output=tmp_path / "whole", **given)
    with pytest.raises(KeyboardInterrupt):
        phylocrf.annotate(small.test.genome, output=tmp_path, progress=stop_at_the_second, **given)
    assert len(list(tmp_path.glob(f"{WINDOWS}/*/*"))) >= 2
    assert not (tmp_path / "genes.gff3").exists()

    starts, parse = [], workers.parse_region
    monkeypatch.setattr(workers, "parse_region", lambda *given: starts.append(given[2].spans[0].start) or parse(*given))
    monkeypatch.setattr(Job, "report", lambda *given: given[-1].touch())
    assert phylocrf.annotate(small.test.genome, output=tmp_path, **given) == expected
    assert starts and 0 not in starts
    assert not (tmp_path / WINDOWS).exists()
