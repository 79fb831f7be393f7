from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.engine import Engine
from lab.ranking.current import current_first
from lab.records import Memory, Scope

OLD, NEW = "I live in Lisbon", "I moved to Porto"


def year(number):
    return datetime(number, 1, 1, tzinfo=UTC)


def order(*memories, query="Where do I live?", written=None):
    memories = [Memory(m) if isinstance(m, str) else m for m in memories]
    vectors = Engine().embed([memory.passage for memory in memories])
    return current_first(memories, vectors, written or range(len(memories)), query)


def test_the_current_fact_takes_the_stale_ones_place():
    assert order("I love sushi", OLD, "The kettle is noisy", NEW) == [0, 3, 1, 2]


def test_a_chain_of_changes_ends_with_the_latest():
    assert order(OLD, NEW, "I moved to Braga") == [2, 1, 0]


def test_time_counts_before_the_order_of_writing():
    assert order(Memory(OLD, time=year(2024)), Memory(NEW, time=year(2020))) == [0, 1]
    assert order(OLD, NEW, written=[7, 3]) == [0, 1]


@pytest.mark.parametrize(
    "other", [{"speaker": "Bo"}, {"speaker": "Ann", "scope": Scope(user="bo")}]
)
def test_never_across_speakers_or_scopes(other):
    assert order(Memory(OLD, speaker="Ann"), Memory(NEW, **other)) == [0, 1]


@pytest.mark.parametrize(
    ("old", "new", "query"),
    [
        (OLD, NEW, "Where did I live before?"),
        ("I speak French", "I speak Polish", "Do I speak French?"),
        ("We have a cat", "We adopted a puppy", "Do we have a cat?"),
        ("The east ward opens at 9", "The west ward opens at 10", "When does the east ward open?"),
        ("I live in Lisbon", "I visited Porto last weekend", "Where do I live?"),
    ],
)
def test_a_question_about_the_older_fact_keeps_it_first(old, new, query):
    assert order(old, new, query=query) == [0, 1]


@given(st.lists(st.sampled_from([OLD, NEW, "I moved to Braga", "I smoke", "I quit"]), max_size=10))
def test_the_result_is_a_permutation(texts):
    vectors = np.ones((len(texts), 4)) / 2
    result = current_first([Memory(text) for text in texts], vectors, range(len(texts)))
    assert sorted(result) == list(range(len(texts)))
