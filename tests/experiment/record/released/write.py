"""Wrote format-1.zip: `python write.py FOLDER`, run in a checkout of e32ab77.

It saves some small runs, and beside each the means that this release read back from it.
"""

import os
import shutil
import sys
from pathlib import Path

import lab
from tests.experiment.talks import write_talks
from tests.scripted_server import ScriptedServer

os.chdir(sys.argv[1])
write_talks(Path("talks"))
write_talks(Path("one"), conversations=1)
broken = lab.Ingest() >> lab.BM25() >> lab.step(lambda hits: hits["no such column"])
grid = ["Ingest", {"BM25": {"b": {"grid": [0.25, 0.75]}, "k1": {"grid": [0.9, 1.2]}}}]
windows = lab.Ingest() >> lab.Window(size=2) >> lab.BM25()
fitted = lab.Ingest() >> lab.fit(lab.load("talks").subset(["c0"]))

with ScriptedServer(lambda request: "Pixel") as reader, ScriptedServer("CORRECT") as judge:
    answering = lab.pipeline("bm25") >> lab.Answer(llm=reader.config())
    experiments = {
        "seeds": ({"bm25": "bm25", "windows": windows}, ["talks", "one"], {"seeds": [7, 8]}),
        "folds": (["bm25", "default"], "talks", {"folds": 2}),
        "answers": ({"answering": answering, "bm25": "bm25"}, "talks", {"judge": judge.config()}),
        "sweep": ({"g": grid, "broken": broken, "fitted": fitted}, "talks", {"tune": "recall@10"}),
    }
    for name, (pipelines, data, settings) in experiments.items():
        lab.compare(pipelines, data, out=name, **settings)
        scores = lab.Report.open(name).run.scores[["dataset", "pipeline", "metric", "n", "mean"]]
        scores.to_csv(f"{name}.csv", index=False)

for name in experiments:  # One page is enough, and paths are made relative.
    page = Path(name, "report.html")
    if name != "answers":
        page.unlink()
    for file in (Path(name, "run.json"), page):
        if file.exists():
            file.write_text(file.read_text().replace(f"{Path.cwd()}/", ""))
shutil.make_archive("../format-1", "zip")
