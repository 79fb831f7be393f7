import pytest

from lab.facts.judge import Relation
from lab.facts.rules.relation import relate


def after_moving(home, place):
    return relate(f"I live in {home}.", f"I moved to {place}.", 0.7).relation


@pytest.mark.parametrize(
    ("home", "place"),
    [
        ("London", "Hackney"),
        ("Hackney", "London"),
        ("London", "Richmond"),  # There is a larger one in Virginia.
        ("London", "Hackney, London"),
        ("Tokyo", "Shibuya"),
        ("New York", "Buffalo"),
        ("Spain", "Madrid"),
        ("the United States", "Georgia"),
        ("Little Snoring", "Great Snoring"),
    ],
)
def test_a_place_that_may_lie_in_the_other_retires_nothing(home, place):
    assert after_moving(home, place) is Relation.MAYBE


@pytest.mark.parametrize(
    ("home", "place"),
    [
        ("Lisbon", "Porto"),
        ("London", "Manchester"),
        ("New York", "Chicago"),
        ("Spain", "Berlin"),
        ("France", "Japan"),
        ("Sao Paulo", "Brasília"),
    ],
)
def test_a_move_between_places_that_are_apart_is_sure(home, place):
    assert after_moving(home, place) is Relation.UPDATE


def test_a_move_that_names_the_old_home_is_sure():
    assert relate("I live in Whitby.", "I moved from Whitby to Ely.", 0.7)[0] is Relation.UPDATE
