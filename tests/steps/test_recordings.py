"""The steps that hear a recording and read its screen."""

import pytest

import lab
from lab.errors import InputError
from lab.steps.core.context import Context
from tests.scripted_server import Fault, ScriptedServer
from tests.video.making import colour_captions, solid, stripes, without_extras
from tests.video.recordings import heard_tones, laid_out, record, slide, spoken, tone

SRT = "1\n00:00:00,000 --> 00:00:12,000\nLunch is ready.\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    without_extras(monkeypatch)
    record(tmp_path / "memo.mp3", laid_out(12, {2: tone("Kettle"), 8: tone("Violin")}))
    record(tmp_path / "wall.mp4", laid_out(12, {5: tone("Harbour")}), [solid("red")] * 12)
    (tmp_path / "videos.csv").write_text("path\nmemo.mp3\nwall.mp4\n")
    rows = ["question,video,start,end", "violin,memo,8,10", "harbour,wall,5,7", "red,wall,0,12"]
    (tmp_path / "questions.csv").write_text("\n".join(rows))
    return tmp_path


def memories(steps, path):
    table = steps.run({"videos": lab.load(path).videos}, Context())
    return list(zip(table["memory_id"], table["text"], strict=True))


def test_one_query_searches_audio_files_speech_and_captions(folder):
    with ScriptedServer(heard_tones) as ears, ScriptedServer(colour_captions) as eyes:
        steps = (
            lab.Adaptive() >> lab.Caption(llm=eyes.config()) >> lab.Transcribe(llm=ears.config())
        )
        report = lab.compare({"all": steps >> lab.BM25()}, lab.load(folder))
    assert report.run.scores.set_index("metric")["mean"]["moment_recall@1"] == 1
    assert "The violin is here." in report.save(folder / "run").read_text()


def test_subtitles_are_taken_in_place_of_the_sound(folder):
    for name in ("memo", "wall"):
        (folder / f"{name}.srt").write_text(SRT)
    with ScriptedServer(heard_tones) as ears, ScriptedServer(colour_captions) as eyes:
        step = lab.Transcribe(llm=ears.config())
        assert memories(step, folder / "memo.mp3") == [("memo#t=0,12", "Lunch is ready.")]
        both = memories(
            step >> lab.Adaptive() >> lab.Caption(llm=eyes.config()), folder / "wall.mp4"
        )
        assert len(dict(both)) == len(both) > 1 and not ears.requests
        heard = memories(
            lab.Transcribe(llm=ears.config(), use_subtitles=False), folder / "wall.mp4"
        )
    assert [text for _, text in heard] == ["The harbour is here."]


def test_a_failing_speech_model_fails_the_pipeline(folder):
    with ScriptedServer(Fault(500)) as server:
        run = lab.compare({"down": lab.Transcribe(llm=server.config()) >> lab.BM25()}, folder).run
    assert not run.ok


def test_a_video_with_no_sound_is_named(folder, caplog):
    assert memories(lab.Transcribe(), stripes(folder / "mute.mp4", 1, "red")) == []
    assert "No speech was found in" in caplog.text


def test_the_video_pipeline_says_what_it_lacked(folder, caplog):
    steps = lab.Adaptive() >> lab.Watch()
    with pytest.raises(InputError, match=r"\[vision\].*\[speech\].*\[ocr\].*\.srt"):
        memories(steps, folder / "wall.mp4")
    for name in ("memo", "wall"):
        (folder / f"{name}.srt").write_text(SRT)
    run = lab.compare({"video": lab.pipeline("video")}, folder).run
    assert run.ok and "since the ocr extra is not installed" in str(run.record)
    assert "wall.mp4: the pictures were not described, and the text on screen" in caplog.text


def test_a_search_of_one_recording_takes_the_video_pipeline(folder):
    (folder / "memo.srt").write_text(SRT)
    assert lab.search(folder / "memo.mp3", "lunch")["text"].tolist() == ["Lunch is ready."]


@pytest.mark.slow
def test_six_slides_that_differ_by_a_price_are_each_found_and_so_is_the_speech(tmp_path):
    pytest.importorskip("rapidocr")
    prices = [30, 35, 38, 80, 85, 88]
    slides = [slide("Team plan", f"Price per seat: ${price}") for price in prices]
    sound = laid_out(60, {42: spoken("The warehouse will close in March.")})
    path = record(tmp_path / "talk.mp4", sound, [s for s in slides for _ in range(10)])
    rows = [
        f"When was the price per seat ${p}?,{10 * n},{10 * n + 10}" for n, p in enumerate(prices)
    ]
    asked = tmp_path / "questions.csv"
    asked.write_text("\n".join(["question,start,end", *rows, "What is being shut down?,42,44"]))
    steps = lab.Adaptive() >> lab.ReadText() >> lab.Transcribe(model="openai/whisper-tiny")
    run = lab.compare(
        {"talk": steps >> lab.pipeline("video").steps[-1]}, lab.load(path, questions=asked)
    ).run
    assert run.scores.set_index("metric")["mean"]["moment_recall@1"] == 1
