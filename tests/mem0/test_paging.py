import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.errors import InputError
from lab.mem0 import Memory
from tests.engine.support import WORDS


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    config = {"vector_store": {"config": {"path": tmp_path_factory.mktemp("paging")}}}
    with Memory(config, encoder=WORDS) as memory:
        for n in range(24):
            memory.add(f"note {n}", user_id="ann" if n % 4 else "bo", metadata={"odd": n % 2})
        yield memory


@given(size=st.integers(1, 20), filters=st.sampled_from([None, {"odd": 1}]))
def test_the_pages_together_are_the_whole_list(memory, size, filters):
    def page(**options):
        return memory.get_all(user_id="ann", filters=filters, **options)["results"]

    whole = page(top_k=100)
    assert len(whole) == (12 if filters else 18)
    assert [r for start in range(0, 30, size) for r in page(top_k=size, offset=start)] == whole


@pytest.mark.parametrize("offset", [-1, 1.5, "2", None])
def test_a_bad_offset_is_named(memory, offset):
    with pytest.raises(InputError, match="offset="):
        memory.get_all(user_id="ann", offset=offset)
