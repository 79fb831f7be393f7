"""Single calls, against mem0, TeleMem and Extremis

Median milliseconds, by the number of memories. A speed-up is the fastest peer's time over ours.
At 1,000, the systems take turns three times, since a shared machine's speed drifts.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator

import lab
from experiments.bench import corpus
from experiments.bench._systems import OURS
from experiments.bench._worker import INJECTED, INSTALLED, call, prepare_peers
from lab.report.plots.style import MUTED, figure, series_style, styled
from tests.scripted_server import Request, ScriptedServer

PEERS = ("mem0", "TeleMem", "Extremis")
TARGETS = {"New process": 5, "Search": 3, "Durable add": 3, "add_batch,": 2}
LLM_SECONDS = 0.2
_CALLS = 40
_SIZES = (1_000, 1_000, 1_000, 100_000)

Figure = tuple[str, str, str, float]
"""The work, the encoder, the system and the measurement."""


def run(quick: bool) -> pd.DataFrame:
    prepare_peers()
    with TemporaryDirectory() as name:
        figures: list[Figure] = []
        for turn, size in enumerate([200] if quick else _SIZES):
            figures += _single_calls(Path(name, str(turn)), size, 3 if quick else _CALLS)
        figures += _batches(Path(name), 4 if quick else 64)
    long = pd.DataFrame(figures, columns=["work", "encoder", "system", "value"])
    table = long.pivot_table("value", ["encoder", "work"], "system", "median", sort=False)
    table = table.reindex(columns=[*PEERS, *OURS]).loc[[INSTALLED, INJECTED]].reset_index()
    table["target"] = [
        next((ratio for start, ratio in TARGETS.items() if work.startswith(start)), None)
        for work in table["work"]
    ]
    fastest = table[list(PEERS)].min(axis=1).where(table["target"].notna())
    for api in OURS:
        table[f"{api} speed-up"] = fastest / table[api]
    return table.rename_axis(columns=None).round(2)


def _runs(system: str) -> dict[str, list[str]]:
    """The encoder of each run, and the rows that it fills. Ours is the same in both."""
    if system in OURS:
        return {INSTALLED: [INSTALLED, INJECTED]}
    return {INSTALLED: [INSTALLED], INJECTED: [INJECTED]}


def _single_calls(folder: Path, size: int, calls: int) -> Iterator[Figure]:
    texts, vectors = corpus.remixed(size)
    folder.mkdir()
    (folder / "texts.json").write_text(json.dumps(texts), encoding="utf-8")
    np.save(folder / "vectors.npy", vectors)
    new_texts = lab.load("locomo").turns["text"].tail(2 * calls).tolist()
    job = {"texts": new_texts, "queries": corpus.questions(3 * calls + 1)}
    for system in (*PEERS, *OURS):
        call("preload", system, INJECTED, folder / system, corpus=str(folder))
        for encoder, rows in _runs(system).items():
            times = call("operate", system, encoder, folder / system, **job)
            for work, ms in times.items():
                yield from ((f"{work}, {size:,}", row, system, ms) for row in rows)


def _batches(folder: Path, count: int) -> Iterator[Figure]:
    """Exchanges between two characters. The model's summary of each is its second message."""
    turns = lab.load("locomo").turns
    turns = turns[turns["text"].str.fullmatch(r"[\w ,.!?']{80,300}")].head(2 * count + 2)
    said = [
        f"{speaker}: {text}" for speaker, text in zip(turns["speaker"], turns["text"], strict=True)
    ]
    dialogues = [
        [{"role": "user", "content": first}, {"role": "assistant", "content": second}]
        for first, second in zip(said[::2], said[1::2], strict=True)
    ]
    users = turns["speaker"].unique()[:2].tolist()

    def summarise(request: Request) -> Any:
        if "stored_memories" in request.text or '"groups"' in request.text:
            return {"stored_memories": [], "groups": []}
        return f"这段内容的摘要是：\n[{next(text for text in said[1::2] if text in request.user)}]"

    for system in ("TeleMem", "lab.telemem"):
        for encoder, rows in _runs(system).items():
            with ScriptedServer(summarise, latency=LLM_SECONDS) as server:
                job = {"url": server.url, "dialogues": dialogues, "users": users}
                result = call("add_batch", system, encoder, folder / system, **job)
            calls = sum(said[1] not in request.text for request in server.chats)
            for row in rows:
                yield f"add_batch, {count} dialogues", row, system, result["ms"]
                yield "LLM calls of that batch", row, system, calls
                yield "Memories from that batch", row, system, result["stored"]


@styled
def plot(table: pd.DataFrame) -> Any:
    timed = table[table["target"].notna()]
    fig = figure(10, 1.4 + 0.36 * timed["work"].nunique())
    panels = fig.subplots(1, 2, sharex=True, sharey=True)
    for axes, encoder in zip(panels, (INSTALLED, INJECTED), strict=True):
        rows = timed[timed["encoder"] == encoder]
        axes.axvline(1, color=MUTED, linewidth=1)
        for series, api in enumerate(OURS):
            size = (130, 65, 25, 65)[series]  # Each shows where they coincide.
            axes.scatter(
                rows[f"{api} speed-up"], rows["work"], size, label=api, **series_style(series)
            )
        if encoder == INSTALLED:
            axes.scatter(rows["target"], rows["work"], marker="|", s=160, c=MUTED, label="target")
        axes.set(xscale="log", title=f"Encoder: {encoder}", xlabel="Times the fastest peer's speed")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter("{x:g}×")
        axes.xaxis.set_minor_formatter("")
        axes.grid(True)
    panels[0].invert_yaxis()
    fig.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return fig
