import pandas as pd
import pytest

from lab.data import load


@pytest.mark.parametrize("place", ["", "probing_questions/"])
def test_a_folder_of_chats(write, tmp_path, place):
    exchange = [
        {"role": "user", "id": 0, "time_anchor": "March-05-2024", "content": "a -> b? ->-> 1,N/A"},
        {"role": "assistant", "id": 1, "content": "Yes. ->->  2,14"},
    ]
    questions = {
        "abstention": [{"question": "Who?", "ideal_response": "Not said."}],
        "knowledge_update": [
            {"question": "What?", "answer": "b", "source_chat_ids": {"old": [0], "new": [[1], 0]}}
        ],
    }
    for name in ("10", "2"):
        write(f"{name}/chat.json", [{"batch_number": 1, "time_anchor": None, "turns": [exchange]}])
        write(f"{name}/{place}probing_questions.json", questions)
    assert load(tmp_path).conversation_ids == ["2", "10"]
    data = load(tmp_path / "2")
    assert data.turns[["role", "text"]].values.tolist() == [
        ["user", "a -> b?"],
        ["assistant", "Yes."],
    ]
    assert (data.turns["time"] == pd.Timestamp("2024-03-05", tz="UTC")).all()
    assert data.questions["evidence"].tolist() == [["0", "1"]]
    assert load(tmp_path / "2", abstention=True).questions["abstain"].tolist() == [True, False]


@pytest.mark.real_data
def test_the_published_files():
    data = load("beam")
    assert (len(data.turns), len(data.questions)) == (2432, 179)
    assert not data.turns["text"].str.contains("->->").any()
    assert data.turns["time"].notna().all() and (data.questions["answer"] != "").all()
