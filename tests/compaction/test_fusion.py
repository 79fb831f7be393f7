from datetime import UTC, datetime

import numpy as np
import pytest

from lab.compaction.fusion import cluster, fuse, worth_fusing
from lab.engine import Engine
from lab.errors import ModelError
from lab.models.llm import LLM
from lab.records import Memory
from tests.scripted_server import ScriptedServer


def said(text, year=2020, **fields):
    return Memory(text, time=datetime(year, 1, 1, tzinfo=UTC), **fields)


def write(engine, *new, llm=None):
    plan = fuse(new, engine.select(), llm)
    engine.apply(plan)
    return [change.action for change in plan]


def texts(engine, **when):
    return [memory.text for memory in engine.select(**when)]


def test_clusters_form_around_seeds_and_do_not_chain():
    angles = np.radians([0, 15, 30, 90])
    vectors = np.column_stack([np.cos(angles), np.sin(angles)])
    assert cluster(vectors, np.cos(np.radians(20))) == [[0, 1], [2], [3]]
    assert cluster(vectors[:0], 0.9) == []


def test_a_repeat_adds_its_sources_to_the_stored_memory():
    engine = Engine()
    (first,) = engine.add([said("Ann keeps bees", sources=("t1",), utility=2.0)])
    assert write(engine, said("Ann keeps bees.", 2021, sources=("t2",))) == ["dedup"]
    (kept,) = engine.select()
    assert (kept.id, kept.sources, kept.utility) == (first.id, ("t1", "t2"), 2.0)


def test_an_update_supersedes_and_an_addition_does_not():
    engine = Engine()
    engine.add([said("I live in Lisbon"), said("I like rock")])
    actions = write(engine, said("I moved to Porto", 2024), said("I also like jazz", 2024))
    assert actions == ["supersede", "add"]
    assert texts(engine) == ["I like rock", "I moved to Porto", "I also like jazz"]


def test_a_fact_told_late_is_stored_as_already_outdated():
    engine = Engine()
    engine.add([said("I now work at Borealis", 2024)])
    write(engine, said("I work at Acme", 2020))
    assert texts(engine) == ["I now work at Borealis"]
    assert texts(engine, as_of="2021-01-01") == ["I work at Acme"]


def test_returning_to_an_earlier_state_makes_it_the_latest_again():
    engine = Engine()
    engine.add([said("I prefer dark mode", 2020), said("I prefer light mode", 2021)])
    write(engine, said("I prefer dark mode", 2022))
    assert texts(engine) == ["I prefer light mode", "I prefer dark mode"]


def test_protected_memories_are_left_alone():
    engine = Engine()
    engine.add([said("I live in Lisbon", do_not_consolidate=True)])
    assert write(engine, said("I moved to Porto", 2024)) == ["add"]


def test_related_neighbours_are_worth_fusing_below_the_threshold():
    stale, other = said("I live in Lisbon"), said("I love sushi")
    near = [(stale, 0.5), (other, 0.26)]
    assert worth_fusing(said("I moved to Porto", 2024), near, 0.95) == [stale]


def test_the_llm_merges_and_is_not_asked_without_need():
    group = {"action": "merge", "ids": [1, 2], "text": "Ann keeps two hives of bees"}
    with ScriptedServer({"groups": [group]}) as server:
        engine, llm = Engine(), LLM(server.config())
        write(engine, said("Ann keeps bees", sources=("t1",)), llm=llm)
        write(engine, said("Ann keeps bees", sources=("t2",)), llm=llm)
        assert not server.chats
        assert write(engine, said("Ann has two hives", 2021, sources=("t3",)), llm=llm) == [
            "update"
        ]
    (fused,) = engine.select()
    assert (fused.text, set(fused.sources)) == (group["text"], {"t1", "t2", "t3"})


@pytest.mark.parametrize(
    "groups",
    [
        [{"action": "merge", "ids": [1, 2]}],
        [{"action": "supersede", "ids": [1, 7]}],
        [{"action": "supersede", "ids": [1, 2]}, {"action": "supersede", "ids": [1, 2]}],
    ],
)
def test_a_reply_that_cannot_be_carried_out_is_a_failure(groups):
    with ScriptedServer({"groups": groups}) as server, pytest.raises(ModelError):
        fuse([said("b")], [said("a", id="a")], LLM(server.config()))
