"""Fits and replaces the shipped model of whether a store has anything on a question.

`python -m experiments.abstention [ENCODER]` needs the suite's datasets. Each store is asked its own
questions and as many from unrelated sets. It prints cross-validated rates.
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

import lab
from lab.data import Dataset
from lab.experiment.execution.cache import cache_folder
from lab.experiment.pairs import read_pairs
from lab.facts import logistic
from lab.models.encoder import DEFAULT_ENCODER
from lab.ranking import abstention
from lab.ranking.learned import LearnedRanker
from lab.ranking.question import read_question
from lab.steps.core.context import Context

SETS = ("locomo", "beam", "realtalk", "qmsum", "friendsqa", "prefeval", "memora", "lifebench")
_RELATED = [{"prefeval", "memora"}, {"everyday", "memora"}, {"everyday", "prefeval"}]
"""Sets in which a question of one may well have an answer in the other."""
_SMALL_SIZES = (1, 2, 4, 6, 12, 25, 60, 150)
_SMALL_STORES = 160
_MOST_PER_SET = 600
_FOLDS = 3


def _asked(
    turns: pd.DataFrame, own: pd.DataFrame, others: pd.DataFrame, context: Context, encoder: str
) -> Iterator[dict]:
    """Yields a row for each of a store's own questions, and for each of the `others`."""
    memories = lab.Ingest().run({"turns": turns}, context)
    questions = pd.concat([own, others], ignore_index=True).filter(["question"])
    turn_ids = np.array([sources[0] for sources in memories["sources"]])
    evidence = [*own["evidence"], *[None] * len(others)]
    for search, wanted in zip(
        context.searches(memories, questions, encoder), evidence, strict=True
    ):
        if read_question(search).period.is_all:
            continue
        found = turn_ids[LearnedRanker()(search, 10).positions] if wanted else []
        yield {
            "related": bool(wanted),
            "recall": np.isin(found, wanted).sum() / len(wanted) if wanted else 0,
            "signals": abstention.signals(search) if abstention.can_tell(search) else None,
        }


def _everyday() -> Dataset:
    """Gives short personal facts, each with a question that it answers."""
    pairs = read_pairs("extra").reset_index()
    keys = {"conversation_id": "facts"}
    turns = pd.DataFrame(keys | {"turn_id": pairs["index"].astype(str), "text": pairs["old"]})
    asked = {"question": pairs["question"], "evidence": turns["turn_id"]}
    return lab.load(turns=turns, questions=pd.DataFrame(keys | asked), name="everyday")


def _rows(
    data: Dataset, unrelated: pd.DataFrame, encoder: str, rng: np.random.Generator
) -> Iterator[dict]:
    """Asks each whole conversation, and small stores of plain notes that are drawn from it."""
    share = min(_MOST_PER_SET / len(data.questions), 1)
    for number, conversation in enumerate(data.conversations()):
        context, turns = Context(cache=cache_folder()), conversation.turns

        def others(count: int) -> pd.DataFrame:
            return unrelated.sample(count, weights="share", random_state=rng, replace=True)

        if data.name != "everyday":
            own = conversation.questions.sample(frac=share, random_state=rng)
            for row in _asked(turns, own, others(len(own)), context, encoder):
                yield row | {"store": "whole", "fold": number % _FOLDS}
        stores = _SMALL_STORES * (4 if data.name == "everyday" else 1)
        for _ in range(stores // len(data.conversation_ids)):
            own = conversation.questions.sample(1, random_state=rng)
            size = int(rng.choice(_SMALL_SIZES))
            wanted = turns[turns["turn_id"].isin(own["evidence"].item())]
            wanted = wanted.loc[wanted["text"].str.len().nlargest(min(size, 3)).index]
            rest = turns.drop(wanted.index)
            rest = rest.sample(min(size - len(wanted), len(rest)), random_state=rng)
            notes = pd.concat([wanted, rest]).sort_index().drop(columns=["session_id", "time"])
            for row in _asked(notes, own, others(1), context, encoder):
                fold = own.index.item() if data.name == "everyday" else number
                yield row | {"store": "small", "fold": fold % _FOLDS}


def examples(encoder: str) -> pd.DataFrame:
    """Gives a row for each question that is asked of a store."""
    sets = [*map(lab.load, SETS), _everyday()]
    asked = pd.concat(d.questions.assign(of=d.name, share=1 / len(d.questions)) for d in sets)
    rng, rows = np.random.default_rng(0), []
    for data in sets:
        related = {name for pair in _RELATED if data.name in pair for name in pair}
        unrelated = asked[~asked["of"].isin([data.name, "everyday", *related])]
        rows += [row | {"set": data.name} for row in _rows(data, unrelated, encoder, rng)]
    return pd.DataFrame(rows)


def _fitted(rows: pd.DataFrame) -> logistic.Weights:
    """Fits on the unrelated questions, and on those for which the ranker finds some evidence."""
    rows = rows[rows["signals"].notna() & (~rows["related"] | (rows["recall"] > 0))]
    return logistic.fit(rows["signals"].tolist(), rows["related"].tolist())


def cross_validated(rows: pd.DataFrame, by: str) -> pd.Series:
    """Gives each row's chance, by weights that were fitted without the rows of its `by`."""
    weights = {key: _fitted(rows[rows[by] != key]) for key in rows[by].unique()}
    pairs = zip(rows[by], rows["signals"], strict=True)
    return pd.Series([logistic.chance(weights[key], s) if s else 1.0 for key, s in pairs])


def rates(rows: pd.DataFrame, chances: pd.Series, least: float) -> pd.DataFrame:
    """Gives the share of unrelated questions that get no hit, and the recall@10 that this costs."""
    rows = rows.assign(silent=chances < least, lost=rows["recall"] * (chances < least))
    by = ["store", "set"]
    silent = rows[~rows["related"]].groupby(by)["silent"].mean()
    return pd.concat([silent, rows[rows["related"]].groupby(by)["lost"].mean()], axis=1)


if __name__ == "__main__":
    encoder = sys.argv[1] if sys.argv[1:] else DEFAULT_ENCODER
    destination = abstention.WEIGHTS[encoder]
    found = examples(encoder)
    chances = cross_validated(found, "fold")
    held_out = {"by conversation": chances, "by set": cross_validated(found, "set")}
    table = pd.concat(
        {by: rates(found, c, abstention.LEAST_CHANCE) for by, c in held_out.items()}, axis=1
    )
    print(table.round(3), table.groupby("store").mean().round(3), sep="\n\n")
    bins = pd.cut(chances, [0, 0.05, 0.2, 0.5, 0.8, 0.95, 1])
    print(found.assign(chance=chances).groupby(bins)[["chance", "related"]].mean().round(2))
    logistic.save(_fitted(found), destination)
