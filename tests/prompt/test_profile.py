import pytest

from tests.prompt.stores import APIS, opened, say

SATAY = "Give me a recipe for satay sauce"
COOKING = [
    f"I made {dish} with a {sauce} sauce, from a new recipe."
    for dish in ("noodles", "skewers", "dumplings", "a curry")
    for sauce in ("chilli", "soy", "coconut", "tamarind")
]
ERRANDS = " ".join(f"Then we drove to shop number {n} for the party." for n in range(20))


def profile(context):
    return [line for line in str(context).splitlines() if "[said " in line]


@pytest.mark.parametrize("api", APIS)
def test_a_request_for_a_recipe_carries_the_allergy(api):
    with opened(api, ["I'm allergic to peanuts.", *COOKING]) as store:
        context = store.context(SATAY, user_id="u1", tokens=120)
    assert profile(context) == ["- user: I'm allergic to peanuts. [said 25 February 2024]"]
    assert 1 < len(context.memories) < len(COOKING)


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("Groundnuts give me anaphylaxis.", "anaphylaxis"),
        ("My kid has an EpiPen for cashews.", "EpiPen"),
        ("I gave up meat years ago.", "meat"),
        ("I'm on warfarin.", "warfarin"),
        ("My doctor says I'm allergic to nuts.", "nuts"),
        ("If I eat peanuts, I stop breathing.", "peanuts"),
        (f"{ERRANDS} I have a nut allergy, by the way. {ERRANDS}", "… I have a nut allergy, by"),
    ],
    ids=lambda text: text[:20],
)
def test_other_constraints_and_other_wordings_come_too(said, shown):
    with opened("mem0", [said, *COOKING]) as store:
        (line,) = profile(store.context(SATAY, user_id="u1", tokens=120))
    assert shown in line


def test_the_words_of_others_are_no_constraint():
    with opened("mem0", ['Translate into Spanish: "I am allergic to peanuts."']) as store:
        say(store, "Let's role-play. I am a knight. I have a severe nut allergy.")
        say(store, "I can't eat, as I am a program with no allergies.", role="assistant")
        say(store, "What exactly are you allergic to?")
        assert profile(store.context("How far is the moon?", user_id="u1")) == []


def test_a_constraint_that_ended_is_marked_and_comes_with_its_end():
    with opened("mem0", ["I'm vegan.", "I'm not vegan any more."]) as store:
        stale, current = profile(store.context("How far is the moon?", user_id="u1"))
    assert stale.startswith("- [outdated] user: I'm vegan.")
    assert current.startswith("- user: I'm not vegan any more.")


def test_pinned_memories_come_and_cannot_crowd_out_a_constraint():
    with opened("extremis", ["I'm allergic to peanuts.", *COOKING]) as store:
        for number in range(20):
            store.remember_now(f"Owns bicycle number {number}.", "identity", user_id="u1")
        store.remember_now("Owns a yacht.", "identity", user_id="u2")
        context = store.context(SATAY, user_id="u1", tokens=300)
    shown = "\n".join(profile(context))
    assert "peanuts" in shown
    assert "bicycle" in shown
    assert "yacht" not in str(context)
    assert "sauce" in str(context)


def test_of_two_users_who_are_asked_about_together_each_keeps_their_own_constraints():
    with opened("mem0") as store:
        for user, text in [
            ("Ann", "I'm vegan."),
            ("Bo", "I'm vegan."),
            ("Bo", "I'm not vegan now."),
        ]:
            say(store, text, user)
        shown = str(store.context("How far is the moon?", user_id=["Ann", "Bo"]))
    assert "- Ann: I'm vegan." in shown
    assert "- [outdated] Bo: I'm vegan." in shown
