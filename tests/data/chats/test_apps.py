import json
import shutil
import zipfile

import pytest

from lab.data import load
from lab.data.chats import exports
from lab.errors import InputError

T = 1711359000  # 2024-03-25T09:30Z
ISO = "2024-03-25T09:30:00Z"


def telegram(number, **fields):
    when = {"date": "2024-03-25T10:30:00", "date_unixtime": str(T)}
    return {"id": number, "type": "message", **when, "from_id": "user1", "text": "", **fields}


def slack(second, **fields):
    return {"type": "message", "ts": f"{T + second}.000000", **fields}


def discord(number, name, content, **fields):
    author = {"name": name.lower(), "nickname": name, "isBot": False}
    return {
        "id": number,
        "type": "Default",
        "timestamp": ISO,
        "author": author,
        "content": content,
    } | fields


def messenger(second, name, **fields):
    return {"sender_name": name, "timestamp_ms": (T + second) * 1000, **fields}


def claude(uuid, parent, sender, **fields):
    return {
        "uuid": uuid,
        "parent_message_uuid": parent,
        "sender": sender,
        "created_at": ISO,
    } | fields


def logged(role, content, **fields):
    return {"type": role, "timestamp": ISO, "message": {"role": role, "content": content}, **fields}


def item(**payload):
    return {"timestamp": ISO, "type": "response_item", "payload": payload}


def text(words, kind="text"):
    return {"type": kind, "text": words}


