from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from lab.errors import InputError
from lab.extremis import Memory, MemoryLayer
from tests.extremis.support import contents, live


def test_remember_now_writes_to_its_layer_and_not_to_the_log(mem):
    memory = mem.remember_now("Ann is a vet", MemoryLayer.IDENTITY, metadata={"by": "form"})
    assert isinstance(memory, Memory)
    assert (memory.layer, memory.confidence, memory.metadata) == ("identity", 0.9, {"by": "form"})
    assert mem.get_local_store().get(memory.id) == memory.model_copy(update={"embedding": None})
    assert mem.get_log().read_since(None) == []


def test_a_memory_is_recalled_until_it_expires(mem, clock):
    tomorrow = clock() + timedelta(days=1)
    memory = mem.remember_now("The flight is at six", "working", tomorrow.replace(tzinfo=None))
    assert memory.validity_end == tomorrow
    assert contents(mem.recall("flight")) == ["The flight is at six"]
    clock.advance(days=2)
    assert mem.recall("flight") == live(mem) == []


@pytest.mark.parametrize("layer", ["semantic", "procedural"])
def test_a_restatement_supersedes_and_keeps_the_learned_score(mem, clock, layer):
    old = mem.remember_now("User is a Python developer", layer)
    mem.report_outcome([old.id], success=True, weight=3)
    clock.advance(hours=1)
    new = mem.remember_now("The user is a Python developer.", layer)
    assert live(mem) == [new.content]
    assert (new.score, new.source_memory_ids) == (3, [old.id])
    assert 0.92 <= new.metadata["supersedes_similarity"] < 1
    assert mem.get_local_store().get(old.id).validity_end == clock()


@pytest.mark.parametrize("layer", ["episodic", "identity", "working"])
def test_other_layers_keep_repeats(mem, layer):
    mem.remember_now("Ann keeps bees", layer)
    mem.remember_now("Ann keeps bees", layer)
    assert len(live(mem)) == 2


@pytest.mark.parametrize("order", [1, -1])
def test_an_update_supersedes_in_whichever_order_it_is_told(mem, order):
    facts = [
        ("The east ward opens at 9", "2020-01-01"),
        ("The east ward opens at 10", "2024-01-01"),
    ]
    for text, time in facts[::order]:
        mem.remember_now(text, "semantic", timestamp=time)
    assert contents(mem.recall("east ward")) == ["The east ward opens at 10"]
    assert contents(mem.recall("east ward", as_of="2021-01-01")) == ["The east ward opens at 9"]


@pytest.mark.parametrize("threshold", [0.92, 0.3])
@pytest.mark.parametrize(
    "facts",
    [
        ["The east ward opens at 9", "The west ward opens at 9"],
        ["Mia is a nurse at Elm Clinic", "Mia runs Elm Clinic's book club"],
        ["Ann's daughter is allergic to peanuts", "Ann's son is allergic to peanuts"],
    ],
)
def test_another_subject_is_another_fact(make, facts, threshold):
    mem = make(dedup_similarity_threshold=threshold)
    for fact in facts:
        mem.remember_now(fact, "semantic")
    assert live(mem) == facts


def test_the_threshold_is_the_configs(make):
    mem = make(dedup_similarity_threshold=0.999)
    mem.remember_now("The east ward opens at 9", "semantic")
    mem.remember_now("The east ward opens at 10", "semantic")
    assert len(live(mem)) == 2


def test_racing_threads_leave_one_fact(mem):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: mem.remember_now("Ann keeps bees", "semantic"), range(8)))
    assert live(mem) == ["Ann keeps bees"]


def test_two_users_each_keep_the_same_fact_through_compaction(mem):
    mem.remember_now("I keep bees", "semantic", metadata={"user_id": "ann"})
    mem.remember_now("I keep bees", "semantic", user_id="bo")
    assert mem.compact().memories_unchanged == 2
    for user in ("ann", "bo"):
        assert [r.memory.metadata["user_id"] for r in mem.recall("bees", user_id=user)] == [user]


@pytest.mark.parametrize(
    "arguments", [{"layer": "facts"}, {"confidence": 1.5}, {"expires_at": "soon"}, {"content": ""}]
)
def test_bad_arguments_store_nothing(mem, arguments):
    with pytest.raises(InputError):
        mem.remember_now(**{"content": "Ann keeps bees", "layer": "semantic", **arguments})
    assert live(mem) == []
