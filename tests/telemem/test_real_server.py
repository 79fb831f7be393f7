"""A tiny real model. It proves the protocol: each turn ends as facts, or is kept for a retry."""

from contextlib import suppress

import pytest

from lab.telemem import IncompleteError, Memory
from tests.real_llm import real_llm_config
from tests.telemem.stores import only_id, texts

pytestmark = pytest.mark.slow


@pytest.fixture
def memory():
    options = real_llm_config(max_tokens=120).model_dump()
    with Memory({"llm": {"config": options}, "similarity_threshold": 0.7}) as memory:
        yield memory


def test_real_server_extracts_with_a_custom_prompt(memory):
    reply = memory.add('Repeat exactly: ["Ann keeps bees"]', user_id="ann", prompt="Copy the list.")
    assert texts(reply) == texts(memory.search("bees", user_id="ann")) == ["Ann keeps bees"]
    assert memory.llm.usage.completion_tokens > 0


def test_real_server_loses_no_turn_in_a_batch_or_a_fusion(memory):
    memory.add("Ann keeps honey bees", user_id="Ann", infer=False)
    with suppress(IncompleteError):
        memory.add_batch(["I keep bees in Oslo."], user_id="Ann")
    with suppress(IncompleteError):
        memory.add('Repeat exactly: ["Ann keeps bees"]', user_id="Ann", prompt="Copy the list.")
    assert memory.llm.usage.calls >= 4
    assert "Oslo" in str(memory.search("Oslo", user_id="Ann"))


def test_real_server_writes_a_procedure(memory):
    steps = ["What is 2 + 2? Answer briefly."]
    reply = memory.add(steps, agent_id="a", memory_type="procedural_memory", prompt="Be brief.")
    assert "4" in memory.get(only_id(reply))["memory"]
