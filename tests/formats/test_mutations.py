import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.readers import READERS, Reader

TOKENS = [b"", b"\t", b"\n", b" ", b"-", b".", b"0", b"-1", b"9" * 11, b"9" * 30, b"nan", b"1e99", b";", b'"', b"\xff"]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 9), st.sampled_from(TOKENS) | st.binary(max_size=3)), max_size=4
)


@pytest.mark.parametrize("name", READERS)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_mutated_input_gives_a_result_or_a_message(tmp_path, name):
    reader = Reader(name, tmp_path)
    assert reader.read(reader.valid)

    @settings(derandomize=True, database=None, deadline=None, max_examples=80)
    @given(EDITS)
    def survives(edits):
        content = bytearray(reader.valid)
        for place, length, replacement in edits:
            start = int(place * len(content))
            content[start : start + length] = replacement
        reader.survive(bytes(content))

    survives()
