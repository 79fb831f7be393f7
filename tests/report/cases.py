"""Small data whose scores can be checked by hand, and text that must stay text."""

import numpy as np
import pandas as pd

import lab

MARKUP = '</script><img src=x onerror="window.ran=1"><b id="injected">'
MATHS = r"$\frac{a$ costs $5 and $6"
FORMULA = '=HYPERLINK("x","y")'
CHINESE = "成都熊猫"
ARABIC = "iPhone اشتريت هاتفا جديدا من Apple أمس"
LONG_TURN = (
    "Notes of the day.\n" + "Nothing much happened here. " * 60 + "\nThe safe's code is:\n4471"
)
AWKWARD = [MARKUP, MATHS, FORMULA, CHINESE]


@lab.step
def fixed_order(memories, questions, reverse: bool = False):
    """Ranks every memory for every question, in the order of speaking or its reverse."""
    pairs = questions[["question_id"]].merge(memories[["memory_id"]].reset_index(), how="cross")
    return pairs.assign(score=pairs.pop("index") * (1.0 if reverse else -1.0))


@lab.step
def broken(memories, questions):
    raise RuntimeError(f"no luck {MARKUP}")


@lab.step
def drop_first(memories):
    return memories.iloc[1:]


def counting(conversations=8):
    """Twelve turns a conversation. The evidence is the first turn, the second, or the last."""
    names = [f"c{number}" for number in range(conversations)]
    turns = [(name, f"t{n}", f"turn number {n}") for name in names for n in range(1, 13)]
    asked = [("first", "t1", "early"), ("second", "t2", "early"), ("last", "t12", "late")]
    questions = [(name, key, f"{key} of {name}?", *rest) for name in names for key, *rest in asked]
    return lab.load(
        turns=pd.DataFrame(turns, columns=["conversation_id", "turn_id", "text"]),
        questions=pd.DataFrame(
            [*questions, ("c0", "none", "unlabelled?", "", "late")],
            columns=["conversation_id", "question_id", "question", "evidence", "category"],
        ),
        name="counting",
    )


def awkward():
    """Each awkward text as a turn, a speaker, a question, an answer and a category."""
    ids = [f"t{n}" for n in range(len(AWKWARD))]
    return lab.load(
        turns=pd.DataFrame({"turn_id": ids, "text": AWKWARD, "speaker": AWKWARD}),
        questions=pd.DataFrame(
            {"question": AWKWARD, "evidence": ids, "answer": AWKWARD, "category": AWKWARD}
        ),
        name=FORMULA,
    )


def chat_log():
    """A log with roles and dates but no speakers, one long turn, and one in Arabic."""
    texts = ["Hello there.", LONG_TURN, ARABIC, *(f"Filler {n}." for n in range(9))]
    turns = pd.DataFrame(
        {
            "turn_id": [f"t{n}" for n in range(1, 13)],
            "role": ["user", "assistant"] * 6,
            "text": texts,
            "time": [f"2024-03-{day:02}T21:30-05:00" for day in range(1, 13)],
        }
    )
    asked = ["What is the safe's code?", ARABIC, *(f"Which filler is {n}?" for n in range(9))]
    questions = {
        "question_id": [f"q{n}" for n in range(1, 12)],
        "question": asked,
        "evidence": turns["turn_id"][1:].tolist(),
    }
    return lab.load(turns=turns, questions=pd.DataFrame(questions), name="log")


@lab.step
def shuffled(memories, questions, context):
    """Ranks the memories in an order that the seed decides."""
    pairs = questions[["question_id"]].merge(memories[["memory_id"]], how="cross")
    return pairs.assign(score=np.random.default_rng(context.seed).random(len(pairs)))


@lab.step
def skip(memories, first: int = 0, step: int = 1, twice: bool = False):
    """Drops memories from the start. Of the grid in the tests, one variant fails."""
    if (first, step, twice) == (2, 2, True):
        raise RuntimeError("unlucky variant")
    return memories.iloc[first::step]


def word_order(element):
    """The words of an element in Chromium, from left to right as they are drawn."""
    return element.evaluate("""element => {
        const words = [...element.textContent.matchAll(/\\S+/g)].map((word) => {
            const range = new Range();
            range.setStart(element.firstChild, word.index);
            range.setEnd(element.firstChild, word.index + word[0].length);
            return [range.getBoundingClientRect(), word[0]];
        });
        return words.sort(([a], [b]) => b.top - a.top || a.left - b.left).map(([, word]) => word);
    }""")


FORWARD = lab.Ingest() >> fixed_order
BACKWARD = lab.Ingest() >> fixed_order(reverse=True)
