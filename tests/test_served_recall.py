"""Real conversations, fed a turn a call through each API with its defaults.

It feeds two conversations of each dataset, or all of them if `LAB_ALL_CONVERSATIONS` is set.
"""

import os
from functools import cache

import numpy as np
import pytest

import lab
import lab.mem0
import lab.telemem
from lab.extremis import Config, Extremis

pytestmark = pytest.mark.slow


def through_memory(api, conversation):
    """Gives the turns that are stored, and each question's top ten."""
    with api() as memory:
        for turn in conversation.turns.itertuples():
            memory.add(
                {"role": "user", "name": turn.speaker, "content": turn.text},
                user_id=conversation.id,
                metadata={"session_id": turn.session_id, "turn": turn.turn_id},
                timestamp=turn.time,
            )
        replies = [memory.get_all(user_id=conversation.id, top_k=10**6)] + [
            memory.search(question, user_id=conversation.id, top_k=10)
            for question in conversation.questions["question"]
        ]
    return [{record["metadata"]["turn"] for record in reply["results"]} for reply in replies]


def through_extremis(conversation):
    with Extremis(Config(namespace=conversation.id, _env_file=None)) as agent:
        for turn in conversation.turns.itertuples():
            details = {"speaker": turn.speaker, "turn": turn.turn_id}
            agent.remember(turn.text, "user", turn.session_id, details, timestamp=turn.time)
        lists = [agent.get_local_store().list_recent(limit=10**6)] + [
            [result.memory for result in agent.recall(question)]
            for question in conversation.questions["question"]
        ]
    return [{memory.metadata["turn"] for memory in memories} for memories in lists]


APIS = {
    "mem0": lambda conversation: through_memory(lab.mem0.Memory, conversation),
    "telemem": lambda conversation: through_memory(lab.telemem.Memory, conversation),
    "extremis": through_extremis,
}


def chosen(source):
    data = lab.load(source)
    return (
        data if os.environ.get("LAB_ALL_CONVERSATIONS") else data.subset(data.conversation_ids[:2])
    )


@cache
def measured(source):
    return (
        lab.compare(["default"], chosen(source), metrics=["recall@10"]).table()["recall@10"].item()
    )


@pytest.mark.parametrize("api", APIS)
@pytest.mark.real_data
@pytest.mark.parametrize("source", ["locomo", "realtalk"])
def test_no_evidence_is_lost_and_recall_is_the_experiments(source, api):
    recalls = []
    for conversation in chosen(source).conversations():
        stored, *found = APIS[api](conversation)
        for evidence, top in zip(conversation.questions["evidence"], found, strict=True):
            assert stored.issuperset(evidence)
            recalls.append(len(top.intersection(evidence)) / len(set(evidence)))
    print(f"{source} recall@10: {np.mean(recalls):.4f} by {api}, {measured(source):.4f} measured")
    assert np.mean(recalls) == pytest.approx(measured(source), abs=0.005)
