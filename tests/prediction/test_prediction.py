import io
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pybigtools
import pytest
from Bio.Seq import Seq

import phylocrf
from phylocrf.errors import InputError
from phylocrf.formats.genes.read import read_genes
from phylocrf.genome import windows
from phylocrf.prediction import workers
from tests.conftest import ROOT


@pytest.fixture(scope="module")
def whole(small, small_model):
    return small_model.predict(small.test.genome, small.test.alignment, posteriors=True, threads=1)


@pytest.fixture
def predict(small, small_model, monkeypatch):
    """Predicts on the test sequence in four windows."""
    monkeypatch.setattr(windows, "CORE", 50_000)
    return lambda **options: small_model.predict(small.test.genome, small.test.alignment, **{"threads": 1} | options)


@pytest.fixture
def parsed(monkeypatch):
    """The spans that the model has been given."""
    spans, parse = [], workers.parse_region

    def recording(model, decoding, region, inputs):
        spans.extend(region.spans)
        return parse(model, decoding, region, inputs)

    monkeypatch.setattr(workers, "parse_region", recording)
    return spans


def chains(genes):
    return [(t.strand, t.exons, t.phase, t.partial) for gene in genes for t in gene.transcripts]


def letters(half):
    return half.genome.read_text().split()[1]


def test_genes_are_found_named_and_can_be_read_twice(small, whole):
    assert phylocrf.evaluate(small.test.genes, whole).exon.f1 > 70
    assert [gene.name for gene in whole] == [f"g{number + 1}" for number in range(len(whole))]
    assert [(a.name, b.transcripts[0].name) for a, b in zip(whole, whole, strict=True)][1] == ("g2", "g2.t1")


def test_windows_give_the_genes_of_an_uncut_run(small, parsed, monkeypatch):
    """Exactly so without the network, whose strides begin anew in each window."""
    model = phylocrf.Model.load(ROOT / "tests" / "models" / "version-1.model.gz")
    uncut = list(model.predict(small.test.genome, small.test.alignment))
    monkeypatch.setattr(windows, "CORE", 50_000)
    assert chains(model.predict(small.test.genome, small.test.alignment)) == chains(uncut)
    assert len(parsed) >= 5


def test_with_the_network_windows_change_only_close_calls_and_threads_nothing(whole, predict):
    one = list(predict())
    changed = set(chains(one)) ^ set(chains(whole))
    assert len(changed) < 0.1 * len(one)
    assert all(gene.transcripts[0].score < 0.8 for gene in (*one, *whole) if chains([gene])[0] in changed)
    assert list(predict(threads=2)) == one


def test_a_region_has_the_genes_that_a_whole_run_has_there(small, predict):
    everything = [gene.transcripts[0] for gene in predict()]
    long = max(everything, key=lambda transcript: transcript.end - transcript.start)
    spans = [(long.start + 5, long.start + 9), (long.end - 9, long.end - 5), (45_000, 110_000)]
    some = predict(regions=[f"{small.test.sequence}:{start + 1}-{end}" for start, end in spans], posteriors=True)
    expected = [t for t in everything if any(start < t.end and t.start < end for start, end in spans)]
    assert [replace(gene.transcripts[0], name="") for gene in some] == [replace(t, name="") for t in expected]
    assert all(values.shape == (2, span.end - span.start) for span, values in some.coding_probability())


def test_scaffolds_get_the_same_genes_together_as_alone(small, small_model, tmp_path):
    sequence = letters(small.test)
    records = [f">s{start}\n{sequence[start : start + 9000]}\n" for start in range(0, 45_000, 9000)]
    (genome := tmp_path / "draft.fa").write_text("".join([*records[:2], f">{small.test.sequence}\n{sequence}\n"]))
    genome.write_text(genome.read_text() + ">empty\n>tiny\nAT\n" + "".join(records[2:]))
    together = list(small_model.predict(genome, small.test.alignment))
    order = list(dict.fromkeys(gene.sequence for gene in together))
    assert order == ["s0", "s9000", small.test.sequence, "s18000", "s27000", "s36000"]
    alone = [gene for name in order for gene in small_model.predict(genome, small.test.alignment, regions=name)]
    assert chains(alone) == chains(together)


def test_min_probability_keeps_the_likely_genes(small, small_model, whole):
    likely = small_model.predict(small.test.genome, small.test.alignment, min_probability=0.6, prefix="At")
    assert chains(likely) == chains(gene for gene in whole if gene.transcripts[0].score >= 0.6)
    assert 0 < len(likely) < len(whole)
    assert next(iter(likely)).name == "At1"


