from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.compaction.reconciliation import reconcile
from lab.engine import Engine
from lab.errors import ModelError
from lab.models.llm import LLM
from lab.records import Memory, Scope, Within
from tests.scripted_server import Fault, ScriptedServer


def said(text, year=2020, **fields):
    return Memory(text, time=datetime(year, 1, 1, tzinfo=UTC), **fields)


def stored(*memories):
    engine = Engine()
    engine.add([Memory(m) if isinstance(m, str) else m for m in memories])
    return engine


def plan(engine, llm=None):
    memories = engine.select()
    return reconcile(memories, engine.vectors([memory.id for memory in memories]), llm)


def compacted(engine, llm=None):
    engine.apply(plan(engine, llm))
    return [memory.text for memory in engine.select()]


def top(engine, query, **options):
    return engine.search(query, **options)[0].memory


@pytest.mark.parametrize("compact", [False, True])
def test_c4_the_current_fact_today_and_the_old_one_as_of_then(compact):
    engine = stored(said("I work at Acme", 2020), said("I now work at Borealis", 2024))
    if compact:
        assert compacted(engine) == ["I now work at Borealis"]
    assert "Borealis" in top(engine, "Where do I work?").text
    assert "Acme" in top(engine, "Where do I work?", as_of="2021-06-01").text


def test_c5_and_c6_look_alikes_both_stay():
    facts = [
        "Mia is a nurse at Elm Clinic",
        "Mia runs Elm Clinic's book club",
        "The east ward opens at 9",
        "The west ward opens at 9",
    ]
    assert compacted(stored(*facts)) == facts


def test_c8_two_users_keep_their_own_fact():
    engine = stored(*(Memory("I keep bees", scope=Scope(user=user)) for user in "aabb"))
    assert compacted(engine) == ["I keep bees"] * 2
    for user in "ab":
        assert top(engine, "bees", within=Within(user=user)).scope.user == user


@pytest.mark.parametrize(
    "failure", ['{"groups": [{"action": "me', "", "{}", Fault(429), Fault(500)]
)
def test_c1_a_failed_model_changes_nothing_and_a_retry_settles_it_once(failure):
    engine = stored("Ann keeps bees", "Ann is a beekeeper")
    group = {"action": "merge", "ids": [1, 2], "text": "Ann is a beekeeper who keeps bees"}
    with ScriptedServer(failure) as server:
        with pytest.raises(ModelError):
            compacted(engine, LLM(server.config()))
        assert len(engine.select()) == 2
        server.script({"groups": [group]})
        assert compacted(engine, LLM(server.config())) == [group["text"]]


def test_the_plan_is_a_dry_run_that_says_why():
    engine = stored("I live in Lisbon", "I moved to Porto")
    (change,) = plan(engine)
    assert (change.action, change.new.text) == ("supersede", "I moved to Porto")
    assert "another value" in change.reason
    assert len(engine.select()) == 2


def test_the_successor_keeps_sources_metadata_and_the_learned_score():
    engine = stored(
        said("I live in Lisbon", 2020, sources=("t1",), metadata={"app": "x"}, utility=3.0),
        said("I moved to Porto", 2022, sources=("t2",)),
        said("I moved to Braga", 2024, sources=("t3",)),
    )
    assert compacted(engine) == ["I moved to Braga"]
    (last,) = engine.select()
    assert (set(last.sources), last.metadata, last.utility) == ({"t1", "t2", "t3"}, {"app": "x"}, 3)
    assert [memory.text for memory in engine.select(as_of="2023-01-01")] == ["I moved to Porto"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (said("I live in Lisbon", do_not_consolidate=True), said("I moved to Porto", 2024)),
        (said("I keep bees", layer="semantic"), said("I keep bees", 2024)),
        (said("I keep bees", speaker="Ann"), said("I keep bees", 2024, speaker="Bo")),
        (said("I paid the rent"), said("I paid the rent", 2024)),
        (said("I ran today"), said("I ran today", 2024)),
        (said("I keep bees"), said("I keep bees", expires_at=datetime(2999, 1, 1, tzinfo=UTC))),
    ],
)
def test_what_is_spared(old, new):
    assert plan(stored(old, new)) == []


def test_conflicts_are_found_however_far_apart_they_were_written():
    others = [f"Parcel {number} has arrived" for number in range(120)]
    engine = stored("I live in Lisbon", *others, "I moved to Porto")
    assert compacted(engine) == [*others, "I moved to Porto"]


def test_more_copies_than_neighbours_become_one():
    assert compacted(stored(*["Ann keeps bees"] * 60)) == ["Ann keeps bees"]


def test_no_prompt_mixes_scopes_or_shows_a_protected_memory():
    memories = [
        Memory(f"My {user} locker code is {code}", scope=Scope(user=user))
        for user in ("red", "blue")
        for code in (11, 22)
    ]
    protected = Memory("My red locker code is 99", scope=Scope(user="red"), do_not_consolidate=True)
    with ScriptedServer({"groups": [{"action": "supersede", "ids": [1, 2]}]}) as server:
        live = compacted(stored(*memories, protected), LLM(server.config()))
    assert [text[-2:] for text in live] == ["22", "22", "99"]
    assert len(server.chats) == 2
    assert all(("red" in c.user) != ("blue" in c.user) and "99" not in c.user for c in server.chats)


FACTS = ["I live in Lisbon", "I moved to Porto", "I smoke", "I quit smoking", "I keep bees"]


@given(st.lists(st.tuples(st.sampled_from(FACTS), st.sampled_from("ab")), max_size=8))
def test_no_source_is_lost_or_leaves_its_scope_and_the_last_word_stands(facts):
    engine = stored(
        *(
            Memory(text, scope=Scope(user=user), sources=(f"{user}{number}",))
            for number, (text, user) in enumerate(facts)
        )
    )
    live = compacted(engine)
    cited = [(m.scope.user, source) for m in engine.select() for source in m.sources]
    assert sorted(cited) == sorted((user, f"{user}{n}") for n, (_, user) in enumerate(facts))
    assert live[-1:] == [text for text, _ in facts[-1:]]
