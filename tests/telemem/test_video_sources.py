"""`add_mm` with speech and the text on screen."""

import json

import pytest

from lab.errors import InputError, ModelError
from lab.models import ocr
from lab.telemem import Memory
from tests.scripted_server import Fault, ScriptedServer
from tests.video.making import colour_captions, solid, without_extras
from tests.video.recordings import heard_tones, laid_out, record, slide, spoken, tone


class Signboard:
    def read(self, image):
        return [ocr.Box("Platform nine", 0, 0, 10)]


@pytest.fixture
def ears(monkeypatch):
    without_extras(monkeypatch)
    with ScriptedServer(heard_tones) as server:
        yield server


@pytest.fixture
def eyes():
    with ScriptedServer(colour_captions) as server:
        yield server


@pytest.fixture
def talk(tmp_path):
    return record(tmp_path / "talk.mp4", laid_out(10, {4: tone("Violin")}), [solid("red")] * 10)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def config(ears, eyes, monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: True)
    monkeypatch.setattr(ocr, "revision", lambda: "1")
    monkeypatch.setattr(ocr, "load_ocr", Signboard)
    return {"vlm_client": eyes.url, "vlm_model": "eyes", "asr_client": ears.url}


def answer(question, out, **ids):
    return Memory().search_mm(question, out, **ids)[-1]["content"].splitlines()[1:]


def sources(memory):
    return sorted(clip.metadata["source"] for clip in memory.engine.select())


def test_one_query_searches_all_three_and_each_memory_names_its_source(config, talk, out, eyes):
    memory = Memory({"vlm": config})
    for _ in range(2):
        memory.add_mm(talk, out)
    for query, source in {"violin": "speech", "platform": "screen", "red wall": "caption"}.items():
        assert memory.search(query, limit=1)["results"][0]["metadata"]["source"] == source
    assert answer("violin", out)[0].endswith("] Said: The violin is here.")
    assert answer("platform", out)[0] == "[talk 00:00:00 to 00:00:10] On screen: Platform nine"
    assert sources(memory) == ["caption", "screen", "speech"]
    saved = json.loads((out / "captions" / "talk" / "captions.json").read_text())
    assert saved["0_10"] == {"caption": "A red wall.\nPlatform nine"}
    assert [request.path for request in eyes.requests] == ["/v1/chat/completions"]
    assert "violin" not in eyes.chats[0].text


def test_erasing_leaves_no_word_of_the_speech_or_the_screen(config, talk, out, tmp_path, lab_home):
    def holders():
        files = (f for folder in (tmp_path, lab_home) for f in folder.rglob("*") if f.is_file())
        return [f for f in files if b"violin" in f.read_bytes() or b"Platform" in f.read_bytes()]

    store = {"provider": "faiss", "config": {"path": str(tmp_path / "store")}}
    memory = Memory({"vlm": config, "vector_store": store})
    memory.add_mm(talk, out, user_id="ann")
    assert {file.parent.name for file in holders()} >= {"ckpt", "talk", "store"}
    memory.erase_mm("talk", user_id="ann")
    assert holders() == [] == sources(memory)


def test_an_audio_file_is_added_found_and_erased(ears, tmp_path, out, caplog):
    memo = record(tmp_path / "memo.m4a", laid_out(10, {4: tone("Kettle")}), codec="aac")
    with pytest.raises(InputError, match=r"\[speech\].*asr_client"):
        Memory().add_mm(memo, out)
    memory = Memory({"vlm": {"asr_client": ears.url}})
    memory.add_mm(memo, out)
    assert [line.partition("] ")[2] for line in answer("kettle", out)] == [
        "Said: The kettle is here."
    ]
    assert not caplog.text
    memory.erase_mm(memo)
    assert not list(out.glob("*/*"))


def test_a_missing_model_is_named_unless_its_source_is_turned_off(ears, talk, out, caplog):
    Memory({"vlm": {"asr_client": ears.url, "CAPTIONS": False}}).add_mm(talk, out)
    assert "talk.mp4: the text on screen was not read" in caplog.text and "[ocr]" in caplog.text
    assert answer("violin", out)[1:] == [
        "[talk] For want of a model, the text on screen was not read."
    ]


def test_a_failing_speech_model_is_raised_and_shown_and_the_rest_is_saved(config, talk, out, ears):
    memory = Memory({"vlm": config})
    ears.script(Fault(401))
    with pytest.raises(ModelError, match="Check the API key"):
        memory.add_mm(talk, out)
    assert sources(memory) == ["caption", "screen"] and "Not described" in answer("violin", out)[-1]
    ears.script(heard_tones)
    memory.add_mm(talk, out)
    assert sources(memory) == ["caption", "screen", "speech"]


def test_a_recording_in_which_nothing_is_found_is_an_error(ears, tmp_path, out):
    silence = record(tmp_path / "silence.wav", laid_out(5, {}))
    with pytest.raises(InputError, match="No speech was found"):
        Memory({"vlm": {"asr_client": ears.url}}).add_mm(silence, out)
    assert not ears.requests


def test_sound_is_sent_only_where_an_asr_key_says(ears, eyes, talk, out, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", ears.url)
    monkeypatch.setenv("OPENAI_API_KEY", "a-key")
    vlm = {"vlm_client": eyes.url, "OPENAI_API_KEY": "a-key"}
    Memory({"vlm": vlm}).add_mm(talk, out)
    Memory({"vlm": {**vlm, "asr_client": ears.url, "SPEECH": False}}).add_mm(talk, out)
    with pytest.raises(InputError, match="add asr_client or asr_api_key"):
        Memory({"vlm": {**vlm, "asr_model": "whisper-1"}}).add_mm(talk, out)
    assert not ears.requests


@pytest.mark.slow
def test_the_real_models_hear_and_read_a_talk(tmp_path, out):
    pytest.importorskip("rapidocr")
    sound = laid_out(5, {1: spoken("Please water the garden.")})
    talk = record(tmp_path / "talk.mp4", sound, [slide("Budget: 4,200 euros")] * 5)
    Memory({"vlm": {"CAPTIONS": False, "asr_model": "openai/whisper-tiny"}}).add_mm(talk, out)
    assert [line.partition("] ")[2] for line in answer("the budget", out)] == [
        "On screen: Budget: 4,200 euros",
        "Said: Please water the garden.",
    ]
