import pandas as pd
import pytest

import lab
from lab.data import load
from lab.data.options import parse_options
from lab.errors import InputError


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("locmo", {}, "Did you mean 'locomo'"),
        ("logs/chat.json", {}, "no file or folder"),
        ("sample", {"dayfrist": True}, "Did you mean 'dayfirst'"),
        ("sample", {"dayfirst": "no"}, "true or false"),
        ("sample", {"timezone": "Mars/Base"}, "Unknown time zone"),
        ("longmemeval", {"size": 3}, "Unknown option 'size'"),
        (None, {}, "name or path"),
        (pd.DataFrame({"text": ["a"]}), {}, r"load\(turns="),
        (None, {"turns": [{"text": "a"}]}, "must be a DataFrame"),
    ],
)
def test_bad_arguments_are_refused(source, options, message):
    with pytest.raises(InputError, match=message):
        load(source, **options)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", [{"haystack_sessions": []}], "not in the longmemeval format.*'question_id'"),
        ("a.json", [{"qa": [], "conversation": None}], "not in the locomo format"),
        ("a.json", '[{"haystack_sessions": [', "not valid JSON"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", [1, 2], "item 1: expected an object"),
        ("a.json", "", "holds no turns"),
        ("a.xlsx", "PK", "Save it as CSV"),
        ("a.parquet", "PAR1", "not a whole Parquet file"),
        ("a.zip", "PK", "cannot be unpacked"),
    ],
    ids=range(9),
)
def test_a_broken_file_is_named(write, name, content, message):
    with pytest.raises(InputError, match=message):
        load(write(name, content))


def test_a_folder_without_a_dataset_lists_what_it_holds(write):
    with pytest.raises(InputError, match=r"holds notes\.md.*turns\.csv"):
        load(write("notes.md", "hello").parent)


def test_the_origin_loads_the_same_data_from_another_folder(write, monkeypatch):
    write("asked.csv", "question,evidence\nWho?,a\n")
    monkeypatch.chdir(write("log.csv", "turn_id,text\na,Hello\n").parent)
    data = load("log.csv", questions="asked.csv")
    monkeypatch.chdir("..")
    assert load(**data.origin).checksum == data.checksum
    assert load(data) is data


def test_datasets_lists_the_cards_without_downloading(monkeypatch, lab_home):
    monkeypatch.delenv("LAB_DATA", raising=False)
    listed = lab.datasets().set_index("name")
    assert listed.index[listed["on_disk"]].tolist() == ["sample"]
    assert listed.loc["locomo", "licence"] == "CC BY-NC 4.0"
    assert not list(lab_home.iterdir())


def test_options_from_a_command_line():
    assert parse_options(["dayfirst=False", "size = 6k"]) == {"dayfirst": False, "size": "6k"}
    with pytest.raises(InputError, match="NAME=VALUE"):
        parse_options(["dayfirst"])
