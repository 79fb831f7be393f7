"""Against the real Extremis from PyPI: the same calls agree, and its store can be imported."""

import json
import subprocess
from pathlib import Path

import pytest

from experiments.peers import PYTHON
from lab.errors import InputError, StoreError
from lab.extremis import Config, Extremis
from lab.extremis.importer import import_store
from tests.extremis import scenario
from tests.extremis.support import contents, files_holding

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not PYTHON.exists(), reason="run make peers")]

MORE = """
import os, sys
from datetime import UTC, datetime, timedelta
from extremis import Config, Extremis, MemoryLayer
from scenario import Embedder
mem = Extremis(Config(extremis_home=sys.argv[1], namespace="Team"), embedder=Embedder())
mem.remember("I live in Oslo.")
mem.get_log().set_checkpoint(mem.get_log().current_checkpoint())
mem.remember("My locker code is QX41.")
mem.remember_now("The flight is at six", MemoryLayer.WORKING, datetime.now(UTC) + timedelta(days=9))
os._exit(0)  # The last writes stay in the write-ahead log.
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return tmp_path_factory.mktemp("original")


@pytest.fixture(scope="module")
def theirs(source):
    seen = json.loads(subprocess.check_output([PYTHON, scenario.__file__, "extremis", source]))
    subprocess.run([PYTHON, "-B", "-c", MORE, source], cwd=Path(__file__).parent, check=True)
    return seen


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    home = tmp_path_factory.mktemp("ours")
    return scenario.run("lab.extremis", home, {"recency_floor": 0}, {"ranker": "cosine"})


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("part", ["memories", "graph", "log", "observe", "attention", "config"])
def test_both_packages_agree(ours, theirs, part):
    assert len(ours[part]) == len(theirs[part]) > 0
    for our_result, their_result in zip(ours[part], theirs[part], strict=True):
        assert our_result == their_result


def test_its_database_is_refused_with_the_command_that_imports_it(theirs, source, tmp_path):
    for name in ("local.db", "local.db-wal"):
        (tmp_path / name).write_bytes((source / name).read_bytes())
    with pytest.raises(StoreError, match="lab import"):
        Extremis(Config(extremis_home=tmp_path))


def test_import_copies_everything_once_and_leaves_the_source_as_it_was(theirs, source, home):
    before = snapshot(source)
    assert import_store(source, home) == 15
    assert import_store(source / "local.db", home) == 0
    with pytest.raises(InputError, match="outside"):
        import_store(source, source)
    assert snapshot(source) == before

    with Extremis(Config(extremis_home=home)) as mem:
        table = mem.frame(retired=True)
        assert (table["retired"].sum(), table["utility"].sum()) == (1, pytest.approx(4 * -0.8))
        nearest = max(mem.recall("Who lives in Bergen?"), key=lambda found: found.relevance)
        assert "sister" in nearest.memory.content
        assert nearest.memory.score == -3  # Its imported blame halves its rank.
        assert mem.kg_query("Ann").model_dump(mode="json") == theirs["graph"][10]
        assert len(mem.get_log().read_since(None)) == len(scenario.TURNS)
    with Extremis(Config(extremis_home=home, namespace="Team")) as team:
        assert contents(team.recall("flight"))[0] == "The flight is at six"
        assert team.consolidate().memories_created == 1
        assert team.forget(team.recall("locker", layers=["episodic"])[0].memory.id) == 2
    assert files_holding(home, "QX41") == []
