"""A process that writes to a store, and prints each id once its write has returned."""

import sys

from lab.engine import Engine, views
from lab.errors import StoreError
from lab.records import Change, Memory
from tests.engine.support import WORDS

path, name, count = sys.argv[1], sys.argv[2], int(sys.argv[3])
views.SAVE_FROM = 5  # So that a kill also meets an index that is being saved.
with Engine(path, encoder=WORDS) as engine:
    for n in range(count):
        memory = Memory(f"{name} wrote note {n} " + "padding " * 40, id=f"{name}-{n}")
        try:
            engine.apply([Change("add", (f"{name}-{n - 1}",) if n % 3 == 2 else (), memory)])
        except StoreError as error:
            sys.exit(str(error))
        print(memory.id, flush=True)
        if n % 4 == 0:
            engine.search("note")
