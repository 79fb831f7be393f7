"""`compact()`, and the consolidation of the log."""

import sys

import pytest

from lab.errors import MissingExtraError, ModelError
from lab.extremis import LLMConsolidator
from tests.extremis.support import contents, files_holding, live
from tests.scripted_server import Fault, ScriptedServer

FAULTS = [Fault(500), Fault(429), "", '{"groups": [{"act']
BEES = {"memories": [{"content": "Ann keeps bees", "entries": [1]}]}


def test_compact_settles_by_rule_and_the_past_stays_readable(make):
    mem = make(dedup_similarity_threshold=2)
    mem.remember_now("I work at Acme", "semantic", timestamp="2020-05-01")
    mem.remember_now("I now work at Borealis", "semantic", timestamp="2024-05-01")
    for text in ("Ann keeps bees", "Ann keeps bees", "The soup is hot"):
        mem.remember_now(text, "semantic")
    result = mem.compact()
    assert (result.memories_reconciled, result.memories_deduped, result.memories_unchanged) == (
        2,
        2,
        1,
    )
    assert live(mem) == ["I now work at Borealis", "Ann keeps bees", "The soup is hot"]
    assert contents(mem.recall("Where do I work?", as_of="2021-01-01")) == ["I work at Acme"]
    assert mem.compact().memories_unchanged == 3
    assert mem.compact("procedural").memories_unchanged == 0


@pytest.mark.parametrize("fault", FAULTS)
def test_compact_asks_the_llm_and_a_failure_changes_nothing(make, fault):
    facts = ["Ann keeps bees in Oslo", "Ann keeps three hives of bees"]
    with ScriptedServer(fault) as server:
        mem = make(llm=server.config())
        ids = [mem.remember_now(fact, "semantic").id for fact in facts]
        mem.report_outcome(ids[:1], success=True)
        with pytest.raises(ModelError):
            mem.compact()
        assert live(mem) == facts
        server.script(
            {"groups": [{"action": "merge", "ids": [1, 2], "text": "Three hives in Oslo"}]}
        )
        assert mem.compact().memories_deduped == 2
    (merged,) = mem.get_local_store().list_recent()
    assert (merged.content, merged.score, merged.source_memory_ids) == (
        "Three hives in Oslo",
        1,
        ids,
    )
    assert (merged.metadata["source"], merged.metadata["action"]) == ("compaction", "merge")


def test_a_pass_turns_new_entries_into_facts_and_rules(mem):
    mem.remember("Thanks! I live in Oslo. Always answer in French.", user_id="ann")
    episode = mem.get_local_store().list_recent()[0]
    store, log = mem.get_local_store(), mem.get_log()
    result = LLMConsolidator(mem._config, mem._embedder).run_pass(log, store, store)
    assert (result.memories_created, result.log_checkpoint) == (2, log.current_checkpoint())
    assert live(mem, "procedural") == ["Always answer in French."]
    (fact,) = store.list_recent("semantic")
    assert (fact.source_memory_ids, fact.metadata["user_id"]) == ([episode.id], "ann")
    assert mem.consolidate().memories_created == 0

    mem.remember("I now live in Bergen.", user_id="ann")
    assert mem.consolidate().memories_superseded == 1
    assert live(mem, "semantic") == ["I now live in Bergen."]


@pytest.mark.parametrize("fault", FAULTS)
def test_the_checkpoint_stops_before_a_failed_batch(make, fault):
    with ScriptedServer(BEES, fault) as server:
        mem = make(llm=server.config())
        for n in range(32):
            mem.remember(f"I keep bees, I said {n} times")
        with pytest.raises(ModelError):
            mem.consolidate()
        assert len(mem.get_log().read_since(mem.get_log().get_checkpoint())) == 2
        server.script(BEES)
        assert mem.consolidate().memories_created == 0
    assert live(mem, "semantic") == ["Ann keeps bees"]
    assert mem.get_log().get_checkpoint() == mem.get_log().current_checkpoint()


def test_what_is_forgotten_while_the_llm_reads_it_does_not_come_back(make, home):
    def forget_then_answer(request):
        mem.forget(user_id="ann")
        return {"memories": [{"content": "Ann's locker code is QX41"}]}

    with ScriptedServer(forget_then_answer) as server:
        mem = make(llm=server.config())
        mem.remember("My locker code is QX41", user_id="ann")
        assert mem.consolidate().memories_created == 0
    assert (len(server.chats), files_holding(home, "QX41")) == (1, [])


@pytest.mark.parametrize(
    ("settings", "facts"),
    [
        ({}, 0),
        ({"auto_consolidate": True, "auto_consolidate_every": 3}, 0),
        ({"auto_consolidate": True, "auto_consolidate_every": 2}, 2),
        ({"consolidate_on_session_end": True}, 2),
    ],
)
def test_a_pass_runs_by_itself_when_due(make, settings, facts):
    with make(**settings) as mem:
        mem.remember("I live in Oslo.", conversation_id="monday")
        mem.remember("I work at Acme.", conversation_id="tuesday")
    assert len(live(make(), "semantic")) == facts


def test_a_failure_in_the_background_is_logged(make, caplog):
    with ScriptedServer(Fault(500)) as server:
        with make(llm=server.config(), auto_consolidate=True, auto_consolidate_every=1) as mem:
            mem.remember("I live in Oslo.")
        assert "Consolidation failed" in caplog.text
    assert mem.get_log().get_checkpoint() is None


def checks_of(make, **settings):
    claims = [{"content": f"Ann {does} bees.", "confidence": 0.9} for does in ("keeps", "keeps no")]
    with ScriptedServer({"memories": claims[:1]}, {"memories": claims[1:]}) as server:
        mem = make(llm=server.config(), **settings)
        for user in ("u1", "u2"):
            mem.remember("I keep bees.", metadata={"speaker": "Ann"}, user_id=user)
        mem.consolidate()
    facts = [mem.recall("bees", layers=["semantic"], user_id=u)[0].memory for u in ("u1", "u2")]
    return [(fact.metadata.get("verification"), fact.confidence) for fact in facts]


def test_the_check_of_facts_can_be_turned_off(make):
    assert checks_of(make, enable_faithfulness_check=False) == [(None, 0.9), (None, 0.9)]


def test_an_nli_model_that_is_named_is_never_passed_over(make, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(MissingExtraError, match="faithfulness"):
        checks_of(make, faithfulness_nli_model="my-nli-model")


@pytest.mark.slow
def test_the_nli_model_lowers_the_confidence_of_a_contradicted_fact(make):
    (true, kept), (false, lowered) = checks_of(make)
    assert (true["verdict"], true["method"], kept) == ("SUPPORTED", "nli", 0.9)
    assert false["verdict"] == "CONTRADICTED"
    assert lowered < 0.1
