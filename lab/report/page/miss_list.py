"""Prepares the missed evidence for the HTML report."""

from typing import Any

import pandas as pd

from lab.experiment import Run
from lab.experiment.evaluation.misses import MISS_REASONS
from lab.experiment.record.run import QUESTION_KEY
from lab.report.formatting import cell, direction, visible
from lab.report.prose.glossary import STAGES
from lab.report.selection import first_seed, with_local_times
from lab.report.table.frame import Table

MISSES = 20_000
_LISTED = ["dataset", "pipeline", "category", "stage", "step", "conversation_id", "question_id"]
_LISTED += ["question", "answer", "turn_id", "speaker", "role", "time", "text", "rank"]
_LISTED += ["first", "first_source", "first_speaker", "first_role", "first_time"]


def miss_list(run: Run, leaders: dict[str, list[str]], k: int) -> dict[str, Any]:
    """Returns the misses of each dataset's leading pipelines, for the page's script to list.

    To keep the file small, a column is stored as its distinct `values` and each row's index
    among them, `places`. `rtl` lists the indexes of the values that read from right to left.
    """
    missed = pd.concat([_misses(run, dataset, names, k) for dataset, names in leaders.items()])
    sizes = missed.groupby(["dataset", "pipeline"])["stage"].transform("size").to_numpy()
    # Pipelines with few misses come first, so that a list that is cut still has all of theirs.
    rows = missed.iloc[sizes.argsort(kind="stable")[:MISSES]]
    rows = rows.astype({"rank": "Int64"})
    columns = {}
    for name in _LISTED:
        places, values = rows[name].factorize()
        texts = [visible(cell(value)) for value in values.tolist()]
        rtl = [place for place, text in enumerate(texts) if direction(text) == "rtl"]
        columns[name] = {"values": texts, "places": places.tolist(), "rtl": rtl}
    return {"columns": columns, "listed": len(rows), "total": len(missed)}


def loss_counts(run: Run, dataset: str, pipelines: list[str], k: int) -> Table:
    """Counts the evidence that each pipeline found, and that it lost at each stage."""
    evidence = first_seed(run, "evidence", dataset, pipelines)
    found = f"in the top {k}"
    stages = evidence["stage"].mask(evidence["rank"] <= k, found)
    counts = evidence.groupby(["pipeline", stages], sort=False).size().unstack(fill_value=0)
    order = [found, *MISS_REASONS[::-1]]
    key = {found: f"The evidence is retrieved within rank {k}.", **STAGES}
    return Table.of(counts.filter(order).reset_index(), key=key)


def _misses(run: Run, dataset: str, pipelines: list[str], k: int) -> pd.DataFrame:
    evidence = first_seed(run, "evidence", dataset, pipelines)
    hits = with_local_times(first_seed(run, "hits", dataset, pipelines, rank=1))
    first = hits[["pipeline", *QUESTION_KEY]].assign(
        first=hits["text"],
        first_source=[next(iter(ids), "") for ids in hits["sources"]],
        **{f"first_{name}": hits[name].astype(object) for name in ("speaker", "role")},
        first_time=[cell(time) for time in hits["time"].tolist()],
    )
    missed = with_local_times(
        evidence[~(evidence["rank"] <= k)]
        .merge(run.questions[[*QUESTION_KEY, "question", "answer", "category"]], how="left")
        .merge(run.turns, how="left")
    )
    return missed.assign(time=list(map(cell, missed["time"].tolist()))).merge(first, how="left")
