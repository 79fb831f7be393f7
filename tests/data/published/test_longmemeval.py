import os
import pickle
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest

from lab.data import load


def record(question_id, filler="Fine."):
    gold = [
        {"role": "user", "content": "My cat is Luna.", "has_answer": True},
        {"role": "assistant", "content": "Nice.", "has_answer": False},
    ]
    other = [{"role": "user", "content": ""}, {"role": "assistant", "content": filler}]
    return {
        "question_id": question_id,
        "question_type": "single-session-user",
        "question": "My cat?",
        "answer": 3,
        "question_date": "2023/05/30 (Tue) 23:40",
        "haystack_dates": ["2023/05/22 (Mon) 02:21", "2023/05/20 (Sat) 02:21"],
        "haystack_session_ids": [f"answer_{question_id}", "filler"],
        "haystack_sessions": [gold, other],
        "answer_session_ids": [f"answer_{question_id}"],
    }


def test_labels_are_kept_out_of_the_turns(write):
    data = load(write("s.json", [record("q7"), record("q7_abs")]))
    assert data.turns["text"].tolist() == ["Fine.", "My cat is Luna.", "Nice."] * 2
    assert "answer" not in data.turns.to_csv() and "abs" not in data.turns.to_csv()
    labels = data.questions[["evidence", "evidence_sessions", "abstain", "answer"]]
    assert labels.values.tolist() == [[["s2:1"], ["s2"], False, "3"], [[], [], True, "3"]]
    assert data.questions["time"][0] == pd.Timestamp("2023-05-30 23:40Z")
    assert data.turns.dtypes.equals(load("sample").turns.dtypes)


def test_a_subset_travels_to_a_worker_without_the_turns(write):
    data = load(write("s.json", [record("a"), record("b", "word " * 20_000)]))
    packed = pickle.dumps(data.subset(["2"]))
    assert len(packed) < 20_000
    (conversation,) = pickle.loads(packed).conversations()
    assert len(conversation.turns["text"][0]) == 100_000
    assert conversation.questions["question_id"].tolist() == ["b"]


def test_a_large_file_is_never_whole_in_memory(write):
    load(write("small.json", [record("q")]))
    file = write("s.json", [record(f"q{n}", "word " * 50_000) for n in range(40)])
    tracemalloc.start()
    turns = sum(len(conversation.turns) for conversation in load(file).conversations())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert turns == 120
    assert peak < file.stat().st_size / 4


@pytest.mark.real_data
def test_the_published_excerpt():
    data = load(Path(os.environ["LAB_DATA"]) / "longmemeval/longmemeval_s_5q.json")
    assert data.questions["evidence"].map(len).tolist() == [2, 3, 2, 2, 0]
    assert all(part.turns["time"].is_monotonic_increasing for part in data.conversations())
