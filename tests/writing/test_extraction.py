from datetime import UTC, datetime

from lab.models.llm import LLM
from lab.records import Memory
from lab.writing.extraction import Extractor
from tests.scripted_server import ScriptedServer


def said(text, day=10, **fields):
    return Memory(text, time=datetime(2021, 3, day, tzinfo=UTC), **{"role": "user", **fields})


TURNS = [
    said("Got a cat", id="a", sources=("1",)),
    said("Nice", id="b", role="assistant", sources=("2",)),
    said("She is called Io", 12, id="c", sources=("3",)),
]


def test_a_fact_cites_the_turns_that_the_model_names_or_else_all():
    reply = [{"text": "Ann got a cat yesterday", "turns": [1]}, {"text": "Io", "turns": [9]}]
    with ScriptedServer({"facts": reply}) as server:
        cat, name = Extractor(user="Ann").facts(LLM(server.config()), TURNS)
    assert (cat.parents, cat.sources, cat.notes) == (("a",), ("1",), {"yesterday": "2021-03-09"})
    assert (name.parents, name.time.day) == (("a", "b", "c"), 12)


def test_the_model_sees_each_turn_under_its_own_day():
    extractor = Extractor(instructions="Mind pets.", user="Ann")
    system, user = extractor.request(TURNS, [said("Hello", speaker="Bo")])
    assert system.endswith("Mind pets.")
    assert user.splitlines() == [
        *("Earlier turns:", "Bo: Hello", ""),
        *("Latest turns, on Wednesday 2021-03-10:", "[1] Ann: Got a cat", "[2] assistant: Nice"),
        *("Latest turns, on Friday 2021-03-12:", "[3] Ann: She is called Io"),
    ]


EARLIER = [said("How did the viewing go?", speaker="Tom")]
LATEST = [said("The old fishmonger's is perfect.", speaker="Nadia")]
COPY, FACT = "Tom: How did the viewing go?", "Nadia likes the old fishmonger's"


def test_a_copy_of_an_earlier_turn_is_no_fact_of_the_latest():
    with ScriptedServer({"facts": [COPY, FACT]}) as server:
        facts = Extractor().facts(LLM(server.config()), LATEST, EARLIER)
    assert [fact.text for fact in facts] == [FACT]


def test_a_model_that_only_copies_earlier_turns_is_asked_again_without_them():
    def reply(chat):
        return {"facts": [COPY if "viewing" in chat.user else FACT]}

    with ScriptedServer(reply) as server:
        facts = Extractor().facts(LLM(server.config()), LATEST, EARLIER)
    assert [fact.text for fact in facts] == [FACT]
    assert len(server.chats) == 2
