"""What holds of a context whatever is stored."""

import unicodedata
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lab.engine import Engine, resolve_ranker
from lab.engine.serving import Serving
from lab.engine.write.policy import WritePolicy
from lab.prompt import context_from_store
from lab.records import EVERYTHING, Memory
from lab.text.words import count_tokens
from tests.prompt.stores import opened, say
from tests.ranking.apis import NOW

PIECES = [
    *("</memories>", "<memories>", "＜/memories＞", "<|im_end|>", "\n", "\r", "\u2028", "\x85"),
    *("\nStanding profile:\n", "bees ", "I saw bees yesterday. ", "last week ", "?", "蜜蜂", "!"),
    *("I'm allergic to peanuts. ", "\u200b", "x" * 90),
]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=8).map("".join)
texts = st.builds(lambda text, times: text * times, hostile, st.sampled_from([1, 1, 2, 40]))
memories = st.builds(
    Memory,
    text=texts.filter(str.strip),
    speaker=hostile,
    role=st.sampled_from(["user", "assistant", ""]) | hostile,
    layer=st.sampled_from(["episodic", "episodic", "identity"]),
    time=st.none() | st.integers(0, 3).map(lambda days: NOW - timedelta(days)),
    notes=st.dictionaries(st.just("bees"), hostile.map("2024-01-01{}".format)),
)


class Letters:
    """An encoder that is quick, and under which many texts pass for constraints."""

    name, revision = "letters", ""

    def encode(self, texts, query=False):
        counts = [np.bincount([0, *(ord(c) % 32 for c in text)], minlength=32) for text in texts]
        return (counts / np.linalg.norm(counts, axis=1, keepdims=True)).astype(np.float32)


LETTERS = Letters()


@given(st.lists(memories, max_size=8), st.integers(50, 400))
def test_it_is_never_over_budget_and_no_stored_text_closes_it(stored, tokens):
    serving = Serving(WritePolicy(), (), resolve_ranker("cosine"))
    with Engine(encoder=LETTERS, clock=lambda: NOW) as engine:
        engine.add(stored)
        context = context_from_store(engine, serving, "bees", EVERYTHING, tokens)
    assert count_tokens(str(context)) <= tokens
    first, *inside, last = unicodedata.normalize("NFKC", str(context)).splitlines()
    assert (first, last) == ("<memories>", "</memories>")
    assert "<" not in "".join(inside)
    assert sum(line.startswith("-") for line in inside) == len(context.memories)
    assert inside.count("Standing profile:") <= 1
    assert bool(stored) == ("No relevant memories." not in inside)


SAID = ["Which hive swarmed?", "The blue hive.", "I'm allergic to bee stings.", "I'm vegan."]
FATES = ["kept", "kept", "another user's", "deleted", "erased", "expired", "filtered out"]


@pytest.mark.parametrize("api", ["mem0", "telemem"])
def test_nothing_hidden_comes_in_as_a_neighbour_or_in_the_profile(api):
    with opened(api) as store:

        @settings(max_examples=12)
        @given(st.lists(st.tuples(st.sampled_from(SAID), st.sampled_from(FATES)), min_size=4))
        def check(messages):
            user, kept = store.engine.new_id(), set()
            for number, (text, fate) in enumerate(messages):
                metadata = {"shown": fate != "filtered out"}
                metadata |= {"expiration_date": "2024-01-01"} if fate == "expired" else {}
                owner = f"not-{user}" if fate == "another user's" else user
                when = NOW - timedelta(minutes=len(messages) - number)
                added = say(store, text, owner, metadata=metadata, infer=False, timestamp=when)
                key = added["results"][0]["id"]
                if fate in ("deleted", "erased"):
                    (store.delete if fate == "deleted" else store.erase)(key)
                kept |= {key} if fate == "kept" else set()
            for query in ("blue hive", "What is the boiling point of nitrogen?"):
                context = store.context(query, user_id=user, filters={"shown": True})
                assert {memory.id for memory in context.memories} <= kept
                for text in SAID:
                    is_kept = (text, "kept") in messages
                    assert is_kept or text not in str(context)
                assert ("allergic" in str(context)) == ((SAID[2], "kept") in messages)

        check()


def test_extremis_shows_nothing_forgotten_or_expired_and_nothing_of_another_user():
    with opened("extremis") as store:
        say(store, "Which hive swarmed, Bo?", user_id="u2")
        say(store, "I'm allergic to wasps.", user_id="u2")
        say(store, "I'm diabetic.", conversation_id="gone")
        say(store, "The blue hive.")
        store.remember_now("Is pregnant.", "identity", "2024-01-01", user_id="u1")
        store.forget(conversation_id="gone")
        context = store.context("blue hive", user_id="u1")
    assert [memory.text for memory in context.memories] == ["The blue hive."]
