"""What the originals' own examples import and call works once the import lines name `lab`."""

import re
import sys
from datetime import UTC
from importlib import import_module
from uuid import uuid4

import pytest

import lab
from experiments.peers import PYTHON
from lab.extremis import Config, EntityType, Extremis, FeedbackSignal
from lab.extremis.storage.kg import SQLiteKGStore
from tests.video.making import stripes

ABSENT = re.compile(r"HostedClient|extremis\.(wrap|profiles)|[Pp]inecone|anthropic|^def |abs/path")
"""Examples of what the guide lists as absent, and blocks that are no programs."""


@pytest.mark.parametrize(
    ("module", "name", "home"),
    [
        ("telemem.configs", "TeleMemoryConfig", "telemem"),
        ("telemem.utils", "load_config", "telemem"),
        ("telemem.mm_utils.core", "extract_choice_from_msg", "telemem.mm_utils"),
        ("extremis.types", "FeedbackSignal", "extremis"),
        ("extremis.consolidation", "LLMConsolidator", "extremis"),
        ("extremis.storage", "FileLogStore", "extremis"),
        ("extremis.storage", "SQLiteMemoryStore", "extremis"),
    ],
)
def test_a_name_is_found_where_the_original_has_it(module, name, home):
    found, usual = (getattr(import_module(f"lab.{each}"), name) for each in (module, home))
    assert found is usual


@pytest.mark.parametrize("api", ["mem0", "telemem", "extremis"])
def test_each_api_gives_labs_version(api):
    assert import_module(f"lab.{api}").__version__ == lab.__version__


def test_a_feedback_signal_has_the_originals_defaults():
    signal = FeedbackSignal(memory_ids=[str(key := uuid4())], success=True)
    assert (signal.memory_ids, signal.weight, signal.created_at.tzinfo) == ([key], 1, UTC)


def test_a_graph_opened_by_its_path_is_the_one_that_the_api_has(tmp_path):
    config = Config(extremis_home=tmp_path / "new", namespace="team")
    graph = SQLiteKGStore(config.resolved_local_db_path(), config)
    graph.add_entity("Ann", EntityType.PERSON)
    with Extremis(config) as memory:
        memory.kg_add_attribute("Ann", "city", "Porto")
        memory.get_kg().close()
        memory.remember("The store is still open.")
    assert graph.traverse(entity_name="Ann")[0].attributes[0].value == "Porto"
    graph.close()


@pytest.mark.slow
@pytest.mark.skipif(not PYTHON.exists(), reason="run make peers")
@pytest.mark.parametrize(("package", "least"), [("extremis", 7), ("telemem", 4)])
def test_the_examples_in_the_originals_readme_run(package, least, tmp_path, monkeypatch):
    (page,) = PYTHON.parents[1].glob(f"lib/*/site-packages/{package}-*/METADATA")
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    examples = [block for block in blocks if not ABSENT.search(block)]
    monkeypatch.chdir(tmp_path)
    for folder in ("config", "data/samples/video"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("config.yaml", "config.minimax.yaml"):
        (tmp_path / "config" / name).write_text("buffer_size: 64\n")
    stripes(tmp_path / "data/samples/video/3EQLFHRHpag.mp4", 2, "red", fps=1)
    monkeypatch.setattr("lab.models.vision.is_installed", lambda: True)
    monkeypatch.setattr("lab.video.captioners.LocalCaptioner._ask", lambda *_: "A red wall.")
    # The page's fragments use these without importing or making them.
    names = {**vars(sys.modules["lab.extremis"]), "bad_memory_id": uuid4()}
    names["__file__"] = str(tmp_path / "examples" / "example.py")
    for example in examples:
        exec(re.sub(rf"^(from|import) {package}", rf"\1 lab.{package}", example, flags=re.M), names)
    assert len(examples) >= least
