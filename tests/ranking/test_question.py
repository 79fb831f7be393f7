"""Times, sessions, names, identifiers and scripts in a question."""

from datetime import timedelta, timezone
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lab
from lab.engine import Engine
from lab.records import Memory
from tests.engine.support import WORDS, texts
from tests.ranking.apis import NOW, WAYS, store


def ago(days, hours=0):
    return NOW - timedelta(days=days, hours=hours)


DIARY = [
    ("Quiet week then.", ago(16)),
    ("The boiler is fixed.", ago(8)),
    ("Omar got the job in Lyon.", ago(5)),
    ("I signed up for pottery.", ago(1)),
]
QUIET, BOILER, OMAR, POTTERY = (text for text, _ in DIARY)


@pytest.mark.parametrize("way", WAYS)
def test_every_way_counts_from_when_the_question_is_asked(way):
    with store(way, DIARY) as ask:
        assert set(ask("what did we discuss last week?")) == {BOILER, OMAR}
        assert ask("What did we talk about in our third chat?") == [OMAR]
        assert ask("What was the last thing I said?") == [POTTERY]
        assert ask("What did we talk about today?") == []


@pytest.mark.parametrize(
    ("question", "found"),
    [
        ("What did I do yesterday?", {POTTERY}),
        ("What did we chat about on Friday?", {OMAR}),
        ("Recap the past seven days", {OMAR, POTTERY}),
        ("What came up between February twenty-sixth and March 5th?", {QUIET, BOILER}),
        ("What have we covered since last Friday?", {OMAR, POTTERY}),
        ("What did we say last time?", {POTTERY}),
        ("What did we discuss three sessions ago?", {BOILER}),
        ("Summarise sessions 1 through 2", {QUIET, BOILER}),
        ("Remind me of our last two conversations", {OMAR, POTTERY}),
        ("What was my first message?", {QUIET}),
        ("我们上周聊了什么？", {BOILER, OMAR}),
        ("我们第二次对话聊了什么？", {BOILER}),
    ],
)
def test_a_question_with_only_a_period_gets_that_period(question, found):
    engine = Engine(encoder=WORDS, clock=lambda: NOW)
    engine.add([Memory(text, time=time) for text, time in DIARY])
    assert set(texts(engine.search(question))) == found


@pytest.mark.parametrize(
    "question",
    [
        "When was the last time the boiler was fixed?",
        "How was my first session with the boiler man?",
        "What was the first thing I noticed about the boiler?",
        "Is the boiler serviced on Friday?",
        "What did I say about the boiler last week?",
    ],
)
def test_a_topic_is_not_lost_to_words_of_time(question):
    engine = Engine(clock=lambda: NOW)
    engine.add([Memory(text, time=time) for text, time in DIARY])
    assert texts(engine.search(question, limit=1)) == [BOILER]


def test_the_present_session_and_the_question_itself_are_not_the_last():
    asked = "What did you just say?"
    engine = Engine(encoder=WORDS, clock=lambda: NOW)
    engine.add([Memory("Old news", session="a", time=ago(2, hours)) for hours in (9, 0)])
    talk = [("user", "Hi"), ("assistant", "Hello there"), ("user", asked)]
    engine.add([Memory(text, role=role, session="b", time=NOW) for role, text in talk])
    assert texts(engine.search("What did we discuss last time?")) == ["Old news"] * 2
    assert texts(engine.search(asked)) == ["Hello there"]
    engine.add([Memory("What was my last message?", role="user", session="b", time=NOW)])
    assert texts(engine.search("What was my last message?")) == [asked]


def test_today_is_the_day_where_the_user_is():
    evening = NOW.replace(hour=2)
    engine = Engine(encoder=WORDS, clock=lambda: evening)
    said = (evening - timedelta(hours=6)).astimezone(timezone(timedelta(hours=-8)))
    engine.add([Memory("Lunch was good", time=said), Memory("Old", time=ago(9))][::-1])
    assert texts(engine.search("What did we discuss today?")) == ["Lunch was good"]


@pytest.mark.parametrize(
    ("question", "fact"),
    [
        ("What is the topic of session 3?", "Session 3 is on coral reefs."),
        ("What should I bring tomorrow?", "Bring a towel to the next swimming class."),
    ],
)
def test_words_of_talk_and_time_do_not_hide_a_plain_match(question, fact):
    with store("mem0", [*DIARY, (fact, ago(0, 5))]) as ask:
        assert ask(question)[0] == fact


PIECES = ["what did we say ", "last ", "our ", "0 ", "999 ", "third ", "sessions ", "ago ", "to "]
PIECES += ["since ", "between ", "and ", "May 3 ", "today ", "thing ", "I ", "第十次对话", "ſ", "İ"]


@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join), st.booleans())
def test_any_words_of_time_give_admitted_hits(question, dated):
    engine = Engine(encoder=WORDS, clock=lambda: NOW)
    engine.add([Memory(text, time=time if dated else None) for text, time in DIARY])
    engine.delete(engine.search("boiler", ranker="bm25")[0].memory.id)
    assert set(texts(engine.search(question))) <= {QUIET, OMAR, POTTERY}


@pytest.mark.parametrize(
    ("name", "speaker"),
    [
        ("Pheobe", "Phoebe"),
        ("Aqib", "Akib"),
        ("Samantha", "Sam"),
        ("Kate", "Emi"),
        ("Ross Geller", "Ross Geller"),
        ("Mark", None),
    ],
)
def test_a_name_is_known_as_people_vary_it(name, speaker):
    engine = Engine(encoder=WORDS)
    engine.add([Memory("Hi Kate! All well?", speaker="Mary"), Memory("Fine", speaker="Emi")])
    everyone = ["Phoebe", "Akib", "Sam", "Emi", "Mary", "Ross Geller", "Monica Geller"]
    engine.add([Memory("I baked a cake", speaker=each) for each in everyone])
    hits = engine.search(f"What did {name} bake?", signals=True)
    named = {hit.memory.speaker for hit in hits if hit.signals["speaker.named"]}
    assert named == {speaker} - {None}


CODE = {
    "What is written in C?": "The firmware is written in C.",
    "What is written in C++?": "The game engine is written in C++.",
    "What is written in C#?": "The billing service is written in C#.",
    "null pointer": "Checkout crashed with a NullPointerException.",
    "getUserId": "We renamed get_user_id in the login module.",
}


@pytest.mark.parametrize("way", WAYS)
def test_identifiers_in_code_are_told_apart(way):
    with store(way, CODE.values()) as ask:
        assert {question: ask(question)[0] for question in CODE} == CODE


def test_a_part_of_an_identifier_is_a_keyword_hit():
    engine = Engine(encoder=WORDS)
    engine.add([Memory(text) for text in CODE.values()])
    assert texts(engine.search("null pointer", ranker="bm25")) == [CODE["null pointer"]]


def test_chinese_is_not_ranked_worse_than_by_keywords():
    chat = Path(__file__).parents[2] / "experiments" / "chinese"
    metrics = ["recall@5", "recall@10"]
    table = lab.compare(["bm25", "default"], chat, metrics, workers=1).table()
    keywords, default = table[metrics].to_numpy()
    assert (default >= keywords).all()
