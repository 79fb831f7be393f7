from datetime import UTC, datetime, timedelta

import pytest

from lab.extremis import Config, Extremis


class Clock:
    def __init__(self):
        self.now = datetime(2025, 6, 1, 12, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def make(home, clock):
    """Opens an Extremis in `home`. Arguments that it does not take are Config's."""
    opened = []

    def make(log=None, local=None, embedder=None, ranker=None, **settings):
        config = Config(**{"extremis_home": home, **settings})
        opened.append(Extremis(config, log, local, embedder, ranker=ranker, clock=clock))
        return opened[-1]

    yield make
    for memory in opened:
        memory.close()


@pytest.fixture
def mem(make):
    return make()
