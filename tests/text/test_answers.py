import pytest

from lab.text.answers import chosen, declines, spelled


@pytest.mark.parametrize(
    "reply",
    [
        "You never told me",
        "I don't know.",
        "I’m not sure.",
        "I do not have that information",
        "You haven't mentioned a sister.",
        "That is not mentioned in the conversation.",
        "There is no information about it.",
        "Unknown",
    ],
)
def test_declining(reply):
    assert declines(reply)


@pytest.mark.parametrize("reply", ["Porto", "No", "She never married", "An unknown artist", ""])
def test_answering(reply):
    assert not declines(reply)


@pytest.mark.parametrize(
    ("reply", "place"),
    [
        ("B", 1),
        ("(c)", 2),
        ("B. red car", 1),
        ("The answer is C.", 2),
        ("A red car, I think", 1),
        ("red", 0),
        ("a red car or a van", None),
        ("F", None),
    ],
)
def test_chosen(reply, place):
    assert chosen(reply, ["red", "red car", "van"]) == place


def test_spelled_matches_whole_words():
    assert spelled("the U.K.") in spelled("She lives in U.K. now")
    assert spelled("India") not in spelled("Indiana")
