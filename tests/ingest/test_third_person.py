import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.ingest.third_person import third_person


@pytest.mark.parametrize(
    ("said", "fact"),
    [
        ("I keep bees", "Ann keeps bees"),
        ("i really don't study, I watch TV", "Ann really doesn't study, Ann watches TV"),
        ("I went home and I rewrote my will", "Ann went home and Ann rewrote Ann's will"),
        ("I’m vegan, I've moved, I'll call", "Ann is vegan, Ann has moved, Ann will call"),
        ("I'd like tea; I'd moved", "Ann would like tea; Ann had moved"),
        ("I need it, I agreed, I can't, I fly", "Ann needs it, Ann agreed, Ann can't, Ann flies"),
        ("Tom told me that it is mine", "Tom told Ann that it is Ann's"),
        ("我喜欢茶，我们住在成都", "Ann喜欢茶，我们住在成都"),
    ],
)
def test_i_becomes_the_speaker(said, fact):
    assert third_person(said, "Ann") == fact


@pytest.mark.parametrize(
    "text",
    [
        'Tom said "I quit my job"',
        "World War I ended in 1918",
        "Write to me@example.org or see my.example.org/me",
        "The gold mine needs some me-time",
    ],
)
def test_what_only_looks_like_the_speaker_stays(text):
    assert third_person(text, "Ann") == text


@given(st.text(st.characters(exclude_characters="IiMm我")), st.text())
def test_text_with_no_first_person_is_unchanged(text, name):
    assert third_person(text, name) == text
