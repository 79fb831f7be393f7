"""Scores the reported pairs of updates and look-alikes: `python -m experiments.pairs [develop]`."""

import sys

import lab
from lab.experiment.pairs import load_pairs

if __name__ == "__main__":
    pipelines = {
        "cosine": lab.pipeline("cosine"),
        "default": lab.pipeline("default"),
        "compacted": lab.Ingest() >> lab.Compact() >> lab.Rank(),
        "retire when unsure": lab.Ingest() >> lab.Supersede(unsure=True) >> lab.Rank(),
    }
    metrics = ["current_fact", "wrong_retirement"]
    report = lab.compare(pipelines, load_pairs(*sys.argv[1:2]), metrics)
    for metric in metrics:
        print(metric, report.by_category(metric).to_text(), sep="\n", end="\n\n")
