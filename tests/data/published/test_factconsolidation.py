import pytest

from lab.data import load
from lab.errors import InputError

FACTS = """Facts:
0. Ada's boat is moored in Cork.
1. Ada's van is parked in Oslo.
2. Bo's boat is moored in Oslo.
3. Ada's boat is moored in Oslo.
"""


@pytest.fixture
def file(write):
    asked = {"questions": ["Where is Ada's boat moored?", "Bo's boat?"], "answers": [["Oslo"]] * 2}
    sources = ["factconsolidation_sh_6k", "factconsolidation_sh_32k", "factconsolidation_mh_6k"]
    return write(
        "f.json", [{"context": FACTS, **asked, "metadata": {"source": s}} for s in sources]
    )


def test_facts_lose_their_numbers_and_stale_answers_are_derived(file):
    data = load(file, size="6k")
    assert data.turns["text"].tolist() == [line[3:] for line in FACTS.splitlines()[1:]]
    labels = data.questions[["answers", "stale_answers", "evidence"]]
    assert labels.values.tolist() == [[["Oslo"], ["Cork"], []], [["Oslo"], [], []]]


def test_hop_and_size(file):
    assert load(file).conversation_ids == ["6k", "32k"]
    assert "stale_answers" not in load(file, hop="multi").questions
    with pytest.raises(InputError, match="Unknown size '7k'"):
        load(file, size="7k")


@pytest.mark.real_data
def test_the_published_file():
    data = load("factconsolidation")
    assert [len(part.turns) for part in data.conversations()] == [455, 2310, 4580, 18332]
    assert len(data.questions) == 400
    assert data.questions["stale_answers"].map(len).sum() == 274
