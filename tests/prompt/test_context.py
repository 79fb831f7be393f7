import pandas as pd
import pytest

import lab
from lab.errors import InputError
from lab.experiment.execution.trace import trace
from tests.prompt.stores import APIS, dated, opened, say
from tests.ranking.apis import NOW

LIFE = [
    "I live in Leeds.",
    "I'm allergic to peanuts.",
    "I went to Ghent yesterday.",
    "I work at Acme.",
    "I moved to Madrid.",
]
UNRELATED = "What is the boiling point of nitrogen?"


@pytest.mark.parametrize("api", APIS)
def test_memories_come_in_time_order_with_dates_resolved_and_stale_facts_marked(api):
    with opened(api, LIFE) as store:
        home = store.context("Where do I live?", user_id="u1")
        trip = store.context("When did I go to Ghent?", user_id="u1")
    assert "8 March 2024:\n- [outdated] user: I live in Leeds.\n" in str(home)
    assert str(home).endswith("12 March 2024:\n- user: I moved to Madrid.\n</memories>")
    assert all(memory.id and memory.text in str(home) for memory in home.memories)
    assert "Ghent yesterday. [yesterday: 9 March 2024]" in str(trip)


@pytest.mark.parametrize("api", APIS)
def test_the_step_packs_what_the_api_serves(api):
    questions = ["Where do I live?", UNRELATED]
    turns = pd.DataFrame(dated(LIFE), columns=["time", "text"]).assign(
        role="user", turn_id=range(len(LIFE))
    )
    asked = pd.DataFrame({"question": questions, "time": NOW, "evidence": "0"})
    (conversation,) = lab.load(turns=turns, questions=asked).conversations()
    measured = trace(lab.pipeline(api) >> lab.PackContext(tokens=90), conversation)
    with opened(api, LIFE) as store:
        served = [str(store.context(q, user_id="u1", tokens=90)) for q in questions]
    assert measured.tables["contexts"]["context"].tolist() == served


@pytest.mark.parametrize("api", APIS)
def test_it_says_when_it_has_nothing_and_the_profile_still_comes(api):
    with opened(api, LIFE) as store:
        stranger, known = (store.context(UNRELATED, user_id=user) for user in ("u2", "u1"))
    assert "No relevant memories." in str(stranger)
    assert stranger.memories == []
    assert "No relevant memories." in str(known)
    assert [memory.text for memory in known.memories] == ["I'm allergic to peanuts."]


@pytest.mark.parametrize("api", APIS)
def test_a_bare_reply_brings_its_question(api):
    with opened(api) as store:
        say(store, "And what shall we name the puppy?", role="assistant")
        say(store, "Waffles.")
        shown = str(store.context("Waffles", user_id="u1"))
    assert "- assistant: And what shall we name the puppy?\n- user: Waffles.\n" in shown


@pytest.mark.parametrize("question", ["What is the wifi password?", "How do I get online?"])
def test_a_long_turn_is_cut_to_its_relevant_part(question):
    filler = " ".join(f"The hedge in row {n} was trimmed and watered." for n in range(30))
    with opened("mem0", [f"{filler} The wifi password is tulip. {filler}"], pipeline="cosine") as m:
        context = m.context(question, user_id="u1", tokens=120)
    assert "The wifi password is tulip." in str(context)
    assert "…" in str(context)
    assert context.shortened == [context.memories[0].id]


def test_a_past_time_shows_what_held_then():
    with opened("mem0", LIFE) as store:
        shown = str(store.context("Where do I live?", user_id="u1", as_of="2024-03-09"))
    assert "- user: I live in Leeds." in shown
    assert "Madrid" not in shown
    assert "peanuts" not in shown


@pytest.mark.parametrize("named", [{"name": "Ann"}, {}])
def test_a_message_of_a_batch_is_shown_once_and_not_as_the_readers_own(named):
    with opened("telemem") as store:
        dialogue = [{"role": "user", **named, "content": "I keep bees in Porto."}]
        store.add_batch([dialogue], user_id=["Ann", "Bo"])
        shown = str(store.context("Who keeps bees?", user_id="Bo"))
        assert (shown.count("bees"), shown.count("Bo")) == (1, 0)
        assert store.context("Who keeps bees?", user_id="Eve").memories == []


@pytest.mark.parametrize("tokens", [0, 49, 100.5, "100", None, True])
def test_a_budget_that_can_hold_nothing_is_refused(tokens):
    with opened("mem0") as store, pytest.raises(InputError, match="50 or more"):
        store.context("bees", user_id="u1", tokens=tokens)


@pytest.mark.parametrize("filters", [None, {"OR": [{"user_id": "u1"}, {"topic": "bees"}]}])
def test_mem0_refuses_a_context_for_nobody(filters):
    with opened("mem0") as store, pytest.raises(InputError, match="needs a user_id"):
        store.context("bees", filters=filters)


def test_a_long_turn_without_spaces_is_cut_too():
    filler = "今天天气很好，我们去公园散步。" * 40
    with opened("mem0", [f"{filler}门的密码是郁金香。{filler}"]) as store:
        assert "郁金香" in str(store.context("门的密码是什么？", user_id="u1", tokens=80))
