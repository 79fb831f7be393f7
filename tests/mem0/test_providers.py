"""Each OpenAI-compatible provider, configured as for mem0, against a server on loopback."""

import os

import pytest

from lab.errors import InputError, LabError
from lab.mem0 import Memory, providers
from tests.scripted_server import Fault, ScriptedServer
from tests.telemem.stores import texts

OPENAI_KEY = "sk-for-openai-alone"
FACT = "Ann keeps bees"
PREFIXES = ("OLLAMA_", "VLLM_", "DEEPSEEK_", "OPENROUTER_", "LLM_AZURE_", "EMBEDDING_AZURE_")


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith(PREFIXES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)


@pytest.fixture
def server():
    with ScriptedServer({"facts": [FACT]}) as server:
        server.root = server.url.removesuffix("/v1")
        yield server
    assert OPENAI_KEY not in str(server.requests)


def use(server, section, provider, options):
    """Adds and searches, and gives each kind of request made as its path, key and model."""
    with Memory.from_config({section: {"provider": provider, "config": options}}) as memory:
        added = texts(memory.add("I keep bees", user_id="Ann"))
        assert added == [FACT if section == "llm" else "I keep bees"]
        assert added[0] in texts(memory.search("bees", user_id="Ann"))
    return {(r.path, r.headers["authorization"], r.body["model"]) for r in server.requests}


def route(section):
    return "chat/completions" if section == "llm" else "embeddings"


@pytest.mark.parametrize("key", [None, "", "own"])
@pytest.mark.parametrize(
    ("section", "provider", "option"),
    [
        ("llm", "ollama", "ollama_base_url"),
        ("llm", "vllm", "vllm_base_url"),
        ("llm", "lmstudio", "lmstudio_base_url"),
        ("llm", "deepseek", "deepseek_base_url"),
        ("llm", "openai", "openrouter_base_url"),
        ("embedder", "ollama", "ollama_base_url"),
        ("embedder", "lmstudio", "lmstudio_base_url"),
    ],
)
def test_a_provider_gets_its_own_key_or_none(server, section, provider, option, key):
    url = server.root if provider == "ollama" else server.url
    more = {"temperature": 0.2, "max_tokens": 2000} if section == "llm" else {"embedding_dims": 768}
    asked = use(server, section, provider, {"model": "m", option: url, "api_key": key, **more})
    assert asked == {(f"/v1/{route(section)}", f"Bearer {key or 'no-key'}", "m")}
    assert not any("dimensions" in request.body for request in server.requests)


@pytest.mark.parametrize(
    ("provider", "address", "key"),
    [
        ("vllm", "VLLM_BASE_URL", "VLLM_API_KEY"),
        ("deepseek", "DEEPSEEK_API_BASE", "DEEPSEEK_API_KEY"),
        ("openai", "OPENROUTER_API_BASE", "OPENROUTER_API_KEY"),
    ],
)
def test_the_address_and_key_may_be_in_the_environment(server, monkeypatch, provider, address, key):
    monkeypatch.setenv(address, server.url)
    monkeypatch.setenv(key, "own")
    assert providers.endpoint_options("llm", provider, {"model": "m"})["base_url"] == server.url
    asked = use(server, "llm", provider, {"model": "m"})
    assert asked == {("/v1/chat/completions", "Bearer own", "m")}


@pytest.mark.parametrize("path", ["", "/", "/openai/v1/"])
@pytest.mark.parametrize("section", ["llm", "embedder"])
def test_azure_is_asked_for_the_deployment_through_its_v1_api(server, section, path):
    azure = {"azure_deployment": "d", "api_version": "2024-10-21", "api_key": "own"}
    options = {"model": "m", "azure_kwargs": {**azure, "azure_endpoint": server.root + path}}
    options |= {"embedding_dims": 1536} if section == "embedder" else {}
    asked = use(server, section, "azure_openai", options)
    assert asked == {(f"/openai/v1/{route(section)}", "Bearer own", "d")}
    assert not any("dimensions" in request.body for request in server.requests)


@pytest.mark.parametrize(("section", "prefix"), [("llm", "LLM"), ("embedder", "EMBEDDING")])
def test_azures_blank_settings_come_from_the_environment(server, monkeypatch, section, prefix):
    options = {"azure_kwargs": {"azure_deployment": "", "azure_endpoint": "", "api_key": ""}}
    monkeypatch.setenv(f"{prefix}_AZURE_ENDPOINT", server.root)
    monkeypatch.setenv(f"{prefix}_AZURE_DEPLOYMENT", "d")
    with pytest.raises(InputError, match="api_key"):
        use(server, section, "azure_openai", options)
    monkeypatch.setenv(f"{prefix}_AZURE_OPENAI_API_KEY", "own")
    asked = use(server, section, "azure_openai", options)
    assert asked == {(f"/openai/v1/{route(section)}", "Bearer own", "d")}


