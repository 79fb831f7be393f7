import pickle

import pandas as pd
import pytest

from lab.data import load
from lab.data.checkup import checkup
from lab.errors import InputError


@pytest.fixture(scope="module")
def sample():
    return load("sample")


def test_the_sample_is_clean_and_called_model_labelled(sample):
    assert (len(sample.conversation_ids), len(sample.turns), len(sample.questions)) == (4, 204, 64)
    assert sample.repairs.empty and sample.excluded.empty
    assert "model-labelled" in repr(sample)
    assert (sample.turns.groupby("conversation_id")["session_id"].nunique() == 5).all()
    assert set(sample.turns["role"]) == {"", "user", "assistant"}


def test_a_stale_answer_of_the_sample_was_said_before_its_evidence(sample):
    checked = 0
    for conversation in sample.conversations():
        turns = conversation.turns
        for question in conversation.questions.itertuples():
            before = turns["text"][: turns["turn_id"].tolist().index(question.evidence[0])]
            for stale in question.stale_answers:
                assert stale in " ".join(before)
                checked += 1
    assert checked == 12


def test_conversations_partition_the_tables(sample):
    parts = list(sample.conversations())
    assert [part.id for part in parts] == sample.conversation_ids
    for name in ("turns", "questions"):
        joined = pd.concat([getattr(part, name) for part in parts], ignore_index=True)
        pd.testing.assert_frame_equal(joined, getattr(sample, name))


def test_a_subset_keeps_the_order_and_has_its_own_checksum(sample):
    part = pickle.loads(pickle.dumps(sample.subset(["assistant", "bakery"])))
    assert part.conversation_ids == ["bakery", "assistant"]
    assert set(part.questions["conversation_id"]) == {"bakery", "assistant"}
    assert part.checksum not in (sample.checksum, sample.subset("bakery").checksum)
    assert part.origin == {"source": "sample", "conversations": ["bakery", "assistant"]}
    with pytest.raises(InputError, match="Did you mean 'bakery'"):
        sample.subset(["bakry"])


@pytest.mark.parametrize("column", ["text", "speaker", "turn_id", "evidence", "answer"])
def test_the_checksum_follows_the_content(sample, column):
    turns, questions = sample.turns.copy(), sample.questions.copy()
    assert load(turns=turns, questions=questions).checksum == sample.checksum
    table = turns if column in turns else questions
    table.at[0, column] = ["s1:1"] if column == "evidence" else "changed"
    assert load(turns=turns, questions=questions).checksum != sample.checksum


def test_text_stays_text_in_a_notebook_and_a_terminal():
    attack = "<script>alert(1)</script>"
    data = load(
        turns=pd.DataFrame({"turn_id": ["a"], "text": [f"{attack}\x1b[2J"]}),
        questions=pd.DataFrame({"question": [attack], "evidence": ["a"], "category": [attack]}),
        name=attack,
    )
    assert "<script>" not in data._repr_html_()
    assert data._repr_html_().count("&lt;script&gt;") >= 4
    assert "\x1b" not in checkup(data)
