"""Prepares thumbnails of the labelled and the retrieved moments of a video run."""

from typing import Any

import pandas as pd

from lab.experiment import Run
from lab.report import selection
from lab.report.table.questions import cites_evidence
from lab.report.video import thumbnails
from lab.video.pictures import spread

QUESTIONS = 16
HITS = 3


def moments(run: Run, dataset: str, metric: str) -> dict[str, Any] | None:
    """Returns the best pipeline's hits for some questions, from its worst score to its best.

    Returns None if the dataset has no videos or no pipeline has a score.
    """
    videos = pd.DataFrame(run.record["datasets"][dataset]["videos"])
    ranked = selection.best_first(run, selection.standings(run, dataset, metric), metric)
    ranked = ranked.dropna(subset=metric)
    if videos.empty or ranked.empty:
        return None
    pipeline = ranked["pipeline"].iloc[0]
    scores = selection.first_seed(run, "per_question", dataset, [pipeline])
    asked = selection.best_first(run, scores, metric)[::-1].merge(run.questions).to_dict("records")
    hits = selection.first_seed(run, "hits", dataset, [pipeline]).query(f"rank <= {HITS}")
    rows = [_row(question, hits, metric) for question in spread(asked, QUESTIONS)]
    for conversation, own in videos.groupby("conversation_id"):
        tiles = [t for row in rows if row["conversation"] == conversation for t in row["tiles"]]
        pictures = thumbnails(own, {tile["source"] for tile in tiles})
        for tile in tiles:
            tile["picture"] = pictures.get(tile["source"], "")
    return {"pipeline": pipeline, "rows": rows, "total": len(asked), "hits": HITS}


def _row(question: dict[Any, Any], hits: pd.DataFrame, metric: str) -> dict[str, Any]:
    conversation, evidence = question["conversation_id"], list(question["evidence"])
    own = (hits["conversation_id"] == conversation) & (
        hits["question_id"] == question["question_id"]
    )
    tiles = [_tile(evidence, "", False)] + [
        _tile(list(sources), text, cites_evidence(sources, evidence))
        for sources, text in hits.loc[own, ["sources", "text"]].itertuples(index=False)
    ]
    return {
        "conversation": conversation,
        "question": question["question"],
        "score": question[metric],
        "tiles": tiles,
    }


def _tile(sources: list[str], text: str, right: bool) -> dict[str, Any]:
    return {"source": next(iter(sources), ""), "text": text, "right": right, "picture": ""}