def test_a_server_that_refuses_json_mode_is_asked_without_it(server):
    refusal = Fault(400, "'response_format.type' must be 'json_schema' or 'text'")
    server.script(lambda request: refusal if "response_format" in request.body else [FACT])
    options = {"lmstudio_base_url": server.url, "lmstudio_response_format": {"type": "text"}}
    use(server, "llm", "lmstudio", {"model": "m", **options})
    assert ["response_format" in request.body for request in server.chats] == [True, False]


@pytest.mark.parametrize(
    ("section", "provider", "url", "model"),
    [
        ("embedder", "ollama", "http://localhost:11434/v1", "nomic-embed-text"),
        ("embedder", "lmstudio", "http://localhost:1234/v1", "nomic-ai/"),
    ],
)
def test_a_bare_embedder_has_mem0s_address_and_model(section, provider, url, model):
    options = providers.endpoint_options(section, provider, {})
    assert options["base_url"] == url and options["model"].startswith(model)


@pytest.mark.parametrize("provider", ["ollama", "vllm", "lmstudio", "deepseek", "openrouter"])
def test_no_model_is_guessed_for_another_provider(provider):
    with pytest.raises(InputError, match="Add its `model`"):
        Memory({"llm": {"provider": provider}})


@pytest.mark.parametrize("section", ["llm", "embedder"])
def test_azures_headers_are_sent_and_never_shown(server, section):
    headers = {"Ocp-Apim-Subscription-Key": "gateway-secret"}
    azure = {"azure_endpoint": server.root, "api_key": "own", "default_headers": headers}
    options = {"model": "m", "azure_kwargs": azure}
    use(server, section, "azure_openai", options)
    assert {r.headers["ocp-apim-subscription-key"] for r in server.requests} == {"gateway-secret"}
    server.refuse = lambda request: Fault(401, "gateway-secret has expired")
    with pytest.raises(LabError, match="has expired") as caught:
        Memory({section: {"provider": "azure_openai", "config": options}}).add("Hi", user_id="Bo")
    assert "gateway-secret" not in str(caught.value)


@pytest.mark.parametrize(
    "llm", [None, {"provider": "openai"}, {"config": {"model": "m", "api_key": "own"}}]
)
def test_openrouters_key_is_followed_wherever_the_model_is_named(server, monkeypatch, llm):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("OPENAI_MODEL", "m")
    monkeypatch.setenv("OPENROUTER_API_BASE", server.url)
    monkeypatch.setenv("OPENROUTER_API_KEY", "own")
    with Memory({"llm": llm}) as memory:
        assert memory.llm.config.address() == server.url
        memory.add("I keep bees", user_id="Ann")
    assert [r.headers["authorization"] for r in server.chats] == ["Bearer own"]


def test_two_keys_and_no_word_on_which_is_meant_are_refused(monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "own")
    assert Memory().llm is None
    monkeypatch.setenv("OPENAI_MODEL", "m")
    with pytest.raises(InputError, match="OPENAI_BASE_URL"):
        Memory()


@pytest.mark.parametrize("variable", ["OPENAI_BASE_URL", "OPENAI_API_BASE"])
def test_openrouters_key_does_not_override_an_address_in_the_environment(monkeypatch, variable):
    monkeypatch.setenv("OPENROUTER_API_KEY", "own")
    options = providers.endpoint_options("llm", "openai", {"model": "m"})
    assert options["base_url"] == "https://openrouter.ai/api/v1"
    monkeypatch.setenv(variable, "http://localhost:8000/v1")
    assert providers.endpoint_options("llm", "openai", {"model": "m"}) == {"model": "m"}


def test_the_embedder_follows_the_older_variable_that_mem0_reads(monkeypatch):
    monkeypatch.setenv("OPENAI_API_BASE", "http://localhost:8000/v1")
    options = providers.endpoint_options("embedder", "openai", {})
    assert options == {"base_url": "http://localhost:8000/v1"}


@pytest.mark.parametrize(
    ("section", "provider", "options", "named"),
    [
        ("vector_store", "qdrant", {}, "qdrant"),
        ("vector_store", "pgvector", {}, "pgvector"),
        ("llm", "anthropic", {}, "anthropic"),
        ("llm", "aws_bedrock", {}, "aws_bedrock"),
        ("embedder", "gemini", {}, "gemini"),
        ("embedder", "deepseek", {"model": "m"}, "deepseek"),
        ("reranker", "cohere", {}, "cohere"),
        ("llm", "ollama", {"model": "m", "enable_vision": True}, "enable_vision"),
        ("llm", "azure_openai", {"azure_kwargs": {"azure_ad_token": "t"}}, "azure_ad_token"),
    ],
)
def test_what_is_not_available_is_refused_by_name(section, provider, options, named):
    with pytest.raises(InputError, match=named):
        Memory({section: {"provider": provider, "config": options}})
