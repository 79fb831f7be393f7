import pytest

from lab.telemem import Memory
from tests.scripted_server import ScriptedServer
from tests.telemem.stores import echo


@pytest.fixture
def memory():
    with Memory() as memory:
        yield memory


@pytest.fixture
def server():
    with ScriptedServer(echo) as server:
        yield server
