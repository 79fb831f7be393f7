from hypothesis import given
from hypothesis import strategies as st

from lab.text.sentences import chunks, sentences
from lab.text.words import is_english, keywords, related_forms, terms, words


def test_forms_of_a_word_meet():
    assert terms("She BOUGHT the Cafés") == terms("buying a cafe") == ["buy", "cafe"]


def test_other_scripts_give_words():
    assert words("去成都, Привет हिन्दी") == ["去", "成", "都", "去成", "成都", "привет", "हिन्दी"]


def test_identifiers_are_keywords_whole_and_in_parts():
    assert len({*keywords("C, C++ and C#")}) == 3
    assert keywords("HTTPServer") == terms("httpserver http server")
    assert set(keywords("get_user_id")) < set(keywords("getUserId()"))
    assert keywords("see issue#12 and a+b") == terms("see issue 12 and a b")


def test_a_suffix_that_the_stemmer_leaves_does_not_part_two_words():
    citizen, citizenship, allergy, allergic = terms("citizen citizenship allergy allergic")
    assert citizen in related_forms(citizenship)
    assert allergy in related_forms(allergic)
    assert related_forms("corner")[0] != "corn"


def test_english_is_told_by_its_own_small_words():
    assert is_english("What is my name?")
    assert not any(map(is_english, ["Was will er also?", "¿Dónde vivo?", "我的 the 名字叫什么"]))


def test_sentences_end_at_stops_and_not_at_titles():
    assert sentences("Dr. Li came. Why? 好。对") == ["Dr. Li came.", "Why?", "好。", "对"]


@given(st.text("ab .!\n好。", max_size=200), st.integers(1, 40))
def test_chunks_fit_and_lose_nothing(text, size):
    pieces = chunks(text, size)
    assert all(len(piece) <= size for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())
