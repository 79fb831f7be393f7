"""Pairs the questions of two runs. An id may only be a row number, so it is not always enough."""

from typing import Any

import pandas as pd

from lab.experiment.record.run import QUESTION_KEY, Run

_OF_SECOND = [f"{name}_b" for name in QUESTION_KEY]
Key = tuple[str, str, str]


def matched_questions(first: Run, second: Run) -> tuple[pd.DataFrame, list[str]]:
    """Gives the keys of each question that both runs have, and notes on any change of the data.

    The second run's key has the suffix `_b`. Two questions are the same if their conversation,
    text, answer and evidence are. Datasets are paired by name, unless each run has only one.
    """
    ours, theirs = first.record["datasets"], second.record["datasets"]
    lone = len(ours) == len(theirs) == 1
    names = [(*ours, *theirs)] if lone else [(name, name) for name in ours if name in theirs]
    rows: list[tuple[str, ...]] = []
    notes = []
    for name, other in names:
        a, b = _by_content(first, name), _by_content(second, other)
        both = [content for content in a if content in b]
        rows += [(*a[content], *b[content]) for content in both]
        if ours[name]["checksum"] != theirs[other]["checksum"] or not len(a) == len(b) == len(both):
            notes.append(
                f"The data of {name} changed between the runs. The {len(both):,} questions with "
                f"the same text, answer and evidence in both are compared. That leaves out "
                f"{len(a) - len(both):,} of the first run's and {len(b) - len(both):,} of the "
                "second's."
            )
    if apart := sorted({*ours, *theirs} - {name for pair in names for name in pair}):
        notes.append(f"Only one of the runs has {', '.join(apart)}, which is left out.")
    return pd.DataFrame(rows, columns=[*QUESTION_KEY, *_OF_SECOND], dtype=str), notes


def turn_texts(run: Run, rows: pd.DataFrame) -> pd.Series:
    """Gives the text of each row's `turn_id`. A video's span stands for itself."""
    key = ["dataset", "conversation_id", "turn_id"]
    texts = rows[key].merge(run.turns[[*key, "text"]], how="left")["text"].set_axis(rows.index)
    return texts.fillna(rows["turn_id"]).astype(str)


def _by_content(run: Run, dataset: str) -> dict[tuple[Any, ...], Key]:
    """Gives each question's key under its content. Equal questions are numbered in order."""
    turns = run.turns[run.turns["dataset"] == dataset]
    places = zip(turns["conversation_id"], turns["turn_id"], strict=True)
    texts = dict(zip(places, turns["text"], strict=True))
    asked = run.questions[run.questions["dataset"] == dataset]
    keys: dict[tuple[Any, ...], list[Key]] = {}
    for row in asked.to_dict("records"):
        talk = row["conversation_id"]
        evidence = sorted(texts.get((talk, turn), turn) for turn in row["evidence"])
        content = (talk, row["question"], str(row["answer"]), *evidence)
        keys.setdefault(content, []).append((dataset, talk, row["question_id"]))
    return {(n, *content): key for content, same in keys.items() for n, key in enumerate(same)}
