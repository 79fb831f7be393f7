"""A tiny dataset whose scores can be worked out by hand, and a quiet way to run on it."""

import pandas as pd

import lab
from lab.experiment import make_spec, run_experiment
from tests.scripted_server import hashed_words

FACTS = {
    "t1": "My cat is called Pixel.",
    "t2": "I repair violins for a living.",
    "t3": "We sailed to Madeira in June.",
    "t4": "The greenhouse grows tomatoes.",
}
QUESTIONS = [
    ("q1", "What is the cat called?", ["t1"], "Pixel", "pets"),
    ("q2", "Who repairs violins?", ["t2"], "Ann", "work"),
    ("q3", "What grows in the greenhouse?", ["t4"], "tomatoes", "home"),
    ("q4", "Which tomatoes went abroad?", ["t3"], "Madeira", "home"),
]


def frames(conversations=3):
    names = [f"c{number}" for number in range(conversations)]
    turns = [
        (name, f"s{place // 2}", turn, "Ann", text)
        for name in names
        for place, (turn, text) in enumerate(FACTS.items())
    ]
    questions = [(name, *question) for name in names for question in QUESTIONS]
    return (
        pd.DataFrame(
            turns, columns=["conversation_id", "session_id", "turn_id", "speaker", "text"]
        ),
        pd.DataFrame(
            questions,
            columns=[
                "conversation_id",
                "question_id",
                "question",
                "evidence",
                "answer",
                "category",
            ],
        ),
    )


def talks(conversations=3):
    turns, questions = frames(conversations)
    is_second = turns["turn_id"] == "t2"  # A mark that no ranker reads keeps the talks distinct.
    turns.loc[is_second, "text"] += ["." * number for number in range(conversations)]
    return lab.load(turns=turns, questions=questions, name="talks")


def write_talks(folder, conversations=3):
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in zip(("turns", "questions"), frames(conversations), strict=True):
        frame.to_json(folder / f"{name}.jsonl", orient="records", lines=True)
    return folder


def run(pipelines, data=None, metrics=("recall@1",), out=None, how=None, **settings):
    spec = make_spec(pipelines, data or talks(), metrics, **settings)
    return run_experiment(spec, out, **{"progress": False, **(how or {})})


def bag_of_words(texts):
    """An encoder that needs no model."""
    return [hashed_words(text) for text in texts]


def score(result, pipeline, metric="recall@1"):
    return result.summary.set_index("pipeline").loc[pipeline, metric]


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def rankings(result):
    return [(row.pipeline, row.question_id, *row.turn_ids) for row in result.rankings.itertuples()]


def counter(path, cached=False):
    """A step that passes the memories on and notes each call in a file, and the count of calls."""
    log = str(path)

    @lab.step(cached=cached)
    def counted(memories, tag=0):
        with open(log, "a") as file:  # noqa: PTH123
            file.write("x")
        return memories

    return counted, lambda: len(path.read_text()) if path.exists() else 0