TELEGRAM = {
    "name": "Trip",
    "type": "private_supergroup",
    "id": 7,
    "messages": [
        telegram(1, type="service", action="topic_created", title="Food"),
        telegram(2, text=["See ", {"type": "bold", "text": "this"}], photo="p", **{"from": "Ann"}),
        telegram(3, reply_to_message_id=1, file="f", file_name="menu.pdf", **{"from": None}),
        telegram(4, reply_to_message_id=3, text="Good", **{"from": "Bo"}),
    ],
}
TELEGRAM_TURNS = [
    ["Trip", "Ann", "", "[image]\nSee this"],
    ["Trip/Food", "user1", "", "[file: menu.pdf]"],
    ["Trip/Food", "Bo", "", "Good"],
]
ANN = {"user": "U1", "user_profile": {"real_name": "Ann"}}
SLACK = [
    slack(-5, subtype="channel_join", user="U2", text="<@U2> has joined the channel"),
    slack(0, text="Q&amp;A at <https://example.org|the site>", thread_ts=f"{T}.000000", **ANN),
    slack(1, subtype="bot_message", username="CI", text="Passed"),
    slack(2, user="U2", text="<@U1> ok", thread_ts=f"{T}.000000", files=[{"name": "map.png"}]),
]
MESSENGER = [
    messenger(3, "Bo", content="Bo started a call.", call_duration=4),
    messenger(2, "Bo", photos=[{"uri": "photos/1.jpg"}]),
    messenger(0, "ZoÃ«", content="CafÃ© ð\x9f\x98\x80"),
]
CLAUDE = [
    claude("1", "0", "human", text="Hi", attachments=[{"file_name": "cv.pdf"}]),
    claude("2", "1", "assistant", text="A first try"),
    claude("3", "1", "assistant", text="Hm.Hello", content=[{"type": "thinking"}, text("Hello")]),
]
CLAUDE_CODE = [
    {"type": "summary", "summary": "Tests", "leafUuid": "9"},
    logged("user", "Caveat", isMeta=True),
    logged("user", "<command-name>/clear</command-name>"),
    logged("user", [text("<system-reminder>Be brief.</system-reminder>\nRun them")]),
    logged(
        "assistant", [{"type": "thinking"}, {"type": "tool_use", "name": "sh", "input": {"n": 1}}]
    ),
    logged("user", [{"type": "tool_result", "content": "ok"}]),
    logged("assistant", [text("They pass.")]),
]
CODEX = [
    {"timestamp": ISO, "type": "session_meta", "payload": {"cli_version": "1"}},
    item(type="message", role="user", content=[text("<environment_context>", "input_text")]),
    item(type="message", role="user", content=[text("Run them", "input_text")]),
    {"timestamp": ISO, "type": "event_msg", "payload": {"type": "user_message", "message": "Run"}},
    item(type="reasoning", content=[text("Hm.", "reasoning_text")]),
    item(type="function_call", name="sh", arguments='{"n": 1}'),
    item(type="function_call_output", output="ok"),
    item(type="message", role="assistant", content=[text("They pass.", "output_text")]),
]
AGENT_TURNS = [["run", "", "user", "Run them"], ["run", "", "assistant", "They pass."]]
SHAREGPT = [{"from": "system", "value": "Be kind."}, {"from": "human", "value": "Hi"}]
SHAREGPT += [{"from": "gpt", "value": "Hello"}, {"from": "Zed", "value": "Hey"}]
DISCORD = [
    discord("1", "Ann", "Pinned a message.", type="ChannelPinnedMessage"),
    discord("2", "Ann", "Look", attachments=[{"fileName": "a.mp4"}]),
    discord("3", "Bo", "Nice", type="Reply"),
]
# For each sample: its format, its file, its content, and its turns.
SAMPLES = {
    "telegram": ("telegram", "result.json", TELEGRAM, TELEGRAM_TURNS),
    "telegram account": (
        "telegram",
        "result.json",
        {"about": "Your data", "chats": {"list": [TELEGRAM]}},
        TELEGRAM_TURNS,
    ),
    "slack": (
        "slack",
        "general/2024-03-25.json",
        SLACK,
        [
            [f"general/{T}.000000", "Ann", "", "Q&A at the site (https://example.org)"],
            [f"general/{T}.000000", "U2", "", "@Ann ok\n[image: map.png]"],
            ["general", "CI", "", "Passed"],
        ],
    ),
    "discord": (
        "discord",
        "trip.json",
        {"guild": {"id": "1"}, "channel": {"id": "2", "name": "trip"}, "messages": DISCORD},
        [["trip", "Ann", "", "Look\n[video: a.mp4]"], ["trip", "Bo", "", "Nice"]],
    ),
    "discord package": (
        "discord",
        "c2/messages.json",
        [{"ID": 1, "Timestamp": "2024-03-25 09:30:00", "Contents": "Hi", "Attachments": ""}],
        [["c2", "", "", "Hi"]],
    ),
    "messenger": (
        "messenger",
        "inbox/bo_1/message_1.json",
        {"participants": [{"name": "Bo"}], "messages": MESSENGER, "title": "Bo"},
        [["Bo", "Zoë", "", "Café 😀"], ["Bo", "Bo", "", "[image]"]],
    ),
    "claude": (
        "claude",
        "conversations.json",
        [{"uuid": "c", "name": "Job", "chat_messages": CLAUDE}],
        [["c", "", "user", "Hi\n[file: cv.pdf]"], ["c", "", "assistant", "Hello"]],
    ),
    "sharegpt": (
        "sharegpt",
        "train.json",
        [{"id": "a", "conversations": SHAREGPT}],
        [["", "", "user", "Hi"], ["", "", "assistant", "Hello"], ["", "Zed", "", "Hey"]],
    ),
    "claude code": ("coding-agent", "run.jsonl", CLAUDE_CODE, AGENT_TURNS),
    "codex": ("coding-agent", "run.jsonl", CODEX, AGENT_TURNS),
}


@pytest.mark.parametrize("form", ["file", "folder", "zip"])
@pytest.mark.parametrize("sample", SAMPLES)
def test_each_export_is_told_from_its_content(write, tmp_path, sample, form):
    name, file, content, turns = SAMPLES[sample]
    path = write(f"export/{file}", content)
    write("export/settings.json", {"theme": "dark"})
    write("export/__MACOSX/._message_1.json", "\0\5")
    if form == "zip":
        path = shutil.make_archive(tmp_path / "all", "zip", tmp_path, "export")
    data = load(tmp_path / "export" if form == "folder" else path)
    assert data.card.format == name
    assert data.turns[["session_id", "speaker", "role", "text"]].values.tolist() == turns
    assert name == "sharegpt" or data.turns["time"][0].timestamp() == T


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_file_that_is_cut_short_is_refused(write, sample):
    _, file, content, _ = SAMPLES[sample]
    whole = write(file, content).read_text()
    with pytest.raises(InputError, match="not valid JSON"):
        load(write(file, whole[:-9]))


