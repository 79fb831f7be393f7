"""What the second stage of `best` reads and how it mixes scores, without its model."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lab
from lab.models.cross_encoder import DEFAULT
from lab.ranking.tuned import blended, can_judge, excerpt, hit_texts, query_text
from lab.text.words import keywords
from tests.experiment.talks import talks

FILLER = "The weather was dull and nothing happened. " * 30


def search_for(question, **columns):
    talk, context = next(talks().conversations()), lab.Context()
    memories = lab.Ingest().run({"turns": talk.turns.assign(**columns)}, context)
    return context.searches(memories, talk.questions.assign(question=question), None)[0]


def test_a_hit_is_read_with_its_speaker_and_the_turn_before_it_in_its_session():
    assert hit_texts(search_for("Who?"), np.array([1, 2])) == [
        "Ann: I repair violins for a living. | after: My cat is called Pixel.",
        "Ann: We sailed to Madeira in June.",
    ]
    (text,) = hit_texts(search_for("Who?", speaker="", role="user"), np.array([0]))
    assert text == "user: My cat is called Pixel."


def test_a_turn_that_the_search_excludes_is_not_read():
    search = search_for("Who?")
    search = replace(search, mask=np.arange(len(search.mask)) > 0)
    assert hit_texts(search, np.array([1])) == ["Ann: I repair violins for a living."]


def test_a_long_text_keeps_its_opening_and_the_part_that_matches():
    text = f"Ann: Hello. {FILLER}My violin came from Cremona. {FILLER}"
    short = excerpt(text, set(keywords("Where is the violin from, in this weather?")))
    assert short.startswith("Ann: Hello.")
    assert "Cremona" in short


@given(st.text(), st.integers(1, 300))
def test_what_is_read_of_any_text_is_short(text, repeats):
    assert len(excerpt(text * repeats, set(keywords(text)))) < 450


def test_a_long_query_keeps_both_ends():
    text = query_text(search_for(f"About Pixel. {FILLER} Is he a cat?"))
    assert (text[:11], text[-12:], len(text) < 450) == ("About Pixel", "Is he a cat?", True)


def test_a_question_without_a_topic_or_in_an_unknown_script_is_left_alone():
    assert can_judge(search_for("What did we say about violins in our first session?"), DEFAULT)
    assert not can_judge(search_for("What did we discuss in our first session?"), DEFAULT)
    assert not can_judge(search_for("猫叫什么名字？"), DEFAULT)
    assert can_judge(search_for("猫叫什么名字？"), "a/multilingual-model")


@given(
    st.lists(st.floats(1e-4, 0.999), min_size=3, max_size=9),
    st.lists(st.floats(-3, 3), min_size=3, max_size=3),
)
def test_the_hits_that_were_read_keep_their_odds_in_sum_and_stay_on_top(scores, changes):
    before = np.sort(scores)[::-1]
    after = blended(before, np.array(changes))
    assert (after / (1 - after))[:3].sum() == pytest.approx((before / (1 - before))[:3].sum())
    assert (after[3:] <= after[:3].min() + 1e-12).all()
    assert (np.diff(after[3:]) <= 1e-12).all()


@pytest.mark.parametrize("scores", [[0.9, 0.88, 0.2], [19, 18.8, 4], [-1, -1.1, -9]])
def test_on_any_scale_a_small_change_swaps_close_hits_only(scores):
    after = blended(np.array(scores), np.array([0, 0.5, 0.5]))
    assert np.argsort(-after).tolist() == [1, 0, 2]
