from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lab
from lab.engine import Engine
from lab.errors import InputError
from lab.experiment.execution.trace import trace
from lab.models.embedding_cache import CachedEncoder
from lab.ranking import fitting
from lab.ranking.weights import Weights, shipped
from lab.records import Memory
from lab.steps.ranking.training import without_staged
from tests.engine.support import WORDS, day, texts

SMALL_TALK = ["Hello again", "How are you?", "Fine, thanks", "It rains", "So it does", "Bye"]


def top(memories, query):
    engine = Engine()
    engine.add([*(Memory(text, session="x") for text in SMALL_TALK), *memories])
    return engine.search(query, limit=1, signals=True)[0]


@pytest.mark.parametrize(("name", "found"), [("Melanie", 0), ("Mel", 0), ("Bo", 1)])
def test_the_named_speaker_wins(name, found):
    said = [Memory("I baked a lemon cake", speaker="Melanie"), Memory("Bo: I baked rye bread")]
    hit = top(said, f"What did {name} bake?")
    assert hit.memory.text == said[found].text
    assert hit.signals["speaker.named"] == 1


@pytest.mark.parametrize(("when", "found"), [("on 2 January 2024", 1), ("in March 2024", 70)])
def test_the_day_asked_about_wins(when, found):
    said = [
        Memory(f"We ate at the {place}", time=day(n)) for place, n in (("port", 1), ("inn", 70))
    ]
    assert top(said, f"Where did we eat {when}?").memory.time == day(found)


def test_an_answer_is_found_through_its_question():
    engine = Engine()
    talk = [*SMALL_TALK, "What is your favourite film?", "Oh, I adore Casablanca", *SMALL_TALK]
    engine.add([Memory(text, speaker=["Ann", "Bo"][n % 2]) for n, text in enumerate(talk)])
    assert texts(engine.search("What is Bo's favourite film?", limit=1)) == [talk[7]]


def test_an_assistants_turn_is_found_when_it_is_the_match():
    said = [
        Memory("Any tips for my trip to Rome?", role="user"),
        Memory("Try the trattoria Da Enzo for carbonara, and book ahead.", role="assistant"),
    ]
    assert top(said, "Which trattoria did you suggest for carbonara?").memory.role == "assistant"


TEXT = st.text("ab ?:成都Aé1", min_size=1, max_size=12).filter(str.strip)


@given(st.lists(st.tuples(TEXT, st.sampled_from(["", "Ab", "?"])), min_size=1, max_size=8), TEXT)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_store_gives_finite_signals_and_scores_between_0_and_1(rows, query):
    engine = Engine(encoder=WORDS)
    engine.add([Memory(text, speaker=speaker) for text, speaker in rows])
    hits = engine.search(query, signals=True)
    assert len(hits) == len(rows)
    assert all(0 < hit.score < 1 and np.isfinite([*hit.signals.values()]).all() for hit in hits)


def test_fitting_finds_the_signal_that_tells(monkeypatch, tmp_path):
    monkeypatch.setattr(fitting, "_STEPS", 150)
    signals = np.random.default_rng(0).normal(size=(60, fitting.CANDIDATES, 3)).astype("f2")
    targets = np.eye(fitting.CANDIDATES, dtype="f4")[signals[:, :, 1].argmin(axis=1)]
    names = ("a.x", "a.y", "a.z")
    examples = [fitting.Example("c", s, t, 1, names) for s, t in zip(signals, targets, strict=True)]
    fitting.fit({"toy": examples[:40]}, "toy").save(tmp_path / "w.json")
    weights = Weights.load(tmp_path / "w.json")
    assert weights.data == fitting.fit({"toy": examples[:40]}, "toy").data
    assert (weights.logits(signals[40:]).argmax(axis=1) == targets[40:].argmax(axis=1)).mean() > 0.7


def test_the_shipped_weights_have_not_seen_the_sample():
    assert set(shipped().fitted_on) == {
        *("beam", "friendsqa", "lifebench", "locomo", "memora"),
        *("prefeval", "qmsum", "realtalk", "temporal"),
    }


def test_a_file_that_holds_no_weights_is_named(tmp_path):
    (tmp_path / "w.json").write_text("{}")
    with pytest.raises(InputError, match="lab fit"):
        Weights.load(tmp_path / "w.json")


NEEDLES = {
    "Where do I live?": "I live in Lisbon.",
    "Do I have any pets?": "I have a dog called Rex.",
    "What should I avoid eating?": "I'm allergic to peanuts",
    "wifi password": "The network key for the guest wifi is on the fridge, next to the calendar",
}


@pytest.mark.parametrize("spoken", [{}, {"role": "user", "time": day(1), "session": "s"}])
@pytest.mark.parametrize(
    "filler",
    [
        "ok",
        "A. " * 20,
        "Log entry {}: all systems normal",
        "I watched episode {} of the show today",
    ],
)
def test_a_needle_is_found_among_copies(filler, spoken):
    engine = Engine()
    said = [filler.format(n % 40) for n in range(240)]
    for place, needle in zip((0, 90, 91, 243), NEEDLES.values(), strict=True):
        said.insert(place, needle)
    vectors = CachedEncoder(engine.encoder, None).encode(said)
    engine.add([Memory(text, **spoken) for text in said], vectors)
    assert {query: texts(engine.search(query, limit=1))[0] for query in NEEDLES} == NEEDLES


RELEASED = Path(__file__).with_name("released") / "weights-1.json"


def test_weights_of_the_first_release_rank_as_they_did():
    bakery = next(lab.load("sample").conversations())
    hits = trace(lab.Ingest() >> lab.Rank(weights=RELEASED), bakery).tables["hits"]
    tops = hits.groupby("question_id", sort=False)["memory_id"].agg(lambda ids: " ".join(ids[:3]))
    assert tops.tolist()[:5] == [
        *("s5:5 s5:7 s3:1", "s5:7 s3:1 s5:9", "s3:6 s3:8 s5:2"),
        *("s1:10 s1:12 s1:8", "s1:12 s1:10 s1:11"),
    ]


def test_fitting_from_those_weights_adds_todays_signals(monkeypatch):
    monkeypatch.setattr(fitting, "_WARM_STEPS", 20)
    data = lab.load("sample").subset(["bakery"])
    fitted = lab.fit(data, lab.Ingest() >> lab.Rank(weights=RELEASED), workers=1).weights
    assert set(Weights.load(RELEASED).names) < set(fitted.names) == set(shipped().names)


def test_weights_replace_no_other_file(tmp_path):
    (path := tmp_path / "notes.json").write_text("{}")
    with pytest.raises(InputError, match="another file"):
        shipped().save(path)
    assert path.read_text() == "{}"


def test_no_example_shows_the_sessions_that_a_reader_made_up():
    examples = [
        fitting.Example("c", None, None, 1, (), in_sessions) for in_sessions in (True, False)
    ]
    kept = without_staged({"prefeval": examples, "locomo": examples})
    assert kept == {"prefeval": examples[1:], "locomo": examples}
