"""Small data whose scores can be checked by hand, and text that must stay text."""

import pandas as pd

import lab

MARKUP = '</script><img src=x onerror="window.ran=1"><b id="injected">'
MATHS = r"$\frac{a$ costs $5 and $6"
FORMULA = '=HYPERLINK("x","y")'
CHINESE = "成都熊猫"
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


FORWARD = lab.Ingest() >> fixed_order
BACKWARD = lab.Ingest() >> fixed_order(reverse=True)
