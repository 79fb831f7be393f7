"""Scores the pairs of updates and look-alikes: `python -m experiments.pairs [develop | extra]`.

`python -m experiments.pairs fit` fits the weights on the develop and the extra pairs, replaces the
shipped ones, and prints how they do under cross-validation.
"""

import sys

import lab
from lab.experiment import pair_fitting
from lab.experiment.pairs import Part, load_pairs
from lab.ranking.current.relevance import LIKELY


def score(part: Part = "report") -> None:
    pipelines = {
        "cosine": lab.pipeline("cosine"),
        "fast": lab.pipeline("fast"),
        "default": lab.pipeline("default"),
        "compacted": lab.Ingest() >> lab.Compact() >> lab.Rank(),
        "retire when unsure": lab.Ingest() >> lab.Supersede(unsure=True) >> lab.Rank(),
    }
    metrics = ["current_fact", "wrong_retirement"]
    report = lab.compare(pipelines, load_pairs(part), metrics)
    for metric in metrics:
        print(metric, report.by_category(metric).to_text(), sep="\n", end="\n\n")


def fit() -> None:
    examples = pair_fitting.examples()
    pair_fitting.fit(examples).save()
    unseen = pair_fitting.cross_validate(examples)
    print("The share in which the newer statement is put first, by the least chance asked of it:")
    for least in sorted({0.3, LIKELY, 0.6, 0.8}):
        lifted = (unseen["chance"] > least).groupby(unseen["kind"]).mean()
        print(least, lifted.round(3).to_dict())


if __name__ == "__main__":
    if sys.argv[1:] == ["fit"]:
        fit()
    else:
        score(*sys.argv[1:2])
