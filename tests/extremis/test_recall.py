import math
from datetime import timedelta
from uuid import uuid4

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lab
from lab.errors import InputError
from lab.extremis import MemoryLayer, RecallResult
from lab.extremis.recall import merged
from lab.records import Memory, Scope
from tests.extremis.support import FILLER, contents

RULES = ["Be brief", "Use metric units", "Cite sources", "Avoid jargon", "Ask before deleting"]


def test_a_result_explains_itself(mem, clock):
    mem.remember("I keep bees", conversation_id="c1")
    (first,) = mem.recall("bees")
    assert isinstance(first, RecallResult)
    query, text = np.array(mem._embedder.embed_batch(["bees", "I keep bees"]))
    assert first.relevance == pytest.approx(query @ text, abs=1e-5)
    assert first.reason == f"similarity {first.relevance:.2f} · first recall · today"
    assert first.sources["conversation_id"] == "c1"
    assert first.sources["source_message_ids"] == [str(mem.get_log().read_since(None)[0].id)]

    mem.report_outcome([first.memory.id], success=True, weight=2)
    recalled_at = clock()
    clock.advance(days=180)
    (later,) = mem.recall("bees")
    assert later.reason.endswith("score +2.0 · used 1× · 180d old")
    assert later.memory.last_accessed_at == recalled_at
    assert later.effective_confidence == 0.5 * 0.6 * 0.5


def test_with_cosine_and_no_floor_the_original_formula_holds(make, clock):
    mem = make(ranker="cosine", recency_floor=0)
    mem.remember("I keep bees", timestamp=clock() - timedelta(days=45, hours=20))
    mem.report_outcome([mem.recall("bees")[0].memory.id], success=False)
    (result,) = mem.recall("bees")
    expected = result.relevance * (1 + 0.5 * math.tanh(-1.5)) * 2 ** (-45 / 90)
    assert result.final_rank == pytest.approx(expected, rel=1e-6)


def test_no_layers_means_all_of_them_and_pinned_ones_come_whatever_is_asked(mem):
    for layer in MemoryLayer:
        mem.remember_now(f"A {layer} note on bees", layer)
    layers = [result.memory.layer for result in mem.recall("bees")]
    assert (set(layers[:2]), set(layers)) == ({"identity", "procedural"}, set(MemoryLayer))
    chosen = [result.memory.layer for result in mem.recall("bees", layers=[MemoryLayer.WORKING])]
    assert chosen == [*layers[:2], "working"]
    assert len(mem.recall("bees", layers=["identity"])) == 2
    assert len(mem.recall("bees", limit=3)) == 3
    assert mem.recall("bees", limit=0) == []


def test_min_score_is_a_cosine_floor_that_pinned_memories_pass(make):
    mem = make()
    mem.remember_now("Be brief", MemoryLayer.PROCEDURAL)
    mem.remember("I keep bees", timestamp="2001-01-01")
    pinned, match = mem.recall("bees")
    assert pinned.reason.startswith("procedural (always included)")
    assert len(mem.recall("bees", min_score=match.relevance - 0.001)) == 2
    assert contents(mem.recall("bees", min_score=match.relevance + 0.001)) == ["Be brief"]
    assert contents(make(recall_min_relevance=0.99).recall("bees")) == ["Be brief"]


def test_a_keyword_hit_is_not_lost_to_the_default_threshold(make):
    class Blind:
        def embed(self, text):
            return [1, 0] if text == "QX41" else [0, 1]

    mem = make(embedder=Blind())
    mem.remember("the code is QX41")
    mem.remember("the soup is hot")
    assert contents(mem.recall("QX41")) == ["the code is QX41"]
    assert mem.recall("QX41", min_score=0.05) == []


def test_pinned_rules_leave_room_for_a_match(mem):
    for rule in RULES:
        mem.remember_now(rule, MemoryLayer.PROCEDURAL)
    assert len(mem.recall("locker code", limit=5)) == 5
    mem.remember("My locker code is QX41")
    assert contents(mem.recall("locker code", limit=5))[4] == "My locker code is QX41"


@given(st.integers(0, 12), st.integers(0, 12), st.integers(0, 12))
def test_pinned_hits_pass_half_the_limit_only_when_nothing_waits(pinned, ranked, limit):
    result = merged(["p"] * pinned, ["r"] * ranked, limit)
    assert result == sorted(result)
    assert len(result) == min(limit, pinned + ranked)
    assert result.count("p") >= min(pinned, math.ceil(limit / 2))
    assert result.count("p") <= math.ceil(limit / 2) or result.count("r") == ranked


