import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.attention import Thresholds, score_attention


@pytest.mark.parametrize(
    ("message", "points"),
    [
        ("the sky is grey", 0),
        ("URGENT: the site is down", 20),
        ("can  you take a look", 15),
        ("is it grey?", 10),
        ("你在吗？", 10),
        ("haha ok", 8),
        ("ok so here is the long story", 0),
        ("please help, is it ok now?", 45),
        ("👍", -5),
        ("👍🏽 ❤️", -5),
        ("👍👍👍", 0),
        ("I know the window is a book", 0),
        ("", 0),
    ],
)
def test_content_points(message, points):
    assert score_attention(message).breakdown["content"] == points


@pytest.mark.parametrize(
    ("channel", "points"), [("dm", 25), ("DM", 25), ("group", 15), ("fax", 15), ("broadcast", 5)]
)
def test_channel_points(channel, points):
    assert score_attention("hello", channel=channel).score == 10 + points


def test_an_owner_always_gets_full_attention():
    result = score_attention("👍", "ann", "broadcast", owners={"ann"})
    assert (result.score, result.level) == (100, "full")
    assert score_attention("hello", "ann", owners="joanna", allowlist="hannah").score == 35


def test_the_sum_is_clamped_and_explained():
    result = score_attention("please fix it now?", "bo", allowlist={"bo"}, context={"ongoing": 1})
    assert result.score == 100
    assert result.breakdown == {
        "sender": 60,
        "channel": 25,
        "content": 45,
        "context": 10,
        "raw": 140,
    }
    assert result.reason.split("; ")[::5] == ["allowlisted sender", "ongoing conversation"]
    low = score_attention("👍", channel="broadcast", context={"already_answered": True})
    assert (low.score, low.breakdown["raw"], low.level) == (0, -5, "ignore")


def test_a_level_starts_at_its_threshold():
    levels = [Thresholds().level(score) for score in (75, 74, 50, 49, 25, 24)]
    assert levels == ["full", "standard", "standard", "minimal", "minimal", "ignore"]


@given(st.text(), st.text())
def test_any_text_scores_in_range(message, channel):
    result = score_attention(message, channel=channel)
    assert 0 <= result.score <= 100
    assert result.level == Thresholds().level(result.score)
