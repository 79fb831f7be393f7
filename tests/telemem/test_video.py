import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.errors import InputError, ModelError
from lab.telemem import Memory
from lab.telemem.mm_utils import extract_choice_from_msg
from tests.scripted_server import Fault, Say, ScriptedServer
from tests.video.making import colour_captions, stripes, without_extras

SRT = "1\n00:00:12,000 --> 00:00:15,000\nThe kettle is boiling.\n"


@pytest.fixture
def server():
    with ScriptedServer(colour_captions) as scripted:
        yield scripted


@pytest.fixture
def video(tmp_path):
    return stripes(tmp_path / "walls.mp4", 10, "red", "green", "blue", fps=2)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def seeing(server, **vlm):
    return Memory.from_config({"vlm": {"vlm_client": server.url, "vlm_model": "eyes", **vlm}})


@pytest.fixture
def ask(server, video, out):
    """Puts a question to an agent that gives these replies."""
    seeing(server).add_mm(video, out)

    def run(*replies, rounds=15, **vlm):
        server.script(*replies)
        server.requests.clear()
        llm = {"provider": "openai", "config": {"model": "brain", "openai_base_url": server.url}}
        memory = Memory.from_config({"llm": llm, "vlm": {"vlm_client": server.url, **vlm}})
        return memory.search_mm("Which wall is second? (A) red (B) green", out, rounds)

    return run


def call(name, **arguments):
    return Say(tool_calls=[(name, arguments)])


def results(messages):
    return [message["content"] for message in messages if message["role"] == "tool"]


def best(question, out):
    return Memory().search_mm(question, out)[-1]["content"].splitlines()[1]


def captions(out):
    return json.loads((out / "captions" / "walls" / "captions.json").read_text())


def test_add_mm_fills_the_output_folder(server, video, out, monkeypatch):
    monkeypatch.chdir(out.parent)
    memory = seeing(server, VIDEO_FPS=2, vlm_api_key="a-secret-key")
    assert memory.add_mm("walls.mp4", "out") == {"output_dir": str(out)}
    assert len(list(out.glob("frames/walls/frames/frame_n*.jpg"))) == 60
    assert list(captions(out)) == ["0_10", "10_20", "20_30", "subject_registry"]
    assert captions(out)["10_20"] == {"caption": "A green wall."}
    assert captions(out)["subject_registry"]["blue wall"]["first_seen"] == "00:00:20"
    assert server.chats[0].headers["authorization"] == "Bearer a-secret-key"
    assert not any(b"a-secret-key" in f.read_bytes() for f in out.rglob("*") if f.is_file())


def test_with_no_llm_the_answer_is_the_best_moments(server, video, out):
    memory = seeing(server)
    memory.add_mm(video, out)
    assert best("the green wall", out) == "[walls 00:00:10 to 00:00:20] A green wall."
    server.script("I cannot call tools.")
    assert "[walls 00:00:20 to 00:00:30]" in memory.search_mm("blue", out)[-1]["content"]


def test_search_finds_talk_and_video_together(server, video, out):
    memory = seeing(server)
    memory.add("I painted my wall green.", user_id="ann", infer=False)
    memory.add_mm(video, out, user_id="ann")
    found = memory.search("green wall", user_id="ann")["results"]
    clip = next(hit for hit in found if hit["memory"] == "A green wall.")
    assert {hit["memory"] for hit in found} >= {"I painted my wall green.", "A green wall."}
    assert (clip["metadata"]["start"], clip["metadata"]["end"]) == (10, 20)


def test_adding_again_repeats_nothing_and_new_settings_replace_the_clips(server, video, out):
    memory = seeing(server)
    for _ in range(2):
        memory.add_mm(video, out)
    assert len(server.chats) == len(memory.engine.select()) == 3
    memory.add_mm(video, out, clip_secs=15)
    assert list(captions(out))[:-1] == ["0_15", "15_30"]
    assert len(memory.engine.select()) == 2
    memory.add_mm(video, out)
    assert len(memory.engine.select()) == 3


def test_two_videos_with_one_name_are_both_searchable(server, video, out, tmp_path):
    (tmp_path / "other").mkdir()
    memory = seeing(server)
    for path in (video, stripes(tmp_path / "other" / video.name, 5, "grey")):
        memory.add_mm(path, out)
    assert best("red wall", out).startswith("[walls 00:00:00")
    assert best("grey wall", out).startswith("[walls-")
    assert len(memory.engine.select()) == 4


def test_a_failed_clip_is_raised_shown_and_retried(server, video, out):
    server.script(
        lambda r: Fault(400) if "green" in str(colour_captions(r)) else colour_captions(r)
    )
    memory = seeing(server)
    with pytest.raises(ModelError, match="walls#t=10,20"):
        memory.add_mm(video, out)
    assert "00:00:20] Not described" in Memory().search_mm("green", out)[-1]["content"]
    server.script(colour_captions)
    server.requests.clear()
    memory.add_mm(video, out)
    assert len(server.chats) == 1
    assert "Not described" not in Memory().search_mm("green", out)[-1]["content"]


