"""A seeded run over both APIs, with threads, forks, new processes, kills, interrupts and backups.

`make simulate` runs the long form. The seed fixes what each thread does, but not their timing.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from lab.engine import backup, restore_backup
from lab.records import Within
from tests.deployment import journal, worker
from tests.deployment.apis import open_both
from tests.deployment.journal import TOKEN, Expected

WORKERS = 3
PATIENCE_SECONDS = 100


class Simulation:
    """This process keeps both APIs open throughout, as a server does that loads before it forks."""

    def __init__(self, folder, seed):
        self.folder, self.stores, self.rng = folder, folder / "stores", random.Random(seed)
        self.journal = folder / "journal"
        self.apis = open_both(self.stores)
        self.expected = {name: Expected() for name in self.apis}
        self.backups = {}
        self.counts = Counter()
        self.next_seed = 10**6 * (seed + 1)

    def run(self, kills, interrupts):
        try:
            while self.counts["kills"] < kills or self.counts["interrupts"] < interrupts:
                self.round()
        finally:
            for calls in self.apis.values():
                calls.api.close()
        return self.counts

    def round(self):
        self.journal.unlink(missing_ok=True)
        name, copy = self.rng.choice(list(self.apis)), None
        before, running = set(self.expected[name].present), {}
        try:
            for _ in range(WORKERS):
                self.next_seed += 2
                running[self.next_seed] = self.start(self.next_seed)
            for seed in running:
                self.await_call(seed, running)
            if name not in self.backups and self.rng.random() < 0.5:
                backup(self.path(name), copy := self.folder / f"{name}.backup")
            for seed in self.rng.choices(list(running), k=2 * WORKERS + 1):
                for _ in range(self.rng.choice([1, 1, 12])):  # Some people hold the keys down.
                    time.sleep(self.rng.uniform(0, 0.004))
                    os.kill(running[seed], signal.SIGINT)
                self.await_call(seed, running)  # The store and the objects are still usable.
        finally:
            for process in running.values():
                time.sleep(self.rng.uniform(0, 0.02))
                os.kill(process, signal.SIGKILL)
                os.waitpid(process, 0)
        events = self.events()
        self.counts.update(kills=WORKERS, interrupts=sum("interrupted" in e for e in events))
        self.counts["acknowledged calls"] += sum("done" in event for event in events)
        for each, expected in self.expected.items():
            expected.apply([event for event in events if event.get("api") == each])
            self.audit(each)
        if copy:
            self.backups[name] = copy, before & self.expected[name].present
        elif name in self.backups and self.rng.random() < 0.5:
            self.restore(name)

    def start(self, seed):
        how = self.rng.choices(["inherits", "opens its own", "is new"], [12, 7, 1])[0]
        self.counts[f"workers: {how}"] += 1
        if how == "is new":
            arguments = [worker.__name__, str(self.stores), str(self.journal), str(seed)]
            return os.posix_spawn(sys.executable, [sys.executable, "-m", *arguments], os.environ)
        if process := os.fork():
            return process
        try:
            apis = self.apis if how == "inherits" else open_both(self.stores)
            worker.work(apis, self.journal, seed)
        finally:
            os._exit(1)

    def events(self):
        events = journal.read(self.journal)
        for event in events:
            assert "failure" not in event, event["failure"]
        return events

    def await_call(self, seed, running):
        """Waits until that worker's main thread has finished one more call."""
        seen, deadline = len(self.events()), time.monotonic() + PATIENCE_SECONDS
        while not any(event.get("by") == seed for event in self.events()[seen:]):
            if time.monotonic() > deadline:
                for process in running.values():
                    os.kill(process, signal.SIGUSR1)
                    time.sleep(0.5)
                raise AssertionError(f"The worker {seed} is stuck. Each has printed its stacks.")
            time.sleep(0.005)

    def path(self, name):
        return self.apis[name].engine.store.database.path

    def audit(self, name):
        engine, expected = self.apis[name].engine, self.expected[name]
        # Another program reads the files, since closing them here would cancel this one's locks.
        command = ["grep", "-rhaoE", "zq[a-z]+[0-9]+x", self.stores / name]
        in_files = set(subprocess.run(command, capture_output=True, text=True).stdout.split())
        assert not expected.erased & in_files, f"erased but kept: {expected.erased & in_files}"
        said = engine.select(layers=["episodic"], retired=True)
        stored = {TOKEN.search(memory.text)[0] for memory in said}
        assert expected.present <= stored <= in_files, f"lost: {expected.present - stored}"
        expected.written &= in_files  # The others stay in `erased`, and need no more thought.
        facts = [(memory.scope, memory.text) for memory in engine.select(layers=["semantic"])]
        assert len(facts) == len(set(facts)), "A fact was derived twice."
        for user in worker.USERS:
            within = [Within(user=user)]
            worker.assert_ranks_as_rebuilt(engine, within, self.rng.choice(worker.QUERIES))
        with engine.store.database.read() as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        self.counts["erased tokens"] = sum(len(each.erased) for each in self.expected.values())

    def restore(self, name):
        """Goes back to a backup that was made some rounds ago, while workers wrote."""
        (copy, present), expected = self.backups.pop(name), self.expected[name]
        indexes, kept = self.apis[name].engine.store.database.index_folder, self.folder / "indexes"
        if keeps_indexes := indexes.exists() and self.rng.random() < 0.5:
            indexes.rename(kept)  # As when only the store's own file is put back.
        restore_backup(copy, self.path(name))
        returned = {m[0] for m in TOKEN.finditer(copy.read_text(encoding="latin-1"))}
        expected.present, expected.erased = present, expected.erased - returned
        expected.written |= returned
        copy.unlink()
        if keeps_indexes:
            kept.rename(indexes)
        self.counts["restores"] += 1
        self.audit(name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("--kills", 1_000), ("--interrupts", 2_000), ("--seed", 0)):
        parser.add_argument(option, type=int, default=default)
    options = parser.parse_args()
    worker.configure()
    with tempfile.TemporaryDirectory() as scratch:
        counts = Simulation(Path(scratch), options.seed).run(options.kills, options.interrupts)
    print("\n".join(f"{what}: {count:,}" for what, count in sorted(counts.items())))
