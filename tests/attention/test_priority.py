import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.attention import CAPS, observe, priority


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We DECIDED on Friday", "critical"),
        ("it failed because of the disk", "critical"),
        ("+1 from me", "critical"),
        ("that is -1.", "critical"),
        ("Actually it was Tuesday", "context"),
        ("download the terror film about friendship", "info"),
        ("call +1-555-0100 about room B-1 at -1.5 degrees", "info"),
    ],
)
def test_priority_goes_by_whole_words(text, expected):
    assert priority(text) == expected


def test_the_newest_of_each_priority_are_kept():
    texts = [f"{word} {n}" for n in range(20) for word in ("note", "reason", "error")]
    kept = [texts[position] for position, _ in observe(texts)]
    assert kept == (
        [f"error {n}" for n in range(5, 20)]
        + [f"reason {n}" for n in range(10, 20)]
        + [f"note {n}" for n in range(15, 20)]
    )


def test_blanks_and_earlier_repeats_are_dropped():
    texts = ["x" * 80 + " one", " ", "Hello", "hello ", "X" * 80 + " two"]
    assert observe(texts) == [(3, "info"), (4, "info")]


@given(
    st.lists(
        st.sampled_from(["error", "reason", "note", " "]).flatmap(
            lambda word: st.text(max_size=2).map(lambda tail: f"{word} {tail}")
        )
    )
)
def test_observing_the_result_again_changes_nothing(texts):
    kept = [texts[position] for position, _ in observe(texts)]
    assert len(kept) <= sum(CAPS.values())
    assert [kept[position] for position, _ in observe(kept)] == kept