def test_subtitles_alone_need_no_vision_model(video, out, tmp_path, monkeypatch):
    without_extras(monkeypatch)
    with pytest.raises(InputError, match=r"\[vision\].*vlm_client.*subtitle_path"):
        Memory().add_mm(video, out)
    assert not out.exists()
    (tmp_path / "s.srt").write_text(SRT)
    Memory().add_mm(video, out, subtitle_path=tmp_path / "s.srt")
    assert best("kettle", out) == "[walls 00:00:12 to 00:00:15] The kettle is boiling."


def test_the_vlm_section_may_name_its_own_embedder(server, video, out):
    seeing(server, emb_client=server.url, emb_model="words").add_mm(video, out, emb_dim=64)
    database = json.loads((out / "vdb" / "walls" / "walls_vdb.json").read_text())
    assert len(database["data"][0]["vector"]) == 64
    assert "blue" in best("blue wall", out)  # Another embedder embeds the captions anew.


def test_bad_input_is_named(server, video, out, caplog):
    with pytest.raises(FileNotFoundError):
        seeing(server).add_mm("gone.mp4", out)
    with pytest.raises(InputError, match="CLIP_SECS"):
        seeing(server).add_mm(video, out, clip_secs=0)
    with pytest.raises(InputError, match="emb_dim is 7"):
        seeing(server, VIDEO_FSP=2).add_mm(video, out, emb_dim=7)
    assert "Did you mean 'VIDEO_FPS'" in caplog.text
    with pytest.raises(ValueError, match="holds no video"):
        Memory().search_mm("anything", out)


def test_the_agent_browses_searches_inspects_and_finishes(ask, server):
    messages = ask(
        call("global_browse_tool", query="walls"),
        "Three walls in turn.",
        call("clip_search_tool", event_description="green wall", top_k=1),
        call(
            "frame_inspect_tool", question="Colour?", time_ranges_hhmmss=[["00:00:12", "00:09:00"]]
        ),
        lambda request: colour_captions(request)["clip_description"],
        call("finish", answer="B"),
        LITE_MODE=False,
    )
    browsed, *others = results(messages)
    assert json.loads(browsed)["query_related_event"] == "Three walls in turn."
    assert set(json.loads(browsed)["subject_registry"]) == {"red wall", "green wall", "blue wall"}
    assert others == ["[walls 00:00:10 to 00:00:20] A green wall.", "A green and blue wall.", "B"]
    assert "00:00:30" in server.chats[0].user
    assert extract_choice_from_msg(messages) == "B"


def test_bad_tool_calls_go_back_to_the_model(ask):
    bad = [
        ("rewind", {}),
        ("clip_search_tool", '{"event_description": '),
        ("clip_search_tool", {"event_description": " "}),
        ("finish", []),
        ("frame_inspect_tool", {"question": "?", "time_ranges_hhmmss": [["01:00:00", "02:00:00"]]}),
        ("frame_inspect_tool", {"question": "?", "time_ranges_hhmmss": [["soon"]]}),
    ]
    messages = ask(Say(tool_calls=bad), call("finish", answer="A"), LITE_MODE=False)
    assert [text.startswith("Error") for text in results(messages)] == [True] * 6 + [False]


def test_prose_gets_one_nudge_and_then_stands(ask, server):
    assert extract_choice_from_msg(ask("The answer is B.")) == "B"
    assert len(server.chats) == 2
    assert results(ask("Let me think.", call("finish", answer="A"))) == ["A"]


def test_the_last_round_asks_for_finish_and_lite_mode_hides_frames(ask, server):
    ask(call("clip_search_tool", event_description="wall"), rounds=3)
    assert ["last round" in chat.user for chat in server.chats] == [False, False, True]
    assert "frame_inspect_tool" not in str(server.chats[0].body["tools"])


def test_a_failing_agent_raises(ask):
    with pytest.raises(ModelError):
        ask(Fault(401))


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        ("B", "B"),
        ("**(c)**", "C"),
        ("The answer is: D.", "D"),
        ("Option A is out. Final answer: **C**", "C"),
        ("The answer is A because it is red.", "A"),
        ("I pick option B here", "B"),
        ("It must be (D) the blue one", "D"),
        ("B. The green wall, unlike (A)", "B"),
        ("答案是 C", "C"),
        ("The answer is a red car.", None),
        ("A red car passes.", None),
        ("The answer is Bob.", None),
    ],
)
def test_the_choice_in_a_reply(text, choice):
    assert extract_choice_from_msg([{"role": "assistant", "content": text}]) == choice


@given(st.text())
def test_only_the_assistant_chooses_and_its_latest_choice_counts(text):
    said = [
        ("assistant", "A"),
        ("assistant", "C"),
        ("assistant", None),
        ("user", text),
        ("tool", "B"),
    ]
    messages = [{"role": role, "content": content} for role, content in said]
    assert extract_choice_from_msg(messages) == "C"
    assert extract_choice_from_msg([*messages, {"role": "assistant", "content": text}]) in "ABCD"
    assert extract_choice_from_msg(None) is None
