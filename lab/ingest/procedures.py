"""Procedural memory: how an agent went about a task, as one record."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lab.ingest.extraction import LOCAL, merged, transcript
from lab.models.llm import LLM
from lab.records import Memory

_TASK = """\
Write the record from which an agent can take up this task again. State the goal and the progress \
so far. Then number the steps taken, each with its action and its exact result. Copy values, \
names, paths and errors letter for letter. Write in the transcript's language."""
_FENCED = re.compile(r"```\w*\n(.*?)\n?```", re.DOTALL)


def procedure(messages: Sequence[Memory], llm: LLM | None, prompt: str | None = None) -> Memory:
    """With no model, the first message is the goal and the others are the steps, verbatim."""
    record = replace(merged(messages), layer="procedural", speaker="", role="")
    if llm:
        return replace(record, text=llm.parsed(prompt or _TASK, transcript(messages), _unfenced))
    steps = [f"{n}. {transcript([message])}" for n, message in enumerate(messages[1:], 1)]
    text = "\n".join([f"Goal: {messages[0].text}", *steps])
    return replace(record, text=text, metadata={**record.metadata, **LOCAL})


def _unfenced(reply: str) -> str:
    fenced = _FENCED.fullmatch(reply)
    if not (text := (fenced[1] if fenced else reply).strip()):
        raise ValueError("it is empty")
    return text
