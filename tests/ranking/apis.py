"""One way to fill and to ask each API, and an experiment's steps, with their defaults."""

from contextlib import contextmanager
from datetime import UTC, datetime

import pandas as pd

import lab
import lab.mem0
import lab.telemem
from lab.experiment.execution.trace import trace
from lab.extremis import Config, Extremis

NOW = datetime(2024, 3, 13, 12, tzinfo=UTC)
"""A Wednesday."""
WAYS = ["mem0", "telemem", "extremis", "steps"]


@contextmanager
def store(way, said):
    """Gives a function from a question to the texts found. `said` has texts, or (text, time)."""
    said = [(item, NOW) if isinstance(item, str) else item for item in said]
    if way == "steps":
        yield lambda question: _through_steps(said, question)
    elif way == "extremis":
        with Extremis(Config(_env_file=None), clock=lambda: NOW) as agent:
            for text, time in said:
                agent.remember(text, timestamp=time)
            yield lambda question: [hit.memory.content for hit in agent.recall(question)]
    else:
        with getattr(lab, way).Memory(clock=lambda: NOW) as memory:
            for text, time in said:
                memory.add(text, user_id="u1", timestamp=time)
            yield lambda question: [
                hit["memory"] for hit in memory.search(question, user_id="u1")["results"]
            ]


def _through_steps(said, question):
    turns = pd.DataFrame(said, columns=["text", "time"]).assign(
        role="user", turn_id=range(len(said))
    )
    asked = pd.DataFrame({"question": [question], "time": NOW, "evidence": "0"})
    (conversation,) = lab.load(turns=turns, questions=asked).conversations()
    tables = trace(lab.pipeline("mem0"), conversation).tables
    return tables["memories"].set_index("memory_id")["text"][tables["hits"]["memory_id"]].tolist()
