import json

import pytest

from lab.errors import InputError
from lab.telemem import Memory, TeleMemoryConfig
from lab.telemem.utils import load_config
from tests.engine.support import files_holding
from tests.telemem.stores import texts, with_llm

YAML = """\
llm:
  provider: openai
  config: {model: small, openai_base_url: "${URL}", api_key: "${KEY}"}
embedder:
  provider: openai
  config: {model: embedder, embedding_dims: 64, openai_base_url: "${URL}", api_key: "${KEY}"}
vector_store:
  provider: faiss
  config: {collection_name: mine, path: "${FOLDER}/db", embedding_model_dims: 64}
history_db_path: "${FOLDER}/history.db"
custom_instructions: Mind the bees.
buffer_size: 8
vlm: {vlm_api_key: "${KEY}", CLIP_SECS: 5}
something_else: ignored
"""


def test_defaults():
    config = TeleMemoryConfig()
    assert (config.buffer_size, config.similarity_threshold, config.version) == (64, 0.95, "v1.1")
    with pytest.raises(ValueError, match="similarity_threshold"):
        TeleMemoryConfig(similarity_threshold=1.5)


def test_a_yaml_file_sets_up_every_back_end_and_its_key_stays_secret(server, tmp_path, monkeypatch):
    for name, value in {"URL": server.url, "KEY": "hunter2", "FOLDER": str(tmp_path)}.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "config.yaml").write_text(YAML, encoding="utf-8-sig", newline="\r\n")
    config = load_config(tmp_path / "config.yaml")
    with Memory(config=config) as memory:
        memory.add("Ann keeps bees", user_id="ann")
        assert texts(memory.search("bees", user_id="ann")) == ["Ann keeps bees"] * 2
    assert (memory.buffer_size, config.vlm["CLIP_SECS"]) == (8, 5)
    assert {request.body["model"] for request in server.requests} == {"small", "embedder"}
    assert {request.headers["authorization"] for request in server.requests} == {"Bearer hunter2"}
    assert server.chats[0].system.endswith("Mind the bees.")
    assert (tmp_path / "db" / "mine.faiss").exists()
    assert "hunter2" not in repr(config) and not files_holding(tmp_path, "hunter2")


def test_json_and_from_config_agree(tmp_path):
    settings = {"similarity_threshold": 0.5, "history_db_path": str(tmp_path / "history.db")}
    (tmp_path / "config.JSON").write_text(json.dumps(settings))
    with Memory.from_config(settings) as memory:
        assert memory.config == load_config(str(tmp_path / "config.JSON"))
        assert memory.path.parent == tmp_path.resolve()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.toml", "", "must end in"),
        ("c.yml", "version: ${UNSET_NAME}", "UNSET_NAME is not set"),
        ("c.yml", "buffer_size: many", "buffer_size"),
        ("c.yml", "llm: {model: m}", "llm.model"),
    ],
)
def test_a_bad_file_is_a_value_error_that_names_the_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=message):
        load_config(tmp_path / name)


@pytest.mark.parametrize(
    ("config", "name"),
    [
        ({"llm": {"provider": "anthropic"}}, "anthropic"),
        ({"llm": {"config": {"temprature": 1}}}, "Did you mean 'temperature'"),
        ({"llm": {"config": {"max_tokens": -1}}}, "max_tokens"),
        ({"embedder": {"provider": "vertexai"}}, "vertexai"),
        ({"embedder": {"provider": "huggingface", "config": {"api_key": "k"}}}, "api_key"),
        ({"vector_store": {"provider": "qdrant"}}, "qdrant"),
        ({"vector_store": {"provider": "faiss", "config": {"host": "h"}}}, "host"),
        ({"reranker": {"provider": "cohere"}}, "cohere"),
        ({"graph_store": {"provider": "neo4j"}}, "graph_store"),
    ],
)
def test_what_lab_lacks_is_refused_by_name(config, name, lab_home):
    with pytest.raises(InputError, match=name):
        Memory(config)
    assert not list(lab_home.iterdir())


def test_the_environment_turns_the_model_on_but_not_a_remote_embedder(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_MODEL", "mine")
    with Memory() as memory:
        memory.add("Ann keeps bees", user_id="ann")
    (request,) = server.requests
    assert request.body["model"] == "mine"


@pytest.mark.parametrize("model", ["gpt-6-luna", "openai/gpt-6-luna", "qwen3"])
@pytest.mark.parametrize("reasons", [None, False, True])
def test_sampling_never_depends_on_the_name_and_thinking_is_not_capped(server, model, reasons):
    with with_llm(server, {"model": model, "is_reasoning_model": reasons}) as memory:
        memory.add("Ann keeps bees", user_id="ann")
    sent = [server.chats[0].body.get(name) for name in ("temperature", "top_p", "max_tokens")]
    assert sent == ([None] * 3 if reasons else [0.1, 0.1, None])


def test_minilm_by_its_hub_name_is_the_default_embedder(memory):
    model = {"model": "sentence-transformers/all-MiniLM-L6-v2"}
    with Memory({"embedder": {"provider": "huggingface", "config": model}}) as same:
        assert same.engine.encoder is memory.engine.encoder


def test_a_default_config_can_be_filled_in(server):
    config = TeleMemoryConfig()
    config.llm.config.update(model="mine", openai_base_url=server.url)
    with Memory(config) as memory:
        memory.add("Ann keeps bees", user_id="ann")
    assert server.chats[0].body["model"] == "mine"
