import pytest

from tests.formats.made_up import GENOME, fasta, write


@pytest.fixture
def genome(tmp_path):
    return write(tmp_path / "genome.fa", fasta(GENOME))
