"""A process of the simulation: two threads make seeded calls until the process is killed."""

import faulthandler
import logging
import os
import random
import signal
import sys
import threading
import traceback
from itertools import count
from pathlib import Path

import pytest

from lab.engine import Engine, views
from lab.errors import ConflictError, InputError
from lab.records import Within
from tests.deployment import journal
from tests.deployment.apis import open_both
from tests.deployment.journal import TOKEN
from tests.engine.support import WORDS

USERS = ["ann", "bo", "cy", "di"]
FRAMES = ["My password is {}.", "My locker code is {}.", "I keep bees called {}.", "We met at {}."]
QUERIES = ["What is my password?", "locker code", "Where did we meet?", "bees"]


def configure():
    """Has even a few memories saved and shared as indexes, and silences the note on the encoder."""
    views.SAVE_FROM, views.SHARE_FROM = 4, 2
    logging.getLogger("lab.steps.serve").setLevel(logging.ERROR)


def assert_ranks_as_rebuilt(engine, within, query):
    """Holds the store still, and compares a search with one on an index that is built anew."""
    with Engine(engine.store.database.path, encoder=WORDS) as fresh, fresh.transaction():
        fresh._views._saved._folder = None
        rebuilt, kept = (
            {hit.memory.id: hit.score for hit in each.search(query, within, limit=1000)}
            for each in (fresh, engine)
        )
    assert kept == pytest.approx(rebuilt, abs=1e-4)


class Caller:
    """The calls of one thread."""

    def __init__(self, apis, journal_path, seed):
        self.apis, self.journal, self.seed = apis, journal_path, seed
        self.rng = random.Random(seed)
        self.is_in_call = False
        self.interrupts = []  # A notebook, too, keeps the frames of an exception alive.

    def run(self):
        for number in count():
            name = self.rng.choice(list(self.apis))
            event, call = self.draw(self.apis[name], f"{self.seed}{number:05}")
            journal.note(self.journal, api=name, call=f"{self.seed}-{number}", **event)
            try:
                try:
                    self.is_in_call = True
                    call()
                finally:
                    self.is_in_call = False
                journal.note(self.journal, api=name, done=f"{self.seed}-{number}", by=self.seed)
            except KeyboardInterrupt as interrupt:
                self.interrupts.append(interrupt)
                journal.note(self.journal, interrupted=self.seed)
            except (ConflictError, InputError) as error:
                if not isinstance(error, ConflictError) and "not found" not in str(error):
                    raise

    def draw(self, api, serial):
        rng = self.rng
        user, query, roll = rng.choice(USERS), rng.choice(QUERIES), rng.random()
        if roll < 0.5:
            token, run = f"zq{user}{serial}x", rng.choice(["", "", f"run{rng.randrange(3)}"])
            text = rng.choice(FRAMES).format(token)
            return {"write": token}, lambda: api.write(user, text, run)
        if roll < 0.52:
            return {"erase": user}, lambda: api.erase_user(user)
        if roll < 0.58:
            said = api.engine.select(Within(user=user), layers=["episodic"], retired=True)
            if said := [memory for memory in said if not (memory.parents or memory.scope.run)]:
                memory = rng.choice(said)
                return {"erase": TOKEN.search(memory.text)[0]}, lambda: api.erase(memory.id)
        if roll < 0.66:
            return {}, lambda: api.tidy(user)
        if roll < 0.76:
            within = [Within(user=name) for name in sorted({user, rng.choice(USERS)})]
            return {}, lambda: assert_ranks_as_rebuilt(api.engine, within, query)
        return {}, lambda: self.search(api, user, query)

    def search(self, api, user, query):
        owners = set(TOKEN.findall(" ".join(api.search(user, query))))
        assert owners <= {user}, f"{user} was shown memories of {owners}"


def work(apis, journal_path, seed):
    """Never returns. The main thread has the seed `seed`, and it alone is interrupted."""
    main, other = Caller(apis, journal_path, seed), Caller(apis, journal_path, seed + 1)

    def interrupt(*_):
        if main.is_in_call:
            main.is_in_call = False
            raise KeyboardInterrupt

    def run(caller):
        try:
            caller.run()
        except BaseException:  # noqa: BLE001
            journal.note(journal_path, failure=traceback.format_exc())
        os._exit(1)

    signal.signal(signal.SIGINT, interrupt)
    faulthandler.register(signal.SIGUSR1)
    sys.unraisablehook = lambda _: None  # An interrupt may strike inside a finaliser.
    threading.Thread(target=run, args=[other]).start()
    run(main)


if __name__ == "__main__":
    configure()
    work(open_both(Path(sys.argv[1])), Path(sys.argv[2]), int(sys.argv[3]))
