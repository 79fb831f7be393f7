"""All of LoCoMo, in and asked

Each row is one new process with empty stores. A speed-up is against the fastest peer with that
encoder and those conversations. Our shipped weights were fitted on these conversations; for recall
on unseen ones, see the cross-validated figures of `make locomo`.
"""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from matplotlib.ticker import LogLocator

import lab
from experiments.bench._systems import OURS
from experiments.bench._worker import INJECTED, INSTALLED, OFFLINE, call, prepare_peers
from experiments.bench.timing import run_measured
from experiments.peers import PYTHON, ROOT
from experiments.peers.adapters import passage
from lab.data import Conversation, Dataset
from lab.data.cards import download_folder
from lab.experiment.metrics import retrieval
from lab.report.plots.style import figure, series_style, styled

_FASTER = ("TeleMem", "Extremis")
PEERS = ("mem0 (Qdrant, BM25)", *_FASTER)
_INJECTED_CONVERSATIONS = 2
_WITH_TORCH = ROOT / ".venvs" / "extras" / PYTHON.parent.name / PYTHON.name
_PIPELINES = {"fast": sys.executable, "default": sys.executable, "best": _WITH_TORCH}
_METRICS = ("recall@5", "recall@10", "nDCG@10")
_EVAL = "lab eval --pipeline "
_EMBED_ONE_BY_ONE = """
import json, sys
from experiments.peers.adapters import Embedder
for text in json.load(open(sys.argv[1], encoding="utf-8")):
    Embedder().embed(text)
"""

Row = dict[str, Any]


def run(quick: bool) -> pd.DataFrame:
    prepare_peers()
    with TemporaryDirectory() as name:
        folder, source = Path(name), "sample" if quick else "locomo"
        data = lab.load(source)
        few = data.subset(data.conversation_ids[: 1 if quick else _INJECTED_CONVERSATIONS])
        rows = [
            *(through_api(system, INSTALLED, data, folder) for system in (*PEERS, *OURS)),
            *_whole_runs(source, data, folder),
            *(through_api(system, INJECTED, few, folder) for system in (*_FASTER, *OURS)),
        ]
    table = pd.DataFrame(rows)
    peers = table["seconds"].where(table["system"].isin(PEERS))
    fastest = peers.groupby(table["encoder"]).transform("min")
    table.insert(
        4, "speed-up", (fastest / table["seconds"]).where(table["system"].str.startswith("lab"))
    )
    return table.round(3).round(
        {"seconds": 1, "speed-up": 1, "peak MB": 0, "against embedding alone": 1}
    )


def through_api(system: str, encoder: str, data: Dataset, folder: Path) -> Row:
    conversations = list(data.conversations())
    job = [
        {"turns": _turns(c), "questions": c.questions["question"].tolist()} for c in conversations
    ]
    result = call("converse", system, encoder, folder / system, conversations=job)
    evidence = [pieces for c in conversations for pieces in c.questions["evidence"]]
    return _row(system, encoder, data, result["seconds"]) | _scores(result["rankings"], evidence)


def _row(system: str, encoder: str, data: Dataset, seconds: float) -> Row:
    count = len(data.conversation_ids)
    return {"system": system, "encoder": encoder, "conversations": count, "seconds": seconds}


def _turns(conversation: Conversation) -> list[Row]:
    turns = conversation.turns.rename(columns={"turn_id": "id", "session_id": "session"})
    return json.loads(turns.to_json(orient="records", date_format="iso"))


def _scores(rankings: Sequence[list[str]], evidence: Sequence[list[str]]) -> Row:
    relevance = retrieval.mark_relevant(
        [list(dict.fromkeys(ranking)) for ranking in rankings], evidence
    )
    scored = relevance.wanted > 0
    return {
        "recall@5": retrieval.recall(relevance, 5)[scored].mean(),
        "recall@10": retrieval.recall(relevance, 10)[scored].mean(),
        "nDCG@10": retrieval.ndcg(relevance, 10)[scored].mean(),
    }


def _whole_runs(source: str, data: Dataset, folder: Path) -> Iterator[Row]:
    """`lab eval` with its report, against nothing but the peers' embedding of the same texts."""
    texts = [passage(turn) for turn in data.turns.to_dict("records")]
    (folder / "texts.json").write_text(json.dumps(texts + data.questions["question"].tolist()))
    embedding = run_measured([PYTHON, "-c", _EMBED_ONE_BY_ONE, folder / "texts.json"], OFFLINE)
    files = os.environ.get("LAB_DATA") or str(download_folder())
    for pipeline, python in _PIPELINES.items():
        out = folder / pipeline
        command = [python, "-m", "lab", "eval", source, "--pipeline", pipeline, "--out", out]
        metrics = [part for metric in _METRICS for part in ("--metric", metric.lower())]
        empty_cache = {"LAB_HOME": str(folder / f"{pipeline}-home"), "LAB_DATA": files}
        ours = run_measured([*command, *metrics], empty_cache)
        summary = pd.read_csv(out / "summary.csv").iloc[0]
        yield (
            _row(f"{_EVAL}{pipeline}", INSTALLED, data, ours.seconds)
            | {metric: summary[metric.lower()] for metric in _METRICS}
            | {"peak MB": ours.peak_mb, "against embedding alone": embedding.seconds / ours.seconds}
        )
    yield _row("sentence-transformers alone", INSTALLED, data, embedding.seconds) | {
        "peak MB": embedding.peak_mb
    }


@styled
def plot(table: pd.DataFrame) -> Any:
    """Draws recall against time, for each pipeline by `lab eval` and for each peer."""
    rows = table[table["encoder"] == INSTALLED].set_index("system")
    ours = rows.loc[[_EVAL + name for name in _PIPELINES]].set_axis(list(_PIPELINES))
    fig = figure(6.4, 3.4)
    axes = fig.subplots()
    axes.plot(ours["seconds"], ours["recall@10"], label="lab", **series_style(0))
    peers = rows.loc[list(PEERS)]
    for series, (name, peer) in enumerate(peers.iterrows(), 1):
        axes.scatter(peer["seconds"], peer["recall@10"], label=name, **series_style(series))
    for name, row in ours.iterrows():
        point = row["seconds"], row["recall@10"]
        axes.annotate(str(name), point, (0, 7), textcoords="offset points", ha="center")
    axes.set(xscale="log", ylim=(0, 1), ylabel="Recall@10 (lab's is in-sample)")
    axes.set_xlabel("Seconds to store all of LoCoMo and ask every question")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.grid(True)
    axes.legend(loc="lower left")
    return fig
