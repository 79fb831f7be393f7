"""Does one task with one system, in a new process of that system's environment."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import cache, partial
from pathlib import Path
from typing import Any

from experiments.bench._systems import OURS, SYSTEMS, TOPIC, OnnxEmbedder
from experiments.bench.timing import median_ms, seconds
from experiments.peers import PYTHON, ROOT, adapters

INSTALLED, INJECTED = "as installed", "ours in both"
LIMIT = 10
OFFLINE = {"HF_HUB_OFFLINE": "1"}
"""Keeps the model hub's round trips out of the peers' times."""

Result = dict[str, Any]


@cache
def prepare_peers() -> None:
    """Does what is done once on a machine: the downloads, and the static encoder's table.

    It also brings the peers' libraries into the page cache.
    """
    from lab.models.encoder import load_encoder

    load_encoder("static").encode(["warm"])
    if not PYTHON.exists():
        raise FileNotFoundError(f"{PYTHON} is missing. Build the peers' environment: make peers")
    script = "from experiments.peers.adapters import Embedder; Embedder().embed('warm')"
    subprocess.run([PYTHON, "-c", script], cwd=ROOT, check=True, capture_output=True)


def call(task: str, system: str, encoder: str, folder: Path, **job: Any) -> Result:
    """Runs a task below. `folder` holds that system's stores."""
    python = sys.executable if system in OURS else PYTHON
    folder.mkdir(parents=True, exist_ok=True)
    done = subprocess.run(
        [python, "-m", __spec__.name, task, system, encoder, folder, repr(time.time())],
        input=json.dumps(job),
        cwd=ROOT,
        env={**os.environ, **OFFLINE, "LAB_HOME": str(folder / "lab")},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{system} failed at {task}:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout)


def converse(system: Any, started: float, conversations: list[Result]) -> Result:
    """Each conversation in, a turn a call, and then each question asked."""
    rankings = []
    for conversation in conversations:
        system.reset()
        for turn in conversation["turns"]:
            system.add(turn)
        rankings += [system.search(question, None, LIMIT) for question in conversation["questions"]]
    return {"seconds": time.time() - started, "rankings": rankings}


def preload(system: Any, started: float, corpus: str) -> Result:
    """Fills a store in bulk, searches it once, and closes it."""
    import numpy as np

    texts = json.loads(Path(corpus, "texts.json").read_text(encoding="utf-8"))
    system.open(system.root / "preloaded")
    system.preload(texts, np.load(Path(corpus, "vectors.npy")))
    if type(system) in OURS.values():
        system.search(texts[0], None, LIMIT)
        system.store.close()
    return {}


def operate(system: Any, started: float, texts: list[str], queries: list[str]) -> Result:
    """Milliseconds for each kind of call. The first answer counts from the launch."""
    system.open(system.root / "preloaded")
    if len(system.search(queries[0], None, LIMIT)) < LIMIT:
        raise RuntimeError("A search of the preloaded store found too little to be timed.")
    first = {"New process to first answer": 1000 * (time.time() - started)}
    return first | dict(_calls(system, texts, queries[1:]))


def _calls(system: Any, texts: list[str], queries: list[str]) -> Iterator[tuple[str, float]]:
    """No text or query is used twice, so that no cache can answer."""
    search = partial(system.search, time=None, limit=LIMIT)
    unused = iter(texts)

    def add(_: object) -> None:
        system.add({"id": "new", "text": next(unused)})

    yield "Search", median_ms(search, queries[0::3])
    yield "Search with a filter", median_ms(partial(search, topic=TOPIC), queries[1::3])
    yield "Search after a write", median_ms(search, queries[2::3], before=add)
    yield "Durable add", median_ms(add, range(len(texts) // 2))


def add_batch(
    system: Any, started: float, url: str, dialogues: list[Any], users: list[str]
) -> Result:
    """The first dialogue only warms it up."""
    system.llm_url = url
    system.reset()
    stored: list[Any] = []

    def add(batch: list[Any], run: str) -> None:
        stored[:] = system.store.add_batch(batch, user_id=users, run_id=run)["results"]

    add(dialogues[:1], "warm-up")
    return {"ms": 1000 * seconds(lambda: add(dialogues[1:], "timed")), "stored": len(stored)}


def _main(task: str, name: str, encoder: str, folder: str, started: str) -> Result:
    embedder = OnnxEmbedder() if encoder == INJECTED else adapters.Embedder()
    system = SYSTEMS[name](Path(folder), embedder)
    with redirect_stdout(sys.stderr):
        return globals()[task](system, float(started), **json.load(sys.stdin))


if __name__ == "__main__":
    print(json.dumps(_main(*sys.argv[1:])))
