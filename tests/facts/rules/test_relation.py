import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.experiment.pairs import read_pairs
from lab.facts.judge import Relation
from lab.facts.rules.relation import LONGEST_FACT, relate

RETIRING = (Relation.SAME, Relation.UPDATE)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Ann keeps bees", "Ann keeps bees."),
        ("I'm a nurse", "I am a nurse!"),
        ("Ann: I keep bees", "Ann keeps bees"),
        ("User prefers Python", "The user prefers Python."),
        ("I love jazz", "I really like jazz"),
        ("The meeting is on Tuesday at 3pm", "The meeting is at 3pm on Tuesday"),
        ("The project deadline is March 3", "The deadline for the project is March 3"),
        ("My favourite colour is blue", "My favorite color is blue"),
        ("Never deploy on Fridays", "Do not deploy on Fridays"),
        ("我住在成都。", "我住在成都"),
    ],
)
def test_restatements(old, new):
    assert relate(old, new, 0.95).relation is Relation.SAME


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I work at Acme", "I now work at Borealis"),
        ("I live in Lisbon", "I moved to Porto"),
        ("Ann: I live in Lisbon", "Ann moved to Porto last month"),
        ("ann lives in Lisbon", "ann moved to Porto on 2021-03-09"),
        ("User lives in Denver", "User now lives in Austin"),
        ("The east ward opens at 9", "The east ward opens at 10"),
        ("My email is ann@old.org", "My new email is ann@new.org"),
        ("I live in Lisbon", "Update: I moved to Porto"),
        ("I live in Lisbon", "I moved to Porto, what should I see?"),
        ("I live in Lisbon", "Can you remember that I moved to Porto?"),
        ("I work at Acme", "I started a new job at Borealis"),
        ("I work at Acme", "I quit my job at Acme"),
        ("I smoke", "I quit smoking"),
        ("I drink coffee", "I no longer drink coffee"),
        ("I like jazz", "I don't like jazz any more"),
        ("I use Spotify", "I switched from Spotify to Tidal"),
        ("I drive a Honda", "I sold my Honda"),
        ("I'm 29 years old", "I turned 30"),
        ("I have two cats", "I have three cats now"),
        ("My wifi password is maple77", "I changed my wifi password to cedar31"),
        ("My manager is Sam", "Priya is my new manager"),
        ("My favourite colour is blue", "My favourite colour is green"),
        ("The standup is at 9am", "The standup is at 9:30am"),
        ("The review is on Monday", "The review was moved to Thursday"),
        ("Ann takes 10 mg of lisinopril daily", "Ann takes 20 mg of lisinopril daily"),
        ("The mayor of Eastwick is Paula Dunn", "The mayor of Eastwick is Omar Reed"),
        ("User lives in Berlin", "User lives in Berlin, Germany"),
    ],
)
def test_sure_updates(old, new):
    verdict = relate(old, new, 0.95)
    assert verdict.relation is Relation.UPDATE
    assert verdict.reason


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Mia is a nurse at Elm Clinic", "Mia runs Elm Clinic's book club"),
        ("The east ward opens at 9", "The west ward opens at 9"),
        ("I like rock", "I also like jazz"),
        ("Ann: I keep bees", "Bo: I keep bees"),
        ("Ann: I live in Lisbon", "Bo: I moved to Porto"),
        ("I live in Lisbon", "My sister moved to Porto"),
        ("I live in Lisbon", "I might move to Porto"),
        ("I live in Lisbon", "If I moved to Porto, I would surf"),
        ("I live in Lisbon", "I moved to Porto for the summer"),
        ("I live in Lisbon", "Do I live in Porto?"),
        ("I live in Lisbon", "I used to live in Porto"),
        ("I live in Lisbon", "I do not live in Porto"),
        ("I live in Portugal", "I live in Porto"),
        ("I live in Lisbon", "I moved to Linux"),
        ("I live in Lisbon and keep bees", "I moved to Porto"),
        ("I live in Lisbon with my two cats", "I moved to Porto"),
        ("I drink coffee", "I no longer drink coffee at night"),
        ("I live in Lisbon", "I no longer work in Lisbon"),
        ("I smoke", "I have not quit smoking"),
        ("I speak French", "I now speak Spanish"),
        ("I am working", "I am not working today"),
        ("Ben owes Cara 20 pounds", "Cara owes Ben 20 pounds"),
        ("I prefer tea to coffee", "I prefer coffee to tea at night"),
        ("Bo paid invoice 1041", "Bo paid invoice 1042"),
        ("I ran yesterday", "I ran last week"),
        ("I know C++", "I know C#"),
        ("The freezer is at -5", "The fridge is at 5"),
        ("I need vitamin A", "I need vitamin D"),
        ("Ann is a nurse", "Ann was a nurse"),
        ("Ann lived in Rome", "Ann lives in Rome"),
        ("Ann took his car", "Ann took her car"),
        ("The ratio is .5", "The ratio is 5"),
        ("The token is aBc", "The token is abc"),
        ("A friend works at Acme", "A friend works at Globex"),
        ("One of my favourite films is Alien", "One of my favourite films is Heat"),
        ("My sister is Ruth", "My sister is Zoe"),
        ("It is at 9am", "It is at 10am"),
        ("The shop opens at 9 on Monday", "The shop opens at 10 on Sunday"),
        ("Der Ostflügel öffnet um 9", "Der Westflügel öffnet um 9"),
        ("我住在成都", "我住在北京"),
        ("I work at Acme", "I work at HQ"),
        ("I work at Acme", "I now work at HQ"),
        ("I work at Acme", "I now work at Canary Wharf"),
        ("I work at Acme", "I now work at Leeds"),
        ("I work at Union Square", "I now work at Acme"),
        ("I live in London", "I moved to Kingston"),
        ("I live in London", "I moved to Victoria"),
        ("I work at Acme", "I work at Borealis"),
        ("I work at Acme", "I started working at Borealis"),
        ("I live in London", "I live in Hackney"),
        ("I live in London", "I currently live in Hackney"),
        ("My email is ann@acme.com", "My email is ann@post.org"),
        ("My phone number is 555-0101", "My phone number is 555-0102"),
        ("My wife is Ines", "My wife is French"),
        ("I live in Leeds", 'Omar wrote: "Big news. I moved to Madrid."'),
        ("I live in Leeds", "Imagine this. I moved to Tokyo."),
        ("I live in Leeds", "Dear Ann,\nI moved to Madrid.\nLove, Omar"),
        ("Translate: I live in Leeds", "Translate: I moved to Madrid"),
    ],
)
def test_look_alikes_are_never_retired_however_similar(old, new):
    assert relate(old, new, 0.99).relation not in RETIRING


