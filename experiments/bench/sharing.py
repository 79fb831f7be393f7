"""What one process needs for many users, for deleted memories, and beside a long write.

Each row is a new process on `lab.telemem`, with the default encoder and LoCoMo's words. In the
first, every user has one memory of their own and sees all the shared ones. In the last, another
thread adds messages of 200,000 characters without a pause.
"""

import json
import statistics
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from experiments.bench.timing import run_measured, seconds
from lab.telemem import Memory

if TYPE_CHECKING:
    import pandas as pd

_QUERY = "What did they say about painting?"


def run(quick: bool) -> "pd.DataFrame":
    import pandas as pd

    from experiments.bench.corpus import remixed

    scale = 0.02 if quick else 1
    texts, _ = remixed(int(2_000 * scale))
    rows = []
    for case, (label, count, _work) in _CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder, size = Path(scratch), int(count * scale)
            (folder / "texts").write_text(json.dumps(texts), encoding="utf-8")
            measured = run_measured([sys.executable, "-m", __name__, case, scratch, str(size)])
            times = json.loads(measured.stdout)
            rows.append(
                {
                    "case": label.format(count=size, shared=len(texts)),
                    "peak MB": round(measured.peak_mb),
                    "store MB": _megabytes(folder, "*.sqlite"),
                    "index files MB": _megabytes(folder, "*.index/*"),
                    "median search ms": round(1000 * statistics.median(times), 1),
                    "slowest search ms": round(1000 * max(times)),
                }
            )
    return pd.DataFrame(rows)


def _megabytes(folder: Path, pattern: str) -> float:
    return round(sum(path.stat().st_size for path in folder.glob(pattern)) / 1e6, 1)


def _search(memory: Memory, user: str, number: int) -> float:
    return seconds(lambda: memory.search(f"{_QUERY} {number}", user_id=user, limit=10))


def _many_users(memory: Memory, texts: list[str], count: int) -> list[float]:
    memory.add(texts, agent_id="news", infer=False)
    for user in range(count):
        memory.add(texts[user % len(texts)], user_id=f"user{user}")
    return [_search(memory, f"user{user}", user) for user in range(count)]


def _deleting(memory: Memory, texts: list[str], count: int) -> list[float]:
    memory.add(texts[:100], user_id="ann", infer=False)
    times = [_search(memory, "ann", number) for number in range(-100, 0)]
    for number in range(count):
        text = f"{texts[number % len(texts)]} {number}"
        (added,) = memory.add(text, user_id="ann")["results"]
        if number % 10 == 0:
            times.append(_search(memory, "ann", number))
        memory.delete(added["id"])
    return times


def _beside_long_writes(memory: Memory, texts: list[str], count: int) -> list[float]:
    memory.add(texts[:100], user_id="ann", infer=False)
    _search(memory, "ann", -1)
    stop, long_text = threading.Event(), " ".join(texts)[:200_000]

    def write() -> None:
        while not stop.is_set():
            memory.add(long_text, user_id="bo", infer=False)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        return [_search(memory, "ann", number) for number in range(count)]
    finally:
        stop.set()
        writer.join()


_CASES: dict[str, tuple[str, int, Callable[[Memory, list[str], int], list[float]]]] = {
    "users": ("{count:,} users each search {shared:,} shared memories", 1_000, _many_users),
    "few": ("100 memories", 0, _deleting),
    "deleting": ("100 memories, after {count:,} more were added and deleted", 20_000, _deleting),
    "beside": ("{count:,} searches beside another user's long writes", 2_000, _beside_long_writes),
}

if __name__ == "__main__":
    name, path, amount = sys.argv[1:]
    said = json.loads(Path(path, "texts").read_text(encoding="utf-8"))
    with Memory({"vector_store": {"provider": "faiss", "config": {"path": path}}}) as opened:
        print(json.dumps(_CASES[name][2](opened, said, int(amount))))
