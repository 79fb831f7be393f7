"""The benchmark's scripted recordings are what their labels say."""

import numpy as np
import pytest

from experiments.moments import terminal
from experiments.moments.recording import SCRIPT
from experiments.moments.scripted import SEEDS
from lab.video.decoding.reader import Video
from lab.video.pictures import alike


def test_no_seed_is_both_developed_on_and_reported():
    assert not set(SEEDS["development"]) & set(SEEDS["reported"])


def test_no_question_is_asked_of_two_moments():
    asked = [text for topic in SCRIPT["topics"] for key, text in topic.items() if "ask" in key]
    asked += [command["ask"] for command in SCRIPT["commands"]]
    asked += [text for photo in SCRIPT["photos"] for text in photo["ask"]]
    assert len(asked) == len(set(asked)) == 80


@pytest.mark.slow
def test_a_seed_gives_one_terminal_whose_moments_each_add_text(tmp_path, monkeypatch):
    monkeypatch.setattr(terminal, "COMMANDS", 2)
    one, again = tmp_path / "one.mp4", tmp_path / "again.mp4"
    questions = terminal.write_terminal(one, 5)
    assert terminal.write_terminal(again, 5) == questions
    assert one.read_bytes() == again.read_bytes()
    video = Video(one)
    assert video.duration == pytest.approx(questions[-1].end, abs=0.21)
    times = [0, *(question.end - 0.3 for question in questions)]
    first, second, third = (frame.image for frame in video.frames_at(times))
    assert not alike(first, second) and not alike(second, third)
    ink = [(np.asarray(image.convert("L")) < 180).sum() for image in (first, second, third)]
    assert ink == sorted(ink)
