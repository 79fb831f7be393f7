import logging
import time
import traceback

import pytest
from pydantic import BaseModel, ValidationError

from lab.errors import ModelError
from lab.models.llm import LLM, LLMConfig
from lab.models.usage import TokenCapError, Usage
from tests.real_llm import real_llm_config
from tests.scripted_server import Fault, Say, ScriptedServer

KEY = "hunter2-very-secret"


class Pet(BaseModel):
    name: str
    legs: int


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


def test_ask_sends_only_the_settings_given_and_counts_tokens(server):
    llm = LLM(server.config(temperature=0))
    assert llm.ask("Be brief.", "Say ok") == "ok"
    assert set(server.chats[0].body) == {"model", "messages", "temperature"}
    assert (llm.usage.calls, llm.usage.prompt_tokens, llm.usage.completion_tokens) == (1, 5, 1)


def test_tokens_are_estimated_when_the_server_counts_none(server):
    server.script(Say("two words", counts_tokens=False))
    reply = LLM(server.config()).chat([{"role": "user", "content": "one two three"}])
    assert (reply.prompt_tokens, reply.completion_tokens) == (3, 2)


def test_images_and_tool_calls_keep_the_shapes_of_the_api(server):
    server.script(Say(tool_calls=[("look", {"at": 3})]))
    image = {"type": "image_url", "image_url": {"url": "data:image/jpeg;base64,AAAA"}}
    tools = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}]
    reply = LLM(server.config()).chat([{"role": "user", "content": [image]}], tools)
    (call,) = reply.tool_calls
    assert (call.name, call.arguments) == ("look", '{"at": 3}')
    assert reply.message["tool_calls"] == [
        {"id": call.id, "type": "function", "function": {"name": "look", "arguments": '{"at": 3}'}}
    ]
    assert server.chats[0].images == [image["image_url"]["url"]]
    assert server.chats[0].body["tools"] == tools


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Fault(500), "answered 500"),
        (Fault(429), "Lower the concurrency"),
        (Fault(404), "Set `model`.*ends in /v1"),
        (Fault(0), "Cannot reach"),
        (Fault(200, body=b"<html>Welcome</html>"), "not a chat completion"),
        (Fault(200, body=b'{"choices": []}'), "not a chat completion"),
        (Say(refusal="I cannot help"), "refused: 'I cannot help'"),
        (Say("Half a sen", finish_reason="length"), "Raise max_tokens"),
        (Say("", finish_reason="content_filter"), "content filter"),
        (Say(None), "empty"),
        (Say("<think>still thinking"), "empty"),
    ],
)
def test_no_failure_looks_like_an_answer(server, answer, message):
    server.script(answer)
    with pytest.raises(ModelError, match=message):
        LLM(server.config()).ask("", "hello")


def test_a_slow_server_times_out():
    with ScriptedServer(latency=1) as server, pytest.raises(ModelError, match="Raise the timeout"):
        LLM(server.config(timeout=0.05)).ask("", "hello")


