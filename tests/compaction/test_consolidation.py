import pytest

from lab.compaction.consolidation import consolidate
from lab.errors import ModelError
from lab.models.llm import LLM
from lab.records import Memory, Scope
from tests.scripted_server import Fault, ScriptedServer


def log(*texts, **fields):
    return [Memory(text, sources=(f"t{n}",), **fields) for n, text in enumerate(texts)]


def test_rules_keep_lasting_facts_and_instructions():
    entries = log(
        "Hi there! I work at Acme. How are you?",
        "Thanks, that is great.",
        "I had a sandwich today.",
        "Always answer in French.",
        "We moved to Porto last month.",
        role="user",
    )
    entries.append(Memory("I am a language model.", role="assistant"))
    (batch,) = consolidate(entries)
    assert [(m.layer, m.text, m.sources) for m in batch.memories] == [
        ("semantic", "I work at Acme.", ("t0",)),
        ("procedural", "Always answer in French.", ("t3",)),
        ("semantic", "We moved to Porto last month.", ("t4",)),
    ]
    assert batch.done == 6


@pytest.mark.parametrize("failure", ['{"memories": [{"cont', "", Fault(429), Fault(500)])
def test_the_checkpoint_never_passes_a_failed_batch(failure):
    reply = {"memories": [{"content": "User keeps bees", "entries": [2]}]}
    done = []
    with ScriptedServer(reply, failure) as server, pytest.raises(ModelError):
        for batch in consolidate(log("Hi", "I keep bees", "c", "d", "e"), LLM(server.config()), 2):
            done.append((batch.done, batch.memories[0].sources))
    assert done == [(2, ("t1",))]


def test_a_claim_that_the_log_does_not_support_loses_confidence():
    claims = [{"content": text, "confidence": 0.9} for text in ("Keeps bees", "Owns a yacht")]
    with ScriptedServer({"memories": claims}) as server:
        (batch,) = consolidate(log("I keep bees"), LLM(server.config()))
    checked = [(m.confidence, m.metadata["verification"]["verdict"]) for m in batch.memories]
    assert checked == [(0.9, "SUPPORTED"), (0.0, "UNVERIFIABLE")]


def test_each_user_is_read_apart():
    entries = log("I keep bees", scope=Scope(user="a")) + log("I sail", scope=Scope(user="b"))
    with ScriptedServer({"memories": [{"content": "A fact"}]}) as server:
        (batch,) = consolidate(entries, LLM(server.config()))
    assert [memory.scope.user for memory in batch.memories] == ["a", "b"]
    assert ["bees" in chat.user for chat in server.chats] == [True, False]
