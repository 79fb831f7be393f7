import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.errors import ModelError
from lab.models.llm import LLM
from lab.video.captioners import EndpointCaptioner, parse_description
from lab.video.captioning import TRIES, caption_clips
from lab.video.checkpoints import GIVE_UP
from lab.video.clips import Clip
from lab.video.subjects import subject_registry
from tests.scripted_server import Fault, Say, ScriptedServer
from tests.video.making import colour_captions, sample

CLIPS = [Clip(n, n + 1, (sample(c, n),)) for n, c in enumerate(["red", "green", "red", "blue"])]


def run(server, cache=None, clips=CLIPS, **settings):
    return caption_clips("v", clips, EndpointCaptioner(LLM(server.config(**settings))), cache)


def failing_on_green(failure):
    return lambda r: failure if "green" in str(colour_captions(r)) else colour_captions(r)


def test_clips_become_memories_of_spans_and_equal_clips_are_described_once():
    with ScriptedServer(colour_captions) as server:
        memories = run(server).memories
    assert [(m.sources, m.text) for m in memories[1:3]] == [
        (("v#t=1,2",), "A green wall."),
        (("v#t=2,3",), "A red wall."),
    ]
    assert len(server.chats) == 3


@pytest.mark.parametrize(
    "failure",
    [
        Fault(500),
        Fault(429),
        Say(""),
        Say(refusal="No."),
        '{"clip_description": "A gr',
        {"other": 1},
        {"clip_description": "..."},
    ],
)
def test_a_failed_clip_is_reported_and_alone_retried(tmp_path, failure):
    with ScriptedServer(failing_on_green(failure)) as server:
        result = run(server, tmp_path)
        assert len(result.memories) == 3
        with pytest.raises(ModelError, match="v#t=1,2"):
            result.check()
        server.script(colour_captions)
        server.requests.clear()
        assert len(run(server, tmp_path).memories) == 4
        assert len(server.chats) == 1


def test_a_passing_fault_costs_only_another_try():
    with ScriptedServer(Fault(500), colour_captions) as server:
        assert not run(server).failed


def test_a_dead_endpoint_is_not_asked_about_every_clip():
    clips = [CLIPS[0]._replace(start=n, end=n + 1, transcript=str(n)) for n in range(50)]
    with ScriptedServer(Fault(401)) as server:
        assert len(run(server, clips=clips, concurrency=1).failed) == 50
    assert len(server.chats) == GIVE_UP * TRIES


def test_an_interrupted_run_resumes(tmp_path):
    def interrupted():
        yield from CLIPS
        raise KeyboardInterrupt

    with ScriptedServer(colour_captions) as server:
        with pytest.raises(KeyboardInterrupt):
            run(server, tmp_path, interrupted(), concurrency=1)
        next(tmp_path.glob("*.json")).write_text('{"text": "A re')
        assert len(run(server, tmp_path).memories) == 4
    assert len(server.chats) == 3 + 1


def test_another_model_or_other_subtitles_are_not_served_from_the_cache(tmp_path):
    with ScriptedServer("A wall.") as server:
        run(server, tmp_path, CLIPS[:1])
        run(server, tmp_path, CLIPS[:1], model="other")
        (said,) = run(server, tmp_path, [CLIPS[0]._replace(transcript="Hello.")]).memories
    assert len(server.chats) == 3 and "Hello." in server.chats[-1].user
    assert said.text == "A wall.\nSubtitles: Hello."


def test_subjects_are_merged_by_name():
    first = {"name": "The red car", "appearance": "red", "identity": None}
    second = {"name": "red car", "appearance": ["red", "dented"], "identity": ["a taxi"]}
    replies = [
        {"clip_description": "A car.", "subject_registry": r} for r in ({}, {"x": first}, [second])
    ]
    with ScriptedServer(*replies) as server:
        memories = run(server, concurrency=1).memories
    assert subject_registry(memories) == {
        "red car": {
            "name": "The red car",
            "appearance": ["red", "dented"],
            "identity": ["a taxi"],
            "first_seen": "00:00:01",
        }
    }


@given(
    st.lists(
        st.sampled_from([*'{}[]:,"1 ', '"clip_description"', '"subject_registry"', '"a"', "null"])
    )
)
def test_any_reply_gives_text_or_a_value_error(pieces):
    try:
        assert parse_description("".join(pieces)).text
    except ValueError as error:
        assert str(error)