@pytest.mark.parametrize(
    ("old", "new", "similarity"),
    [
        ("I'm vegetarian", "I've started eating meat again", 0.5),
        ("ann doesn't have any pets", "ann: We adopted a greyhound", 0.6),
        ("ann banks with Harbor Savings", "ann moved ann's accounts over to Monzo", 0.6),
        ("I drive a Honda", "Just bought a Tesla", 0.35),
        ("User prefers dark mode", "User prefers light mode", 0.85),
        ("I live in Lisbon and keep bees", "I moved to Porto", 0.5),
    ],
)
def test_unsure_updates_keep_both(old, new, similarity):
    assert relate(old, new, similarity).relation is Relation.MAYBE


def test_a_shared_name_does_not_make_facts_related():
    assert (
        relate("Ann: I love sushi", "Ann: I now work at Borealis", 0.45).relation
        is Relation.DISTINCT
    )


def test_a_long_text_is_replaced_only_by_its_repeat():
    text = "I live in Lisbon. " * (LONGEST_FACT // 10)
    assert relate(text, "I moved to Porto", 0.99).relation is Relation.DISTINCT
    assert relate(text, text + " ", 1.0).relation is Relation.SAME


_PAIRS = read_pairs("develop")
_WORDS = sorted({*" ".join([*_PAIRS["old"], *_PAIRS["new"]]).split(), "'s", ",", ":", "It", "?"})
talk = st.lists(st.sampled_from(_WORDS), max_size=12).map(" ".join) | st.text(max_size=40)


@given(talk, talk, talk, st.floats(-1, 1))
def test_any_two_texts_have_a_relation(shared, a, b, similarity):
    assert isinstance(relate(f"{shared} {a}", f"{shared} {b}", similarity).relation, Relation)
    assert relate(a, a, similarity).relation is Relation.SAME