def test_a_killed_run_resumes_and_other_work_is_not_reused(small, small_model, predict, parsed, tmp_path):
    def kill(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    expected, needed = list(predict()), len(parsed)
    parsed.clear()
    with pytest.raises(KeyboardInterrupt):
        predict(work_dir=tmp_path, progress=kill)
    assert list(predict(work_dir=tmp_path)) == expected
    assert len(parsed) == needed

    next(tmp_path.glob("*/*")).write_bytes(b"")
    assert list(predict(work_dir=tmp_path)) == expected
    assert len(parsed) == needed + 1

    predict(work_dir=tmp_path, decode="viterbi")
    small_model.predict(small.test.genome, work_dir=tmp_path)
    replace(small_model, corrections=small_model.corrections[:1]).predict(small.test.genome, work_dir=tmp_path)
    assert len(list(tmp_path.iterdir())) == 4


def test_a_cluster_that_loses_a_worker_gives_the_same_genes(predict, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(windows, "CORE", 12_000)
    expected = list(predict())
    with distributed.LocalCluster(0, host="127.0.0.1", dashboard_address=None, processes=True) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]

        def kill(stage, done, total):
            if done == 1:
                processes[0].kill()

        try:
            cluster.wait_for_workers(2, timeout=60)
            assert list(predict(scheduler=cluster.scheduler_address, progress=kill)) == expected
            assert processes[0].wait() == -signal.SIGKILL
        finally:
            for process in processes:
                process.kill()
                process.wait()


def test_files_hold_the_same_genes_and_their_sequences(small, whole, tmp_path):
    genome = letters(small.test).upper()
    whole.write(tmp_path / "genes.gtf.gz", proteins=tmp_path / "p.faa", cds=(cds := io.StringIO()))
    assert [gene.transcripts[0].exons for gene in read_genes(tmp_path / "genes.gtf.gz")] == [
        c[1] for c in chains(whole)
    ]
    proteins, spliced = (text.split(">")[1:] for text in ((tmp_path / "p.faa").read_text(), cds.getvalue()))
    for gene, protein, bases in zip(whole, proteins, spliced, strict=True):
        (transcript,) = gene.transcripts
        plus = Seq("".join(genome[start:end] for start, end in transcript.exons))
        expected = (plus if transcript.strand == "+" else plus.reverse_complement())[transcript.phase :]
        assert "".join(bases.split()) == f"{transcript.name}{expected}"
        translated = expected[: len(expected) // 3 * 3].translate().rstrip("*")
        assert "".join(protein.split()) == f"{transcript.name}{translated}"


def test_posteriors_are_high_in_likely_exons_on_their_own_strand(small, whole, tmp_path):
    whole.write(posteriors=tmp_path / "coding.bw")
    tracks = {
        sign: pybigtools.open(str(tmp_path / f"coding.{name}.bw")).values(small.test.sequence, fillna=0)
        for sign, name in (("+", "plus"), ("-", "minus"))
    }
    for transcript in (gene.transcripts[0] for gene in whole):
        for (start, end), posterior in zip(transcript.exons, transcript.exon_posteriors, strict=True):
            assert tracks[transcript.strand][start:end].min() >= posterior - 0.005
    assert np.max(tracks["+"] + tracks["-"]) < 1.01


def test_if_one_output_fails_none_is_written(whole, tmp_path):
    with pytest.raises(InputError, match="No space left"):
        whole.write("/dev/full", proteins=tmp_path / "p.faa", posteriors=tmp_path / "coding.bw")
    assert not list(tmp_path.iterdir())


def test_a_missing_alignment_or_informant_is_a_warning(small, small_model, tmp_path, caplog):
    assert len(small_model.predict(small.test.genome))
    assert "from the genome alone" in caplog.text
    rows = small.test.alignment.read_text().splitlines(keepends=True)
    (maf := tmp_path / "one.maf").write_text("".join(row for row in rows if "aarenosa" not in row))
    assert len(small_model.predict(small.test.genome, maf))
    assert "no rows of aarenosa" in caplog.text


def test_other_species_need_their_own_tree(small, small_model, whole, tmp_path):
    def renamed(path):
        (copy := tmp_path / path.name).write_text(path.read_text().replace("alyrata", "B").replace("aarenosa", "C"))
        return copy

    with pytest.raises(InputError, match="alyrata"):
        small_model.predict(small.test.genome, renamed(small.test.alignment))
    borrowed = small_model.predict(small.test.genome, renamed(small.test.alignment), tree=renamed(small.tree))
    assert phylocrf.evaluate(whole, borrowed).exon.f1 > 95


def test_the_training_tree_and_target_change_nothing(small, small_model, whole):
    again = small_model.predict(small.test.genome, small.test.alignment, tree=small.tree, target=small.target)
    assert list(again) == list(whole)


def test_evidence_must_be_what_the_model_was_trained_on(small, small_model, tmp_path, caplog):
    def hints(half):
        introns = {(t.strand, *i) for gene in read_genes(half.genes) for t in gene.transcripts for i in t.introns}
        rows = (f"{half.sequence}\tx\tintron\t{a + 1}\t{b}\t9\t{s}\t.\tmult=9;src=E\n" for s, a, b in sorted(introns))
        (path := tmp_path / f"{half.sequence}.gff").write_text("".join(rows))
        return path

    with pytest.raises(InputError, match="trained without evidence: train a model"):
        small_model.predict(small.test.genome, evidence=hints(small.test))
    half, quick = small.train, {"max_genes": 40, "features": {"sites": False, "mask": False}}
    model = phylocrf.train(half.genes, genome=half.genome, evidence=f"leaf={hints(half)}", config=quick, threads=1)
    with pytest.raises(InputError, match="give it as leaf=FILE"):
        model.predict(small.test.genome, evidence=hints(small.test))
    supported = model.predict(small.test.genome, evidence=f"leaf={hints(small.test)}")
    assert sum(gene.transcripts[0].supported_introns for gene in supported) > 100
    assert len(model.predict(small.test.genome, small.test.alignment))
    assert "evidence track leaf" in caplog.text
    assert "informants are not used" in caplog.text
