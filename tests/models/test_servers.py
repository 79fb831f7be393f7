"""Each interface that calls a model, against servers that answer as the real ones are known to."""

import re

import pandas as pd
import pytest
from typer.testing import CliRunner

import lab
import lab.mem0
import lab.telemem
from lab.cli import build
from lab.errors import InputError, LabError
from lab.extremis import Config, Extremis
from lab.files import PACKAGE_FOLDER
from lab.models.llm import DEFAULT_MODEL
from lab.steps.core.context import Context
from tests.scripted_server import Fault, Say, ScriptedServer
from tests.video.making import stripes

FACT = "Ann keeps bees"
ANY_REPLY = {
    "facts": [FACT],
    "memories": [{"content": FACT, "entries": [1]}],
    "questions": [{"question": "Hobby?", "answer": "bees", "evidence": [1]}],
    "clip_description": FACT,
}
SAMPLING = {"temperature": 0.2, "max_tokens": 500}
THOUGHT = {"reasoning_content": "Let me look."}
SIGNATURE = {"extra_content": {"google": {"thought_signature": "c2ln"}}}


def answer(request):
    if "tools" not in request.body:
        return ANY_REPLY
    looked = any(message["role"] == "tool" for message in request.body["messages"])
    search = ("clip_search_tool", {"event_description": "bees"})
    call = ("finish", {"answer": FACT}) if looked else search
    return Say(tool_calls=[call], extras=THOUGHT, call_extras=SIGNATURE)


def step(folder):
    turns = pd.DataFrame({"turn_id": ["1"], "text": ["I keep bees."]})
    pipeline = lab.Ingest() >> lab.Extract(llm={"model": "m", **SAMPLING})
    return pipeline.run({"turns": turns}, Context())["text"].tolist()


def command(folder):
    (folder / "turns.csv").write_text(f"text\n{FACT} in {folder.name}\n")
    arguments = ["draft", str(folder), "--out", str(folder), "--model", "m"]
    result = CliRunner().invoke(build(), arguments, catch_exceptions=False)
    assert result.exit_code == 0
    return (folder / "questions.csv").read_text(encoding="utf-8")


def adding(api):
    def add(folder):
        with api.Memory({"llm": {"config": {"model": "m", **SAMPLING}}}) as memory:
            return memory.add("I keep bees.", user_id=folder.name)

    return add


def extremis(folder):
    with Extremis(Config(extremis_home=folder, llm={"model": "m", **SAMPLING})) as memory:
        memory.remember("I keep bees.")
        memory.remember("They are on the roof.")
        memory.consolidate()
        return memory.recall("bees")


def video(folder):
    with lab.telemem.Memory({"vlm": {"vlm_model": "m"}}) as memory:
        memory.add_mm(stripes(folder / "walls.mp4", 2, "red", fps=1), folder / "out")
        messages = memory.search_mm("Who keeps bees?", folder / "out")
    assert messages[-1] == {"role": "assistant", "content": FACT}
    return messages


# Each way to reach a model, and the setting that names the model there.
INTERFACES = {
    "step": (step, "`model` in the LLM's settings"),
    "command": (command, "--model"),
    "mem0": (adding(lab.mem0), "`model` in the config's llm section"),
    "telemem": (adding(lab.telemem), "`model` in the config's llm section"),
    "extremis": (extremis, "Config.llm"),
    "video": (video, "vlm_model"),
}
interfaces = pytest.mark.parametrize(("use", "setting"), INTERFACES.values(), ids=INTERFACES)


def strictest(request):
    """Refuses whatever OpenAI's reasoning models, LM Studio, Gemini or DeepSeek refuse."""
    body = request.body
    if "max_tokens" in body:
        return Fault(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
    for name in {"temperature", "top_p"} & body.keys():
        return Fault(400, body={"error": {"message": "Unsupported value.", "param": name}})
    if "response_format" in body:
        return Fault(400, body={"error": "'response_format.type' must be 'json_schema' or 'text'"})
    if "tools" in body and body.get("reasoning_effort") != "none":
        return Fault(
            400, "Function tools with reasoning_effort are not supported. Set it to 'none'."
        )
    for message in body["messages"]:
        for call in message.get("tool_calls", ()):
            if not (THOUGHT.items() <= message.items() and "extra_content" in call):
                return Fault(400, "Function call is missing a thought_signature.")
    return None


@pytest.fixture
def server(monkeypatch):
    """It is named by the older of the two variables. With no key, nothing could reach OpenAI."""
    with ScriptedServer(answer) as server:
        monkeypatch.setenv("OPENAI_API_BASE", server.url)
        yield server


@interfaces
def test_what_a_server_refuses_is_learned_once(server, tmp_path_factory, use, setting):
    server.refuse = strictest
    assert FACT in str(use(tmp_path_factory.mktemp("first")))
    server.requests.clear()
    assert FACT in str(use(tmp_path_factory.mktemp("second")))
    assert server.chats and not any(map(strictest, server.chats))


@interfaces
@pytest.mark.parametrize(
    "fault",
    [
        Fault(404, "The model `m` has been deprecated, see the list"),
        Fault(
            200, body={"error": {"code": 400, "message": "m is not a valid model ID, see the list"}}
        ),
    ],
)
def test_a_missing_model_gives_the_reason_and_what_to_set(server, tmp_path, use, setting, fault):
    server.script(fault)
    with pytest.raises(LabError, match=f"see the list.*{re.escape(setting)}.*'m'"):
        use(tmp_path)


def test_the_default_model_is_asked_only_when_one_is_turned_on_without_a_name(server):
    for api in (lab.mem0, lab.telemem):
        with api.Memory() as memory:
            memory.add("I keep bees.", user_id="Ann")
    assert Config().language_model() is None and not server.requests
    with lab.mem0.Memory({"llm": {"provider": "openai"}}) as memory:
        memory.add("I row.", user_id="Ann")
    assert {request.body["model"] for request in server.requests} == {DEFAULT_MODEL}


def test_the_name_of_a_hosted_model_stands_in_one_place():
    root = PACKAGE_FOLDER.parent
    patterns = ("lab/**/*.py", "experiments/*.yaml", "docs/guide/*.md", "README.md")
    files = [path for pattern in patterns for path in root.glob(pattern)]
    name = re.compile(r"\b(?:gpt|claude|gemini|deepseek|llama)-?(?:\d|chat|haiku|sonnet)")
    assert [path.name for path in files if name.search(path.read_text("utf-8"))] == ["llm.py"]


def test_extremiss_own_model_is_not_looked_for_at_openai():
    with pytest.raises(InputError, match="OPENAI_BASE_URL"):
        Config(consolidation_model="claude-haiku-4-5", openai_api_key="k").language_model()
