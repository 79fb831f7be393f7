import numpy as np
import pytest

import lab
from lab.telemem import Memory

pytestmark = [pytest.mark.real_data, pytest.mark.slow]


def recalls(memory, conversation):
    for turn in conversation.turns.itertuples():
        memory.add(
            {"role": "user", "name": turn.speaker, "content": turn.text},
            user_id=conversation.id,
            metadata={"session_id": turn.session_id, "turn": turn.turn_id},
            timestamp=turn.time,
            infer=False,
        )
    for question in conversation.questions.itertuples():
        hits = memory.search(question.question, user_id=conversation.id, limit=10)["results"]
        found = {hit["metadata"]["turn"] for hit in hits}
        yield len(found.intersection(question.evidence)) / len(set(question.evidence))


def test_locomo_fed_turn_by_turn_is_recalled_as_in_the_experiment():
    data = lab.load("locomo")
    with Memory() as memory:
        served = np.mean([r for each in data.conversations() for r in recalls(memory, each)])
    measured = lab.compare(["default"], data, metrics=["recall@10"]).table()["recall@10"].iloc[0]
    print(f"recall@10: {served:.3f} through the API, {measured:.3f} in the experiment")
    assert served == pytest.approx(measured, abs=0.02)
