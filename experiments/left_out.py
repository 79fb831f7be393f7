"""Scores `default` on each set with weights that were fitted on the other sets alone.

`python -m experiments.left_out` needs the suite's datasets. It shows what to expect on a new kind
of data.
"""

import pandas as pd

import lab
from lab.experiment.training.fitting import fit_each

SETS = [
    "realtalk",
    "qmsum",
    "friendsqa",
    "temporal",
    "prefeval",
    "memora",
    "lifebench",
    "locomo",
    "beam",
]
_TWINS = {"locomo", "temporal"}
"""These have the same turns, so they are left out together."""

if __name__ == "__main__":
    data = [lab.load(name) for name in SETS]
    left_out = [_TWINS if name in _TWINS else {name} for name in SETS]
    steps = fit_each(data, [set(SETS) - names for names in left_out])
    tables = []
    for dataset, step in zip(data, steps, strict=True):
        pipelines = {"left out": lab.Ingest() >> step}
        table = lab.compare(pipelines, dataset, ["ndcg@10", "recall@10"]).table()
        tables.append(table[["ndcg@10", "recall@10"]])
    print(pd.concat(tables, keys=SETS).round(3))