@pytest.mark.parametrize("sample", ["telegram", "slack", "discord", "claude code", "codex"])
def test_no_role_is_made_up_under_another_format(write, sample):
    with pytest.raises(InputError, match=r"'role' is missing; it has .*type"):
        load(write(*SAMPLES[sample][1:3]), format="messages")


def test_unknown_speakers_are_warned_of(write, caplog):
    for path in (write(*SAMPLES["discord package"][1:3]), write("t.csv", "who,text\nAnn,Hi\n")):
        caplog.clear()
        assert load(path).turns[["speaker", "role"]].values.tolist() == [["", ""]]
        assert "speakers unknown" in caplog.text


def test_telegram_keeps_the_exporters_clock(write):
    assert set(load(write("result.json", TELEGRAM)).turns["utc_offset"]) == {3600}


def test_slack_names_come_from_the_list_of_members(write, tmp_path):
    day = write("team/general/2024-03-25.json", SLACK)
    write("team/channels.json", [{"name": "general"}])
    write("team/users.json", [{"id": "U2", "name": "bo", "profile": {"real_name": "Bo Li"}}])
    packed = shutil.make_archive(tmp_path / "all", "zip", tmp_path / "team")
    for path in (day, day.parent, tmp_path / "team", packed):
        assert load(path).turns["speaker"].tolist() == ["Ann", "Bo Li", "CI"]


def test_messenger_joins_a_chats_files_and_reads_encrypted_chats(write, tmp_path):
    for number, message in enumerate(MESSENGER[1:], 1):
        write(f"bo/message_{number}.json", {"title": "Bo", "messages": [message]})
    said = {"senderName": "Cy", "text": "Olá", "timestamp": (T + 9) * 1000, "isUnsent": False}
    write("Cy_3.json", {"threadName": "Cy_3", "messages": [said]})
    assert load(tmp_path).turns["text"].tolist() == ["Café 😀", "[image]", "Olá"]


@pytest.mark.parametrize("records", [CLAUDE_CODE, CODEX])
def test_an_agents_tools_on_request(write, records):
    turns = load(write("run.jsonl", records), tools=True).turns
    assert turns[["role", "text"]].values.tolist()[1:3] == [
        ["assistant", '[calls sh: {"n": 1}]'],
        ["tool", "ok"],
    ]


def test_two_apps_in_one_folder_are_not_read_as_one_of_them(write, tmp_path):
    write("a/result.json", TELEGRAM)
    write("b/chat.txt", "25/03/2024, 09:30 - Ann: Hi")
    with pytest.raises(InputError, match="telegram, whatsapp"):
        load(tmp_path)
    assert len(load(tmp_path, format="whatsapp").turns) == 1


@pytest.fixture
def portal(tmp_path):
    words = 'Try \ue200entity\ue202["city","Porto",0]\ue201.\ue200image_group\ue202{"q":1}\ue201'
    message = {"author": {"role": "assistant"}, "content": {"parts": [words]}, "create_time": T}
    with zipfile.ZipFile(tmp_path / "inner", "w", zipfile.ZIP_DEFLATED) as inner:
        chats = json.dumps([{"mapping": {"1": {"message": message}}}])
        inner.writestr("conversations-000.json", chats + " " * 5000)
    with zipfile.ZipFile(tmp_path / "portal.zip", "w") as outer:
        outer.write(tmp_path / "inner", "User Online Activity/Conversations__1-chatgpt-0001.zip")
    return tmp_path / "portal.zip"


def test_chatgpts_zip_in_a_zip_and_its_marks(portal):
    assert load(portal).turns["text"].tolist() == ["Try Porto."]


@pytest.mark.parametrize("limit", [100, 4000], ids=["the inner zip", "the file in it"])
def test_a_zip_over_the_limit_is_refused(portal, monkeypatch, limit):
    monkeypatch.setattr(exports, "UNPACKED_BYTES", limit)
    with pytest.raises(InputError, match=r"unpacked size .* over the limit"):
        load(portal)