def test_age_never_buries_the_only_match(mem, clock):
    mem.remember("My passport is in the blue drawer", timestamp=clock() - timedelta(days=400))
    for text in FILLER:
        mem.remember(text)
    assert "passport" in contents(mem.recall("Where is my passport?"))[0]


def test_age_settles_a_close_call_and_as_of_looks_back(mem):
    mem.remember("I work at Acme", timestamp="2020-05-01", conversation_id="old")
    mem.remember("I now work at Borealis", timestamp="2024-05-01", conversation_id="new")
    assert contents(mem.recall("Where do I work?"))[0] == "I now work at Borealis"
    assert contents(mem.recall("Where do I work?", as_of="2021-01-01")) == ["I work at Acme"]


def test_chinese_is_found_by_its_words(mem):
    for text in [*FILLER[:18], "我喜欢喝绿茶", "明天北京会下雨", "我下周去成都看熊猫"]:
        mem.remember(text)
    assert contents(mem.recall("成都"))[0] == "我下周去成都看熊猫"


def test_a_user_is_picked_before_the_top_k(mem):
    engine, coffee = mem.get_local_store().engine, "my favourite drink is coffee"
    others = [Memory(coffee, scope=Scope(user=f"u{n % 7}")) for n in range(1000)]
    engine.add(others, engine.embed([coffee]).repeat(1000, axis=0))
    teas = [f"On day {n} of the trip I had a long slow pot of jasmine tea" for n in range(5)]
    for text in teas:
        mem.remember(text, user_id="ann", agent_id="bot")
    assert sorted(contents(mem.recall("favourite drink", limit=5, user_id="ann"))) == teas
    assert sorted(contents(mem.recall("favourite drink", limit=9, agent_id="bot"))) == teas
    assert mem.recall("favourite drink", user_id="bo") == []


def test_namespaces_share_a_file_and_nothing_else(make):
    ann, bo = make(namespace="ann"), make(namespace="bo")
    secret = ann.remember_now("My locker code is QX41", MemoryLayer.IDENTITY)
    ann.remember("an error in my locker")
    bo.report_outcome([secret.id], success=True)
    assert bo.forget(secret.id) == 0
    assert (bo.recall("locker"), bo.observe(), len(bo.frame())) == ([], [], 0)
    assert bo.get_local_store().get(secret.id) is None
    assert ann.get_local_store().get(secret.id).score == 0


def test_the_speaker_counts(mem):
    for speaker, text in [("Ann", "I play the cello"), ("Bo", "I play the drums")]:
        mem.remember(text, metadata={"speaker": speaker})
    assert contents(mem.recall("What does Bo play?"))[0] == "I play the drums"
    assert contents(mem.recall("What does Ann play?"))[0] == "I play the cello"


def test_a_pipeline_ranks(make):
    mem = make(ranker=lab.Ingest() >> lab.BM25())
    mem.remember("I keep bees")
    mem.remember("The wasp stung a hornet by the honey")
    assert contents(mem.recall("wasp bees hornet"))[0].startswith("The wasp")
    with pytest.raises(InputError, match="cosine"):
        make(ranker="cosin")


def test_outcomes_move_the_score_and_the_order(mem):
    mem.remember("The cafe by the river serves good coffee", conversation_id="a")
    mem.remember("The cafe by the station serves good coffee", conversation_id="b")
    first, second = (result.memory.id for result in mem.recall("good coffee"))
    assert mem.report_outcome([second, uuid4()], success=True) is None
    mem.report_outcome([str(first)], success=False, weight=2)
    scores = [(result.memory.id, result.memory.score) for result in mem.recall("good coffee")]
    assert scores == [(second, 1), (first, -3)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda mem: mem.recall(" "), "blank"),
        (lambda mem: mem.recall("x", limit=-1), "limit"),
        (lambda mem: mem.forget(user_id=""), "user_id must be text that is not blank"),
        (lambda mem: mem.recall("x", layers=["semantik"]), "Did you mean 'semantic'"),
        (lambda mem: mem.recall("x", as_of="soon"), "as_of"),
        (lambda mem: mem.report_outcome(["nope"], True), "memory.id"),
        (lambda mem: mem.report_outcome([uuid4()], True, math.nan), "finite"),
    ],
)
def test_bad_arguments_are_named(mem, call, message):
    with pytest.raises(InputError, match=message):
        call(mem)


def test_the_store_opens_as_a_table(mem):
    mem.remember("I keep bees", user_id="ann")
    mem.remember_now("Ann rows", "semantic")
    mem.remember_now("Ann rows", "semantic")
    assert mem.frame()[["text", "user_id"]].to_numpy().tolist() == [
        ["I keep bees", "ann"],
        ["Ann rows", ""],
    ]
    assert mem.frame(retired=True)["retired"].tolist() == [False, True, False]
