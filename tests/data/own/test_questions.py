import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.data import load
from lab.data.own.cells import as_list
from lab.data.own.questions import split_evidence
from lab.errors import InputError

TURNS = pd.DataFrame(
    {"conversation_id": ["a", "a", "a", "b"], "turn_id": ["1", "1.10", "x y", "9"], "text": "Hi"}
)


def ask(turns=TURNS, **columns):
    return load(turns=turns, questions=pd.DataFrame({"question": "Who?", **columns}))


@pytest.mark.parametrize(
    "cited",
    ["1;1.10", " 1 ; 1.10; ", "1, 1.10", "1 1.10", "[1, 1.10]", "['1' '1.10']", ["1.0", "1.10"]],
)
def test_ways_to_list_evidence(cited):
    assert ask(evidence=[cited]).questions["evidence"][0] == ["1", "1.10"]


def test_a_question_goes_to_the_conversation_of_its_evidence():
    asked = ask(evidence=["x y", 9]).questions
    assert asked[["conversation_id", "question_id"]].values.tolist() == [["a", "q1"], ["b", "q1"]]


def test_evidence_that_points_nowhere_is_named(caplog):
    data = ask(conversation_id="a", evidence=["1;9", "404", "", ""], abstain=[0, 0, 0, "Yes"])
    assert data.questions["evidence"].tolist() == [["1"], []]
    assert data.excluded["reason"].tolist() == ["whose evidence points nowhere", "without evidence"]
    assert data.repairs["item"].tolist() == ["q1", "q2"]
    assert "'404' is not in its conversation" in caplog.text


def test_answers_alone_are_labels_too():
    data = ask(conversation_id="a", answer=["Ann", ""], choices=['["Ann", "Bo; Cy"]', ""])
    assert data.questions[["answer", "choices"]].values.tolist() == [["Ann", ["Ann", "Bo; Cy"]]]
    assert len(data.excluded) == 1


def test_turns_without_ids_count_from_one(caplog):
    turns = pd.DataFrame({"text": ["first", "second"]})
    assert ask(turns, evidence=["2"]).turns.set_index("turn_id")["text"]["2"] == "second"
    assert "numbered from 1" in caplog.text
    with pytest.raises(InputError, match="row 2 cites turn 0"):
        ask(turns, evidence=[1, 0])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"gold": ["1"]}, "no 'evidence' column.*gold"),
        ({"evidence": ["1"], "conversation_id": "c"}, "row 1: Unknown conversation_id 'c'"),
        ({"evidence": ["1;9"]}, "2 of the 2 conversations"),
        ({"evidence": ["1", "1"], "question_id": "q"}, "row 2: duplicate question_id 'q'"),
        ({"evidence": ["1"], "question": " "}, "question is empty"),
        ({"evidence": ["1"], "abstain": "maybe"}, "neither yes nor no"),
    ],
)
def test_unusable_questions_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        ask(**columns)


IDS = st.lists(st.text(min_size=1).map(str.strip).filter(bool), unique=True)


@given(IDS, st.sampled_from([json.dumps, str, list]))
def test_any_ids_survive_being_written_as_a_list(ids, written):
    assert split_evidence(as_list(written(ids), "here"), set(ids)) == ids


@given(st.text("[]'\"\\,;| \n01.xN{") | st.text(), st.booleans())
def test_any_cell_gives_ids_and_invents_none(text, bracketed):
    ids = split_evidence(as_list(f"[{text}]" if bracketed else text, "here"), {"1", "x"})
    assert all(isinstance(name, str) and name and name == name.strip() for name in ids)
    assert "x" in text or "x" not in ids
