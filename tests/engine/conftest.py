import pytest

from lab.engine import Engine
from tests.engine.support import day


@pytest.fixture
def engine(tmp_path):
    with Engine(tmp_path / "store.db", clock=lambda: day(1000)) as engine:
        yield engine
