from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.compaction.forgetting import condense, forget, stored_tokens
from lab.records import Memory, Scope

FACT = "I adopted a greyhound from the Leith shelter last March."
TALK = ["Oh wow, that is so great!", "How are you?", "That is so great to hear!"]


def numbered(*texts):
    return [Memory(text, id=str(number)) for number, text in enumerate(texts)]


def after(memories, plan):
    retired = {key for change in plan for key in change.retire}
    return [m for m in memories if m.id not in retired] + [c.new for c in plan if c.new]


def test_small_talk_goes_before_facts():
    memories = numbered(FACT, *TALK)
    assert [memory.text for memory in after(memories, forget(memories, 14))] == [FACT]


def test_by_age_the_newest_stay():
    memories = numbered(FACT, *TALK)
    assert [memory.text for memory in after(memories, forget(memories, 8, "age"))] == TALK[-1:]


def test_feedback_decides_between_equals():
    cats, dogs = numbered("I keep cats", "I keep dogs")
    assert forget([replace(cats, utility=1.0), dogs], 3)[0].retire == (dogs.id,)


def test_condensing_keeps_sentences_word_for_word():
    memories = numbered(f"{TALK[0]} {FACT} {TALK[1]}", TALK[2])
    assert [memory.text for memory in after(memories, condense(memories, 14))] == [FACT]


def test_each_scope_has_its_own_budget():
    memories = [Memory(FACT, id=user, scope=Scope(user=user)) for user in "ab"]
    assert forget(memories, stored_tokens(memories[:1])) == []


@pytest.mark.parametrize("planner", [condense, forget, lambda m, b: forget(m, b, "random")])
@given(
    st.lists(st.tuples(st.lists(st.sampled_from([FACT, *TALK]), min_size=1), st.booleans())),
    st.integers(0, 80),
)
def test_the_budget_holds_and_protected_memories_stay(planner, rows, budget):
    memories = [
        Memory(" ".join(said), id=str(number), do_not_consolidate=protected)
        for number, (said, protected) in enumerate(rows)
    ]
    protected = [memory for memory in memories if memory.do_not_consolidate]
    left = after(memories, planner(memories, budget))
    assert stored_tokens(left) <= max(budget, stored_tokens(protected))
    assert all(memory in left for memory in protected)