def test_a_retry_waits_as_long_as_retry_after_says(server, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    server.script(Fault(429, headers={"Retry-After": "17"}), Fault(503), "at last")
    assert LLM(server.config(retries=2)).ask("", "hello") == "at last"
    assert max(waits) == pytest.approx(17, abs=1)


def test_parameters_that_a_model_rejects_are_replaced_once(server, caplog):
    def reasoning_model(request):
        if "max_tokens" in request.body:
            return Fault(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
        if "temperature" in request.body:
            return Fault(400, "Unsupported value: 'temperature' does not support 0.1.")
        return "fine"

    server.script(reasoning_model)
    llm = LLM(server.config(max_tokens=50, temperature=0.1))
    assert [llm.ask("", "a"), llm.ask("", "b")] == ["fine", "fine"]
    assert len(server.chats) == 4
    assert server.chats[-1].body["max_completion_tokens"] == 50
    assert "does not take temperature" in caplog.text


@pytest.mark.parametrize(
    ("reason", "settings"),
    [
        ("max_tokens is too large: 99999", {"max_tokens": 99999}),
        ("The text 'seed' was flagged", {"seed": 1}),
        ("Invalid value for reasoning_effort. Supported values: low", {"reasoning_effort": "lwo"}),
    ],
)
def test_a_refusal_that_no_change_cures_is_reported_and_teaches_nothing(server, reason, settings):
    server.script(Fault(400, reason))
    llm = LLM(server.config(**settings))
    with pytest.raises(ModelError, match=reason):
        llm.ask("", "a")
    server.script("ok")
    llm.ask("", "b")
    assert all(server.chats[-1].body[name] == value for name, value in settings.items())


def test_only_as_much_is_left_out_as_the_server_needs(server):
    refusal = Fault(400, "`temperature` and `top_p` cannot both be specified")
    server.script(lambda r: refusal if {"temperature", "top_p"} <= r.body.keys() else "ok")
    LLM(server.config(temperature=0.1, top_p=0.1)).ask("", "a")
    assert set(server.chats[-1].body) == {"model", "messages", "temperature"}


def test_reasoning_is_turned_off_only_for_requests_with_tools(server):
    refusal = Fault(400, "To use function tools, set reasoning_effort to 'none'.")
    server.refuse = lambda r: "tools" in r.body and r.body["reasoning_effort"] != "none" and refusal
    llm = LLM(server.config(reasoning_effort="high"))
    for tools in ([{"type": "function"}], None, [{"type": "function"}]):
        llm.chat([{"role": "user", "content": "a"}], tools)
    assert [r.body["reasoning_effort"] for r in server.chats] == ["high", "none", "high", "none"]


def test_both_reasons_are_shown_when_the_servers_own_advice_fails(server):
    server.script(
        Fault(400, "To use function tools, set reasoning_effort to 'none'."),
        Fault(400, "Unsupported value: 'reasoning_effort' does not support 'none'."),
    )
    with pytest.raises(ModelError, match=r"does not support 'none'.*To use function tools"):
        LLM(server.config()).chat([{"role": "user", "content": "a"}], [{"type": "function"}])


@pytest.mark.parametrize("status", [200, 400, 500])
@pytest.mark.parametrize(
    "body",
    [
        {"error": "out of llamas"},
        {"error": {"message": "Provider error", "metadata": {"raw": "out of llamas"}}},
        {"detail": [{"loc": ["body"], "msg": "out of llamas"}]},
        {"code": 20042, "message": "out of llamas", "data": None},
        {"choices": None, "base_resp": {"status_code": 1008, "status_msg": "out of llamas"}},
        {"choices": [{"message": {"content": "Half"}, "error": {"message": "out of llamas"}}]},
        {"error": {"why": "out of llamas"}},
    ],
)
def test_the_servers_reason_is_shown_in_whatever_shape_it_comes(server, status, body):
    server.script(Fault(status, body=body))
    with pytest.raises(ModelError, match="out of llamas") as caught:
        LLM(server.config()).ask("", "a")
    assert "base URL" not in str(caught.value)


def test_a_cached_reply_keeps_the_fields_that_the_server_wants_back(server, tmp_path):
    server.script(
        Say(tool_calls=[("f", {})], extras={"reasoning_content": ""}, call_extras={"a": 1})
    )
    ask = [{"role": "user", "content": "a"}]
    first, second = (LLM(server.config(), tmp_path).chat(ask).message for _ in range(2))
    assert first == second and len(server.chats) == 1
    assert (first["reasoning_content"], first["tool_calls"][0]["a"]) == ("", 1)


def test_structured_works_on_a_server_with_no_json_mode(server):
    chatty = '<think>{"x": 1}</think>Sure [as asked]:\n```json\n{"name": "Rex", "legs": 4}\n```'
    server.script(Fault(400, "response_format is not available"), chatty)
    assert LLM(server.config()).structured("Find the pet.", "Rex", Pet) == Pet(name="Rex", legs=4)
    assert "response_format" not in server.chats[1].body
    assert '"legs"' in server.chats[1].system


def test_structured_tells_the_model_its_mistake_once(server):
    server.script({"name": "Rex"}, {"name": "Rex", "legs": 4}, '{"name": "Re')
    llm = LLM(server.config())
    assert llm.structured("", "Rex", Pet).legs == 4
    assert "legs" in server.chats[1].body["messages"][-1]["content"]
    with pytest.raises(ModelError, match="unusable twice"):
        llm.structured("", "Rex", Pet)
    assert llm.usage.calls == 4


def test_the_cache_keeps_usable_replies_only(server, tmp_path):
    server.script("no", "no", "no", {"name": "Rex", "legs": 4})
    with pytest.raises(ModelError):
        LLM(server.config(), tmp_path).structured("", "Rex", Pet)
    first = LLM(server.config(), tmp_path).structured("", "Rex", Pet)
    again = LLM(server.config(timeout=5), tmp_path)
    assert again.structured("", "Rex", Pet) == first
    assert (len(server.chats), again.usage.cached_calls, again.usage.tokens) == (4, 1, 0)


def test_a_changed_setting_or_a_damaged_entry_asks_again(server, tmp_path):
    LLM(server.config(), tmp_path).ask("", "a")
    next(tmp_path.iterdir()).write_text("{")
    LLM(server.config(), tmp_path).ask("", "a")
    LLM(server.config(temperature=1), tmp_path).ask("", "a")
    assert len(server.chats) == 3


def test_the_cap_stops_calls_and_keeps_what_was_paid_for(server, tmp_path):
    llm = LLM(server.config(), tmp_path, Usage(cap=2))
    for question in ("one two three", "another"):
        with pytest.raises(TokenCapError, match="cap of 2"):
            llm.ask("", question)
    assert llm.ask("", "one two three") == "ok"
    assert len(server.chats) == 1


def test_map_keeps_order_and_bounds_concurrency_even_when_nested():
    with ScriptedServer(lambda request: request.user, latency=0.05) as server:
        llm = LLM(server.config(concurrency=3))
        rows = ["abc", "def", "ghi"]
        answers = llm.map(lambda row: llm.map(lambda x: llm.ask("", x), row), rows)
    assert answers == [list(row) for row in rows]
    assert 1 < server.most_at_once <= 3


@pytest.mark.parametrize("status", [401, 200])
def test_the_key_reaches_the_server_and_nothing_else(server, tmp_path, caplog, status):
    caplog.set_level(logging.DEBUG)
    server.script("ok", Fault(status, f"Incorrect API key provided: {KEY}"))
    config = server.config(api_key=KEY)
    llm = LLM(config, tmp_path)
    llm.ask("", "a")
    with pytest.raises(ModelError) as caught:
        llm.ask("", "b")
    assert server.chats[0].headers["authorization"] == f"Bearer {KEY}"
    shown = [*traceback.format_exception(caught.value), repr(config), config.model_dump_json()]
    assert KEY not in "".join([*shown, caplog.text, *(p.read_text() for p in tmp_path.iterdir())])


@pytest.mark.parametrize(
    "url", ["localhost:8000", f"http://me:{KEY}@localhost/v1", f"http://localhost/v1?key={KEY}"]
)
def test_a_url_without_a_scheme_or_with_a_secret_is_refused(url):
    with pytest.raises(ValidationError, match="base_url") as caught:
        LLMConfig(model="m", base_url=url)
    assert KEY not in str(caught.value)


def test_the_environment_turns_a_model_on(server, monkeypatch):
    assert LLMConfig.from_env() is None
    with pytest.raises(ModelError, match="OPENAI_API_KEY"):
        LLM("some-model").ask("", "a")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_MODEL", "mine")
    assert LLM(LLMConfig.from_env()).ask("", "a") == "ok"
    assert server.chats[0].body["model"] == "mine"


@pytest.mark.slow
def test_real_server_answers_counts_and_reports_a_cut_off_reply():
    llm = LLM(real_llm_config())
    assert "Paris" in llm.ask("Answer in one sentence.", "What is the capital of France?")
    assert llm.usage.prompt_tokens > 10
    with pytest.raises(ModelError, match="cut off"):
        LLM(real_llm_config(max_tokens=3)).ask("", "Tell a long story about a bee.")


@pytest.mark.slow
def test_real_server_gives_a_structured_reply_without_json_mode():
    class City(BaseModel):
        city: str

    reply = LLM(real_llm_config()).structured("", 'Repeat exactly: {"city": "Paris"}', City)
    assert reply.city == "Paris"
