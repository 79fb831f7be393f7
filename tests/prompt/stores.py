"""One way to fill each API and to ask it for a context."""

from contextlib import contextmanager
from datetime import timedelta

import lab.mem0
import lab.telemem
from lab.extremis import Config, Extremis
from tests.ranking.apis import NOW

APIS = ["mem0", "telemem", "extremis"]


@contextmanager
def opened(api, said=(), **options):
    """Gives a store in which the user u1 has said these texts, one a day up to yesterday."""
    if api == "extremis":
        store = Extremis(Config(_env_file=None), clock=lambda: NOW, **options)
    else:
        store = getattr(lab, api).Memory(clock=lambda: NOW, **options)
    with store:
        for time, text in dated(said):
            say(store, text, timestamp=time)
        yield store


def dated(said):
    return [(NOW - timedelta(len(said) - day), text) for day, text in enumerate(said)]


def say(store, text, user_id="u1", role="user", **options):
    if isinstance(store, Extremis):
        return store.remember(text, role, user_id=user_id, **options)
    return store.add({"role": role, "content": text}, user_id=user_id, **options)
