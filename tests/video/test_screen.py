import socket
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.errors import MissingExtraError, ModelError
from lab.models import ocr
from lab.models.ocr import Box
from lab.video.checkpoints import Checkpoints
from lab.video.decoding.reader import Video
from lab.video.sampling.samplers import FixedRateSampler
from lab.video.screen import Line, Screen, lines_of, read_screens, states
from tests.video.making import colour_of, encode, stripes, without_extras
from tests.video.recordings import slide


def texts(*screens):
    """Gives the states of screens that last a second each. A line in capitals is a heading."""
    lines = [[Line(t, 40 if t.isupper() else 20) for t in screen] for screen in screens]
    return list(states(Screen(n, n + 1, own) for n, own in enumerate(lines)))


def read(path, cache=None):
    samples = FixedRateSampler(fps=1).sample(Video(path))
    return read_screens("v", path, samples, Checkpoints(cache))


def test_boxes_side_by_side_make_a_line_and_lone_signs_are_dropped():
    boxes = [Box("$30■", 300, 98, 131), Box("Seat", 10, 100, 130), Box("Plans", 10, 10, 60)]
    signs = [Box("X", 0, 200, 220), Box("--", 0, 300, 320)]
    assert [line.text for line in lines_of(boxes + signs)] == ["Plans", "Seat $30"]


def test_a_slide_with_one_changed_line_is_kept_whole():
    first, second = (["PLANS", "Billed yearly", f"Seat: ${price}"] for price in (30, 45))
    respaced = [*first[:2], "seat:$3O"]
    assert texts(first, respaced, second, [], second) == [
        (0, 2, "PLANS\nBilled yearly\nSeat: $30"),
        (2, 3, "PLANS\nBilled yearly\nSeat: $45"),
        (4, 5, "PLANS\nBilled yearly\nSeat: $45"),
    ]


def test_a_line_that_is_added_is_remembered_once_under_its_heading():
    assert [text for _, _, text in texts(["RISKS", "Cost"], ["RISKS", "Cost", "Delay"])] == [
        "RISKS\nCost",
        "RISKS\nDelay",
    ]


def test_a_terminal_that_scrolls_gives_its_new_lines():
    log = [f"worker {n:02} copied the block to disk" for n in range(30)]
    screens = [["File Edit View", *log[top : top + 20], "utf-8 main"] for top in (0, 1, 3)]
    assert [text for _, _, text in texts(*screens)[1:]] == [log[20], "\n".join(log[21:23])]


@given(st.lists(st.lists(st.sampled_from(["TOP", "ab", "abc", "a b", "word " * 70]), max_size=4)))
def test_every_line_is_in_the_memory_of_the_time_when_it_appeared(screens):
    found = texts(*screens)
    for time, (before, now) in enumerate(pairwise([[], *screens])):
        shown = [text for start, end, text in found if start <= time < end]
        for line in now:
            if line.replace(" ", "") not in [old.replace(" ", "") for old in before]:
                assert line in shown[0].split("\n")


def test_each_picture_is_read_once_and_a_failed_one_is_reported_and_retried(tmp_path, monkeypatch):
    seen, broken = [], {"green"}

    class NamingColours:
        def read(self, image):
            seen.append(colour := colour_of(image))
            if colour in broken:
                raise ModelError("Out of memory.")
            return [Box(colour, 0, 0, 10)]

    monkeypatch.setattr(ocr, "revision", lambda: "1")
    monkeypatch.setattr(ocr, "load_ocr", NamingColours)
    path = stripes(tmp_path / "v.mp4", 4, "red", "green", "blue")
    result = read(path, tmp_path)
    assert [memory.text for memory in result.memories] == ["red", "blue"]
    with pytest.raises(ModelError, match=r"v#t=3.5,7.5.*Out of memory"):
        result.check()
    broken.clear()
    assert [memory.text for memory in read(path, tmp_path).memories] == ["red", "green", "blue"]
    assert sorted(seen) == ["blue", "green", "green", "red"]


def test_without_the_extra_the_error_names_it(tmp_path, monkeypatch):
    without_extras(monkeypatch)
    with pytest.raises(MissingExtraError, match=r"\[ocr\]"):
        read(stripes(tmp_path / "v.mp4", 1, "red"))


@pytest.mark.slow
def test_one_digit_of_a_14_px_line_makes_a_new_state_and_nothing_is_fetched(tmp_path, monkeypatch):
    pytest.importorskip("rapidocr")
    lines = [f"$ kubectl rollout undo deploy/api --to-revision={n}" for n in (13, 18)]
    path = encode(tmp_path / "v.mp4", [slide(terminal=t) for t in lines for _ in range(2)], 1)
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address))
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: attempts.append(address))
    monkeypatch.setattr(ocr, "load_ocr", ocr.OCR)
    assert [memory.text for memory in read(path).memories] == lines
    assert not attempts
