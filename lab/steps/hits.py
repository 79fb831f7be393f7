"""The `hits` table, from rankings and back."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lab.errors import InputError
from lab.ranking.search import Ranked
from lab.steps.base import Tables

NOTHING = Ranked(np.zeros(0, np.int64), np.zeros(0))
SIGNAL = "signal_"


def to_hits(rankings: Sequence[Ranked], tables: Tables, signals: bool = False) -> pd.DataFrame:
    """From one ranking for each question, whose positions are row numbers of the memories."""
    every = [NOTHING, *rankings]
    sizes = [len(ranked.positions) for ranked in rankings]
    positions = np.concatenate([ranked.positions for ranked in every])
    hits = pd.DataFrame(
        {
            "question_id": tables["questions"]["question_id"].array.repeat(sizes),
            "memory_id": tables["memories"]["memory_id"].array.take(positions),
            "score": np.concatenate([ranked.scores for ranked in every]),
        }
    )
    if signals and (shown := [ranked for ranked in rankings if ranked.signals is not None]):
        names = [SIGNAL + name for name in shown[0].signal_names]
        hits = hits.join(pd.DataFrame(np.concatenate([r.signals for r in shown]), columns=names))
    return hits


def from_hits(hits: pd.DataFrame, tables: Tables) -> list[Ranked]:
    positions = pd.Index(tables["memories"]["memory_id"]).get_indexer(pd.Index(hits["memory_id"]))
    if (positions < 0).any():
        stray = hits["memory_id"].iloc[int(positions.argmin())]
        raise InputError(f"The hits name the memory {stray!r}, which is not among the memories.")
    columns = [name for name in hits.columns if name.startswith(SIGNAL)]
    whole = Ranked(
        positions,
        hits["score"].to_numpy(float),
        hits[columns].to_numpy(np.float32) if columns else None,
        tuple(name.removeprefix(SIGNAL) for name in columns),
    )
    rows = hits.groupby("question_id", sort=False).indices
    return [
        whole.take(np.asarray(rows.get(key, NOTHING.positions)))
        for key in tables["questions"]["question_id"]
    ]
