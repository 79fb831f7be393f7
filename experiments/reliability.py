"""Prints how often a hit is evidence, for each band of scores: a reliability table.

`python -m experiments.reliability [FOLDER]` reads the run that `make suite` wrote.
"""

import sys

import pandas as pd

import lab

BANDS = (0, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 1)
_QUESTION = ["dataset", "conversation_id", "question_id"]
_LEFT_OUT = "temporal"
"""Rules answer most of its questions, and their hits all score 0.9 or more."""


def labelled_hits(report: lab.Report) -> pd.DataFrame:
    """Gives the top ten hits of each question that has evidence, and says which are evidence."""
    questions = report.run.questions
    questions = questions[
        (questions["evidence"].map(len) > 0) & (questions["dataset"] != _LEFT_OUT)
    ]
    hits = report.run.hits.merge(questions[[*_QUESTION, "evidence"]], on=_QUESTION)
    pairs = zip(hits["sources"], hits["evidence"], strict=True)
    return hits.assign(is_evidence=[not set(cited).isdisjoint(wanted) for cited, wanted in pairs])


if __name__ == "__main__":
    found = labelled_hits(lab.Report.open(sys.argv[1] if sys.argv[1:] else "runs/suite"))
    for pipeline in ("default", "fast"):
        own = found[found["pipeline"] == pipeline]
        columns = ["score", "is_evidence"]
        bands = own.groupby(pd.cut(own["score"], BANDS), observed=True)
        by_band = bands[columns].mean().assign(hits=bands.size())
        by_set = own.groupby("dataset", observed=True)[columns].mean()
        print(pipeline, by_band.round(2), by_set.round(2), sep="\n\n", end="\n\n")
