import shutil

import pytest

from lab.data import load
from lab.errors import InputError

START = 1710063000.25


def node(parent, role, *parts, kind="text", time=None, **fields):
    content = {"content_type": kind, "parts": list(parts)}
    message = {"author": {"role": role}, "create_time": time, "content": content, **fields}
    return {"parent": parent, "message": message}


def chat(name, current, time=START, **nodes):
    mapping = {"root": {"parent": None, "message": None}, **nodes}
    return {"id": name, "create_time": time, "current_node": current, "mapping": mapping}


VOICE = [
    {"content_type": "audio_transcription", "text": "Where is this?"},
    {"content_type": "real_time_user_audio_video_asset_pointer"},
    {"content_type": "image_asset_pointer"},
]
TRIP = chat(
    "trip",
    "reply",
    profile=node("root", "user", "About me", kind="user_editable_context"),
    hidden=node("profile", "user", "x", metadata={"is_visually_hidden_from_conversation": True}),
    ask=node("hidden", "user", *VOICE, kind="multimodal_text"),
    thought=node("ask", "assistant", "Hmm", kind="thoughts"),
    call=node("thought", "assistant", "search()", recipient="web"),
    result=node("call", "tool", "pages"),
    reply=node("result", "assistant", "Porto.\ue200cite\ue202turn0search1\ue201", time=START + 9),
    replaced=node("ask", "assistant", "Lisbon.", time=START + 5),
)
OLDER = chat("older", "hi", START - 1000, hi=node("root", "user", "Hi"))


@pytest.mark.parametrize("form", ["file", "split", "zip"])
def test_what_the_user_saw_in_order_of_time(write, tmp_path, form):
    if form == "file":
        path = write("conversations.json", [TRIP, OLDER])
    else:
        write("export/conversations-000.json", [TRIP])
        path = write("export/conversations-001.json", [OLDER]).parent
        write("export/user.json", {"email": "ann@example.org"})
    data = load(shutil.make_archive(tmp_path / "all", "zip", path) if form == "zip" else path)
    assert data.turns[["session_id", "role", "text"]].values.tolist() == [
        ["older", "user", "Hi"],
        ["trip", "user", "Where is this?\n[image]"],
        ["trip", "assistant", "Porto."],
    ]
    assert [time.timestamp() - START for time in data.turns["time"]] == [-1000, 0, 9]
    assert data.repairs["detail"][0].startswith("6 left out")


def test_without_a_current_node_the_latest_branch_counts(write):
    assert load(write("one.json", TRIP | {"current_node": None})).turns["turn_id"][1] == "reply"


def test_a_branched_chat_does_not_repeat_its_beginning(write):
    branch = chat("b", "more", hi=node("root", "user", "Hi"), more=node("hi", "user", "More"))
    other = chat("c", "hi", hi=node("root", "user", "Hello"))
    assert load(write("a.json", [OLDER, branch, other])).turns["turn_id"].tolist() == [
        "hi",
        "more",
        "c:hi",
    ]


def test_a_loop_is_refused(write):
    with pytest.raises(InputError, match="its own ancestor"):
        load(write("a.json", [chat("c", "a", a=node("b", "user", "1"), b=node("a", "user", "2"))]))
