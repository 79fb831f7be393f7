import csv
import io
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.data import load
from lab.errors import InputError

HEADER = ["conversation_id", "turn_id", "speaker", "text", "time"]
ROWS = [
    ["007", "1.10", "Zoë", 'Porto, at last; "home"\nnow', "2024-03-25 09:30"],
    ["007", "1.1", "", "NA", "2024-04-02 18:00"],
    ["007", "002", "Bo", "null", ""],
]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


CLEAN = as_csv([HEADER, *ROWS])
SAVED = {
    "clean": CLEAN,
    "semicolons": as_csv([HEADER, *ROWS], delimiter=";"),
    "tabs": as_csv([HEADER, *ROWS], delimiter="\t"),
    "all quoted": as_csv([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "excel": "\ufeffsep=;\r\n" + as_csv([HEADER, *ROWS], delimiter=";").replace("\n", "\r\n"),
    "headers": as_csv([["Conversation ID", " Turn-Id", "Author", "TEXT", "Timestamp"], *ROWS]),
    "title": 'Our "text, exported\ntext\n\n' + CLEAN,
    "empty rows": as_csv([HEADER, [], ROWS[0], [""] * 5, *ROWS[1:], []]),
    "joined files": as_csv([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "index column": as_csv([["", *HEADER], *([n, *row] for n, row in enumerate(ROWS))]),
    "day first": CLEAN.replace("2024-03-25", "25.03.2024").replace("2024-04-02", "02.04.2024"),
    "month first": CLEAN.replace("2024-03-25", "3/25/24").replace("2024-04-02", "4/2/24"),
    "date and time": as_csv([[*HEADER[:4], "date", "time"], *(r[:4] + r[4].split() for r in ROWS)]),
}


def cells(data):
    times = data.turns["time"].dt.strftime("%Y-%m-%d %H:%M").fillna("")
    return data.turns.assign(time=times)[HEADER].values.tolist()


@pytest.mark.parametrize("how", SAVED)
def test_a_csv_as_people_save_it(write, how):
    assert cells(load(write("turns.csv", SAVED[how]).parent)) == ROWS


def test_every_file_type_gives_the_same(write, tmp_path):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    frame.assign(time=pd.to_datetime(frame["time"])).to_parquet(tmp_path / "a.parquet")
    lines = "\n\n".join(map(json.dumps, frame.to_dict("records"))).replace('"1.10"', "1.10")
    for source in (tmp_path / "a.parquet", write("a.jsonl", lines)):
        assert cells(load(source)) == ROWS
    assert cells(load(turns=frame.set_index("turn_id"))) == ROWS


@given(
    st.lists(st.text('ab ,;"\n\t|é', min_size=1).map(str.strip).filter(bool), min_size=1),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_a_csv(tmp_path_factory, texts, delimiter):
    file = tmp_path_factory.getbasetemp() / "any.csv"
    rows = [["turn_id", "text"], *enumerate(texts)]
    file.write_text(as_csv(rows, delimiter=delimiter), encoding="utf-8")
    assert load(file).turns["text"].tolist() == texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("turn_id,words\n1,Hi\n", "no 'text' column; it has 'turn_id', 'words'"),
        ("turn_id,text\n1,Hi\n2,Ho\n1,Ha\n", "line 4: duplicate turn_id '1'.*line 2"),
        ("turn_id,text\n1,Hi, there\n", "line 2: 3 cells under 2 headers"),
        ('turn_id,text\n1,"Hi\n2,Ho\n', "line 2: a quote is not closed"),
        ("text,time\nHi,03/04/2024\n", "line 2.*'03/04/2024'.*dayfirst"),
        ("text,Text\nHi,Ho\n", "'text' is there twice"),
        ("conversation_id,text\na,Hi\n,Ho\n", "line 3: conversation_id is empty"),
        ("turn_id,text\n", "holds no turns"),
        ("text\n" + "a" * 1_000_001, "line 2: the text's length is 1,000,001"),
    ],
    ids=range(9),
)
def test_what_is_unclear_is_refused_with_its_place(write, content, message):
    with pytest.raises(InputError, match=message):
        load(write("turns.csv", content))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_refused(tmp_path, encoding):
    (tmp_path / "turns.csv").write_text(CLEAN, encoding=encoding)
    with pytest.raises(InputError, match=r"turns\.csv, line \d: this is not UTF-8"):
        load(tmp_path)


def test_two_tables_of_one_name_are_refused(write):
    write("turns.jsonl", [{"text": "Hi"}])
    with pytest.raises(InputError, match="Keep one"):
        load(write("Turns.csv", "text\nHi\n").parent)


def test_a_newest_first_export_is_put_in_order(write):
    data = load(write("a.csv", "text,time\nc,2024-01-02\nb,2024-01-01\na,2024-01-01\n"))
    assert data.turns[["text", "turn_id"]].values.tolist() == [["a", "3"], ["b", "2"], ["c", "1"]]
    assert data.repairs["kind"].tolist() == ["conversations sorted by time"]


def test_gaps_in_a_dataframe_and_columns_that_may_be_labels():
    frame = {"turn_id": [7, None, 9], "text": ["a", "b", None], "has_answer": [True] * 3}
    data = load(turns=pd.DataFrame(frame))
    assert data.turns["turn_id"].tolist() == ["7", "row-2"]
    assert "has_answer" not in data.turns
    assert data.repairs["kind"].tolist() == [
        "turns without text",
        "unused columns",
        "speakers unknown",
    ]


def test_half_an_emoji_does_not_stop_the_load(write):
    assert load(write("a.jsonl", '{"text": "cut \\ud83d"}')).turns["text"][0] == "cut ?"
