import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.data import load
from lab.data.published.locomo import turn_ids
from lab.errors import InputError


@pytest.fixture
def file(write):
    photo = {"blip_caption": "a photo of a kite", "query": "SECRET"}
    conversation = {
        "session_10": [{"speaker": "Bo", "dia_id": "D10:1", "text": "Later."}],
        "session_2": [{"speaker": "Ann", "dia_id": "D2:1", "text": "Look!", **photo}],
        "session_2_date_time": "1:56 pm on 8 May, 2023",
        "session_11_date_time": "1:00 pm on 9 June, 2023",
    }
    qa = [
        {"question": "When?", "answer": 2022, "evidence": ["D:2:01; D10:1", "D9:9"], "category": 2},
        {"question": "Why?", "answer": "No", "evidence": [], "category": 3},
        {"question": "Whose?", "adversarial_answer": "Bo", "evidence": ["D2:1"], "category": 5},
    ]
    sample = {"sample_id": "c", "conversation": conversation, "qa": qa, "observation": "SECRET"}
    return write("l.json", [sample])


def test_turns_and_labels(file):
    data = load(file)
    assert data.turns["text"].tolist() == ["Look! [photo: a photo of a kite]", "Later."]
    assert data.turns["time"][0] == pd.Timestamp("2023-05-08 13:56Z")
    assert "SECRET" not in data.turns.to_csv()
    assert data.questions[["evidence", "answer"]].values.tolist() == [[["D2:1", "D10:1"], "2022"]]
    assert data.excluded["reason"].tolist() == ["without evidence", "in category adversarial"]
    assert data.repairs["kind"].tolist() == ["evidence mended", "evidence that points nowhere"]


def test_adversarial_questions_are_an_option_and_have_no_answer(file):
    asked = load(file, categories="temporal, 5").questions
    assert asked[["answer", "abstain"]].values.tolist() == [["2022", False], ["", True]]
    with pytest.raises(InputError, match="category '6'"):
        load(file, categories=[6])


def test_corrections_stand_beside_the_original_labels(file, write):
    entry = {"question_id": "locomo_0_qa0", "question": "When?", "error_type": "TEMPORAL_ERROR"}
    entry |= {"correct_evidence": ["D10:1"], "correct_answer": "2021"}
    question = load(file, corrections=write("errors.json", [entry])).questions.iloc[0]
    assert (question.answer, question.corrected_answer) == ("2022", "2021")
    assert (question.evidence, question.corrected_evidence) == (["D2:1", "D10:1"], ["D10:1"])
    with pytest.raises(InputError, match="only the published file"):
        load(file, corrections=write("errors.json", [entry | {"question": "Other?"}]))


@given(
    st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99))),
    st.sampled_from(["D{}:{}", "D:{}:{}", "D{:02}:{:03}"]),
    st.sampled_from([" ", "; ", ",", "\n"]),
)
def test_ids_are_mended_however_they_are_written(pairs, form, gap):
    cited = gap.join(form.format(*pair) for pair in pairs)
    assert turn_ids(cited) == ["D{}:{}".format(*pair) for pair in pairs]


@given(st.text("D:0159;, x") | st.text())
def test_mending_twice_changes_nothing(cited):
    assert turn_ids(";".join(turn_ids(cited))) == turn_ids(cited)


@pytest.mark.real_data
def test_the_published_file():
    data = load("locomo", corrections=True)
    assert (len(data.turns), len(data.questions), len(data.excluded)) == (5882, 1536, 450)
    assert (pd.concat([data.questions, data.excluded])["correction"] != "").sum() == 156
    assert data.turns["time"].notna().all()
