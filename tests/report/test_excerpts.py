import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.report.excerpts import excerpt


@given(st.integers(0, 200), st.integers(0, 200), st.integers(40, 300))
@pytest.mark.parametrize(
    ("filler", "match", "query"),
    [
        ("the code is fine, ", "she bought kayaks ", "Which kayak did the code buy?"),
        ("今天天气很好", "成都熊猫", "熊猫在哪里"),
        ("هذا نص طويل ", "اشتريت هاتفا ", "هاتفا"),
    ],
)
def test_an_excerpt_is_a_short_part_that_holds_the_match(
    filler, match, query, before, after, width
):
    text = filler * before + match + filler * after
    part = excerpt(text, query, width)
    assert len(part) <= width + 2 and part.strip("…") in text
    assert any(word in part for word in ("kayaks", "熊猫", "هاتفا"))


def test_without_a_match_it_is_the_start():
    assert excerpt("one\ntwo three four", "zebra", 8) == "one\ntwo…"
