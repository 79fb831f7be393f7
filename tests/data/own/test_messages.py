import json

import pytest

from lab.data import load
from lab.errors import InputError

CALL = {"id": "c", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
PHOTO = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
CHAT = [
    {"role": "developer", "content": "Be brief."},
    {"role": "user", "name": "Ann", "content": [{"type": "text", "text": "Rain here?"}, PHOTO]},
    {"role": "assistant", "content": None, "tool_calls": [CALL], "refusal": None},
    {"role": "tool", "tool_call_id": "c", "content": "12 mm"},
    {"role": "assistant", "content": None, "refusal": "I cannot say."},
]
HELLO = [{"role": "user", "content": "Hello"}]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.json", CHAT), ("a.jsonl", CHAT), ("a.json", {"model": "m", "messages": CHAT})],
)
def test_one_list(write, name, content):
    data = load(write(name, content))
    assert data.turns[["turn_id", "speaker", "role", "text"]].values.tolist() == [
        ["2", "Ann", "user", "Rain here?\n[image]"],
        ["3", "", "assistant", "[calls weather: {}]"],
        ["4", "", "tool", "12 mm"],
        ["5", "", "assistant", "I cannot say."],
    ]
    assert data.repairs["kind"].tolist() == ["system prompts"]
    assert data.questions.empty


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.jsonl", [{"messages": HELLO}] * 2), ("a.jsonl", [HELLO] * 2), ("a.json", [HELLO] * 2)],
)
def test_lists_stay_apart_unless_merged(write, name, content):
    assert load(write(name, content)).conversation_ids == ["1", "2"]
    merged = load(write(name, content), merge=True).turns
    assert merged[["conversation_id", "session_id", "turn_id"]].values.tolist() == [
        ["default", "1", "1:1"],
        ["default", "2", "2:1"],
    ]


def test_ids_and_times_of_a_list_and_of_its_messages(write):
    messages = [HELLO[0] | {"id": "m1", "timestamp": 1710063000}, HELLO[0]]
    turns = load(
        write("a.json", {"id": 1.10, "created_at": "2025-01-01", "messages": messages})
    ).turns
    assert turns[["conversation_id", "turn_id"]].values.tolist() == [["1.1", "m1"], ["1.1", "2"]]
    assert turns["time"].dt.year.tolist() == [2024, 2025]


def test_items_of_the_responses_api(write):
    items = [
        {"role": "user", "content": [{"type": "input_text", "text": "Rain?"}]},
        {"type": "function_call", "call_id": "c", "name": "weather", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": "12 mm"},
    ]
    assert load(write("a.json", items)).turns[["role", "text"]].values.tolist() == [
        ["user", "Rain?"],
        ["assistant", "[calls weather: {}]"],
        ["tool", "12 mm"],
    ]


def test_a_folder_of_logs_with_questions(write):
    write("ann.json", CHAT)
    write("bo.jsonl", HELLO)
    data = load(write("questions.csv", "question,evidence\nHow much rain?,4\n").parent)
    assert data.conversation_ids == ["ann", "bo"]
    assert data.questions["conversation_id"].tolist() == ["ann"]


def test_a_bad_message_is_named(write):
    with pytest.raises(InputError, match=r"a\.jsonl, line 2, message 1 is not in OpenAI's"):
        load(write("a.jsonl", [{"messages": HELLO}, {"messages": ["Hello"]}]))
    with pytest.raises(InputError, match=r"a\.jsonl, line 2: not valid JSON"):
        load(write("a.jsonl", '{"role": "user", "content": "Hi"}\n{"role": "us'))


def test_a_misspelt_prompt_role_is_named_and_other_roles_are_kept(write):
    with pytest.raises(InputError, match="'sytem' may mean 'system'"):
        load(write("a.json", [{"role": "sytem", "content": "Be brief."}, *HELLO]))
    own = [{"role": role, "content": "Hi"} for role in ("human", "developer2", "sister")]
    assert len(load(write("b.json", own)).turns) == 3


@pytest.mark.parametrize(
    "saved",
    [
        lambda fields: fields,
        lambda fields: {"type": fields["type"], "data": fields},
        lambda fields: {"lc": 1, "type": "constructor", "id": ["messages"], "kwargs": fields},
    ],
)
def test_langchains_saved_messages_are_recognised_and_keep_their_roles(saved, tmp_path):
    said = {"human": "Q", "ai": [{"type": "reasoning"}, {"type": "text", "text": "A"}]}
    log = [saved({"type": k, "content": c, "additional_kwargs": {}}) for k, c in said.items()]
    (path := tmp_path / "log.json").write_text(json.dumps(log), encoding="utf-8")
    assert load(path).turns[["role", "text"]].values.tolist() == [["user", "Q"], ["assistant", "A"]]


def test_a_list_of_messages_loads_like_a_file_of_them():
    chat = [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": "I keep bees."},
        {"role": "assistant", "content": "How many hives?"},
    ]
    turns = load(chat).turns
    assert turns[["role", "text"]].values.tolist() == [[*message.values()] for message in chat[1:]]
    assert load([chat, chat]).turns["conversation_id"].nunique() == 2
    with pytest.raises(InputError, match="item 2"):
        load([chat[1], "no message"])
