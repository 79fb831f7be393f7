from contextlib import suppress

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lab
from lab.errors import InputError
from lab.video.subtitles import Cue, read_subtitles, read_track
from tests.video.making import stripes

SRT = "1\n00:00:01,000 --> 00:00:03,500\nGood\nmorning.\n\n2\n00:01:04,250 --> 00:01:06,000\n1984\n"
CUES = [Cue(1, 3.5, "Good morning."), Cue(64.25, 66, "1984")]
VTT = """WEBVTT - a title
Kind: captions

STYLE
::cue { color: red }

NOTE made for a test

opening
00:01.000 --> 00:03.500 align:start position:10%
<c.loud>Good</c> <00:02.000>morning.

NOTE
two lines
of comment

the year
00:01:04.250 --> 00:01:06.000
1984
"""
SAVED = {
    "plain": SRT,
    "a BOM and CRLF": "\ufeff" + SRT.replace("\n", "\r\n"),
    "CR": SRT.replace("\n", "\r"),
    "dots": SRT.replace(",", "."),
    "short fields": SRT.replace("00:00:03,500", "0:0:3,5").replace(" --> ", "-->"),
    "no blank lines": SRT.replace("\n\n", "\n").strip(),
    "many blank lines": "\n\n" + SRT.replace("\n", "  \n\n"),
    "no numbers": SRT.replace("1\n00", "00").replace("2\n00", "00"),
    "markup": SRT.replace("Good", '{\\an8}<font color="#fff"><I>Good</I></font>'),
    "positions": SRT.replace("03,500", "03,500  X1:10 X2:20"),
    "out of order": "\n\n".join(reversed(SRT.split("\n\n"))),
    "an empty cue": SRT + "\n3\n00:02:00,000 --> 00:02:01,000\n\n",
    "WebVTT": VTT,
}


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "s.srt").write_bytes(text.encode(encoding))
    return read_subtitles(tmp_path / "s.srt")


@pytest.mark.parametrize("way", SAVED)
def test_files_as_people_save_them(tmp_path, way):
    assert read(tmp_path, SAVED[way]) == CUES


def test_voices_entities_and_signs_that_are_no_markup(tmp_path):
    text = "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ann Lee>Q&amp;A: 1 < 2 --> 成都 <sigh></v>\n"
    assert read(tmp_path, text) == [Cue(1, 2, "Ann Lee: Q&A: 1 < 2 --> 成都 <sigh>")]


def test_scrolling_captions_give_each_line_once(tmp_path):
    cues = [
        "00:01.000 --> 00:02.000\n \none",
        "00:02.000 --> 00:02.010\none\n ",
        "00:02.010 --> 00:04.000\none\ntwo",
    ]
    assert [cue.text for cue in read(tmp_path, "\n\n".join(["WEBVTT", *cues]))] == ["one", "two"]


@pytest.mark.parametrize(
    "timing",
    ["00:01:04,250 --> soon", "00:01:04,250 -> 00:01:06,000", "00:01:04,250 --> 00:00:06,000"],
)
def test_a_bad_timing_is_named_with_its_line(tmp_path, timing):
    with pytest.raises(InputError, match=r"s\.srt, line 7"):
        read(tmp_path, SRT.replace("00:01:04,250 --> 00:01:06,000", timing))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named(tmp_path, encoding):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read(tmp_path, SRT.replace("Good", "Café"), encoding)


@pytest.mark.parametrize(
    "text", ["", "Just a transcript.", "[Script Info]\nDialogue: 0,0:00:01.00"]
)
def test_a_file_without_cues_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="holds no subtitles"):
        read(tmp_path, text)


@given(st.lists(st.sampled_from((VTT + SRT).split("\n")) | st.text(max_size=12), max_size=20))
def test_any_text_gives_cues_or_our_error(tmp_path, lines):
    with suppress(InputError):
        cues = read(tmp_path, "\n".join(lines))
        assert all(cue.text and 0 <= cue.start <= cue.end for cue in cues)


def srt(*cues):
    timed = (f"00:00:{start:06.3f} --> 00:00:{end:06.3f}\n{text}" for start, end, text in cues)
    return "\n\n".join(f"{n}\n{cue}" for n, cue in enumerate(timed, 1)).replace(".", ",")


@pytest.mark.parametrize(
    "cues",
    [
        [
            (1, 2, " \na"),
            (2, 2.01, "a\n "),
            (2.01, 4, "a\nb"),
            (4, 4.01, "b\n "),
            (4.01, 6, "b\nc"),
        ],
        [(1, 2, "a"), (2.001, 3, "a\nb"), (3.001, 4, "a\nb\nc"), (4.001, 5, "b\nc")],
    ],
)
def test_scrolling_captions_in_srt_give_each_line_once(tmp_path, cues):
    assert [cue.text for cue in read(tmp_path, srt(*cues))] == ["a", "b", "c"]


def test_what_was_said_twice_stays(tmp_path):
    assert len(read(tmp_path, srt((1, 2, "No"), (2, 3, "No"), (3, 4, "Yes")))) == 3


def test_unpadded_times_count_milliseconds(tmp_path):
    text = "WEBVTT\n\n0:0:7.90 --> 0:0:7.450\nYes.\n\n0:1:10.5 --> 0:1:12.0\nNo.\n"
    assert read(tmp_path, text) == [Cue(7.09, 7.45, "Yes."), Cue(70.005, 72, "No.")]
    assert read(tmp_path, "0:0:1.5 --> 0:0:2.25\nHi") == [Cue(1.5, 2.25, "Hi")]


def test_a_track_inside_the_video_is_used_when_there_is_no_file(tmp_path):
    silent = stripes(tmp_path / "silent.mp4", 4, "red")
    (tmp_path / "said.srt").write_text(
        srt((1, 2.5, "<i>Café</i>\nopens"), (3, 3.5, "1984")), "utf-8"
    )
    with (
        av.open(silent) as video,
        av.open(tmp_path / "said.srt") as text,
        av.open(tmp_path / "talk.mkv", "w") as output,
    ):
        copies = [output.add_stream_from_template(source.streams[0]) for source in (video, text)]
        for source, copy in zip((video, text), copies, strict=True):
            for packet in filter(lambda packet: packet.size, source.demux()):
                packet.stream = copy
                output.mux(packet)
    assert read_track(tmp_path / "talk.mkv") == [Cue(1, 2.5, "Café opens"), Cue(3, 3.5, "1984")]
    assert read_track(silent) == []
    (tmp_path / "videos.csv").write_text("path\ntalk.mkv\n")
    (tmp_path / "questions.csv").write_text("question,video_id,start,end\nWhat opens?,talk,1,3.5\n")
    report = lab.compare({"said": lab.Subtitles() >> lab.BM25()}, lab.load(tmp_path))
    assert "said scores moment_recall@1 1.000" in str(report)
