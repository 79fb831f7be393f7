from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.ingest.extraction import Extractor, split_latest
from lab.models.llm import LLM
from lab.records import Memory
from tests.scripted_server import ScriptedServer

MARCH_10 = datetime(2021, 3, 10, tzinfo=UTC)


def said(text, speaker="", role="user", **fields):
    return Memory(text, speaker=speaker, role=role, time=MARCH_10, **fields)


def facts(*dialogue, **options):
    return [fact.text for fact in Extractor(**options).facts(*split_latest(dialogue))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hi Bo! Good to see you. How are you?", []),
        ("Thanks! I keep bees. I live in Oslo.", ["Ann keeps bees.", "Ann lives in Oslo."]),
        (
            "I got a cat yesterday. Her name is Io.",
            ["Ann got a cat on 2021-03-09. Her name is Io."],
        ),
        ("We bought a flat", ["Ann: We bought a flat"]),
        ("What is my name?", []),
        ("Which cake suits my vegan sister?", ["Which cake suits Ann's vegan sister?"]),
        ("QX41", ["QX41"]),
        ("I'm Will. I am happy. I'm happy for you.", ["Ann is Will.", "Ann is happy."]),
        ("Meeting is at one today", ["Meeting is at one on 2021-03-10"]),
        ("Bo: I play the oboe", ["Bo plays the oboe"]),
        ("Reminder: I fly on Friday", ["Reminder: Ann flies on Friday"]),
        ("Ich wohne in Bern.", ["Ich wohne in Bern."]),
        ("你好！我住在成都。", ["Ann住在成都。"]),
    ],
)
def test_rules_keep_what_informs_and_say_who_and_when(text, expected):
    assert facts(said(text), user="Ann") == expected


def test_a_bare_answer_keeps_its_question():
    dialogue = said("Do you eat meat?", role="assistant"), said("No.", "Ann")
    assert facts(*dialogue) == ['Asked "Do you eat meat?", Ann said: No.']


def test_the_latest_turn_is_the_last_exchange_without_tool_output():
    dialogue = [
        said("I keep bees."),
        said("I have a beagle."),
        said('{"rows": 7}', role="tool"),
        said("Sure! Beagles need walks. They dig.", role="assistant"),
    ]
    assert facts(*dialogue) == ["User has a beagle.", "Assistant: Beagles need walks. They dig."]


def test_a_character_keeps_their_own_words_and_what_is_about_them():
    dialogue = said("I keep bees.", "Ann"), said("I row. Ann lent me a book.", "Bo")
    assert facts(*dialogue, character="ann") == ["Ann lent Bo a book."]
    assert facts(*dialogue, character="Bo") == facts(*dialogue)


def test_the_models_facts_cite_the_whole_exchange_and_are_dated():
    turn = [said("Got a cat", sources=("1",)), said("Nice", role="assistant", sources=("2",))]
    with ScriptedServer({"facts": ["Ann got a cat yesterday"]}) as server:
        extractor = Extractor(LLM(server.config()), instructions="Mind pets.", user="Ann")
        (fact,) = extractor.facts(turn, [said("Hello", "Bo")])
    assert (fact.text, fact.sources) == ("Ann got a cat on 2021-03-09", ("1", "2"))
    assert server.chats[0].system.endswith("Mind pets.")
    assert server.chats[0].user == (
        "Earlier turns:\nBo: Hello\n\n"
        "Latest turn, on Wednesday 2021-03-10:\nAnn: Got a cat\nassistant: Nice"
    )


@given(st.text(), st.text(), st.sampled_from(["user", "assistant", ""]))
def test_rules_give_no_blank_fact_for_any_text(before, text, role):
    assert all(fact.strip() for fact in facts(said(before), said(text, role=role)))
