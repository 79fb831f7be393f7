import pytest

from lab.data import load
from lab.errors import InputError


@pytest.fixture
def folder(write):
    for name in ("clips/gate.mp4", "clips/gate.srt", "yard.webm"):
        write(name, name)
    return write("videos.csv", "path,video_id\nclips\\gate.mp4,\nyard.webm,007\n").parent


def test_videos_with_spans_and_turns(folder, write):
    write("turns.csv", "turn_id,text\nt1,A van came.\n")
    rows = ["A?,gate,1.5,1:02,", 'B?,,,,"007#t=0,4.0; t1"', "C?,lost,1,2,"]
    write("questions.csv", "\n".join(["question,video_id,start,end,evidence", *rows]))
    data = load(folder)
    (conversation,) = data.conversations()
    assert conversation.videos[["video_id", "path", "subtitles"]].values.tolist() == [
        ["gate", str(folder / "clips/gate.mp4"), str(folder / "clips/gate.srt")],
        ["007", str(folder / "yard.webm"), ""],
    ]
    assert data.questions["evidence"].tolist() == [["gate#t=1.5,62"], ["007#t=0,4", "t1"]]
    assert data.excluded["question"].tolist() == ["C?"]


def test_videos_alone_and_their_checksum(folder, write):
    before = load(folder)
    assert next(before.conversations()).turns.empty
    write("yard.webm", "filmed again")
    assert load(folder).checksum != before.checksum


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("gate;5;3", "ends at 3"),
        ("gate;5;", "needs a start and an end"),
        ("gate;1,250;2000", "'1,250' is not a clear time"),
        (";1;2", "need a video_id"),
    ],
)
def test_unclear_spans_are_refused(folder, write, row, message):
    write("questions.csv", f"question;video_id;start;end\nA?;{row}\n")
    with pytest.raises(InputError, match=f"line 2.*{message}"):
        load(folder)


def test_a_row_of_totals_is_not_read_as_a_question(folder, write):
    write("questions.csv", "question,video_id,start,end\nA?,gate,1,2\nTotal,gate,1,2\n")
    with pytest.raises(InputError, match="line 3: 'Total' labels a sum"):
        load(folder)


def test_a_missing_video_is_named(folder):
    (folder / "yard.webm").unlink()
    with pytest.raises(InputError, match=r"line 3: path 'yard\.webm' is not a file"):
        load(folder)


@pytest.mark.parametrize("name", ["talk.MP4", "talk.mp3", "talk.opus"])
def test_one_video_or_audio_file_is_a_dataset(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    for file in (name, "talk.vtt"):
        (tmp_path / file).write_text("Loading reads neither.")
    (tmp_path / "asked.csv").write_text("question,start,end\nWho spoke?,1,2\n")
    data = load(name, questions="asked.csv")
    assert data.videos.iloc[0].tolist()[1:] == [
        "talk",
        *(str(tmp_path / f) for f in (name, "talk.vtt")),
    ]
    assert list(data.questions["evidence"][0]) == ["talk#t=1,2"]
