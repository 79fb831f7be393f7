"""Replays a dataset's questions through Extremis, to see what `report_outcome` teaches it."""

import shutil
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from lab.clock import at_utc_offset
from lab.data import Conversation, load
from lab.errors import InputError
from lab.experiment.evaluation.statistics import estimate_difference
from lab.extremis import Config, Extremis
from lab.steps.core.parameters import explain

Question = dict[Any, Any]
_UNDATED = datetime(2000, 1, 1, tzinfo=UTC)


class Replay(BaseModel):
    """The settings of `learning_curve`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    noise: Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=1)] = [0.0]
    """The chances that a report says the opposite of the truth. Each gives one curve."""
    credit: Literal["answer", "memory", "evidence"] = "evidence"
    """What is reported: one outcome for all that was recalled ("answer"), one for each memory
    ("memory"), or only a success for the memories that helped ("evidence")."""
    later: Literal["last", "repeated"] = "last"
    """Score the last questions, which get no feedback, or the earlier ones, asked again."""
    held_out: Annotated[float, Field(gt=0, lt=1)] = 0.3
    """The share of each conversation's questions that get no feedback."""
    points: Annotated[int, Field(ge=1, le=100)] = 4
    """How often recall is measured after the start."""
    k: PositiveInt = 10
    """How many memories are recalled for each question."""
    weight: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1.0
    """The `weight` of each call to `report_outcome`."""
    alpha: Annotated[float, Field(ge=0, le=1)] = 0.5
    """Extremis's `rl_alpha`: how much feedback counts in the ranking."""
    shuffle: bool = False
    """Shuffle the questions first, for a dataset that sorts them by topic rather than by time."""
    seed: Annotated[int, Field(ge=0)] = 0
    """Seeds the shuffle, the noise and the intervals."""


def learning_curve(data: Any, ranker: Any = None, **settings: Any) -> pd.DataFrame:
    """Measures recall@k on later questions, as feedback on the earlier ones accumulates.

    Each row has a `noise` level and `seen`, the share of the earlier questions that got feedback.
    `gain` is the change since no feedback, and `low` and `high` are its 95% interval.

    data: A dataset, or its name or path.
    ranker: The `ranker=` of the Extremis store. By default, the store's own.
    settings: The fields of `Replay`.
    """
    try:
        replay = Replay(**settings)
    except ValidationError as error:
        raise explain("learning_curve", error, Replay.model_fields) from None
    rows = [
        (noise, seen, number, place, recall)
        for number, conversation in enumerate(load(data).conversations())
        for noise, seen, recalls in _curves(conversation, ranker, replay, number)
        for place, recall in enumerate(recalls)
    ]
    if not rows:
        raise InputError("Feedback needs a conversation with two questions that have evidence.")
    scores = pd.DataFrame(rows, columns=["noise", "seen", "conversation", "question", "recall"])
    return _summary(scores, replay)


def _curves(
    conversation: Conversation, ranker: Any, replay: Replay, number: int
) -> Iterator[tuple[float, float, list[float]]]:
    earlier, later = _split(conversation.questions, replay)
    if not earlier:
        return
    latest = conversation.turns["time"].max()
    now = _UNDATED if pd.isna(latest) else latest.to_pydatetime()
    with tempfile.TemporaryDirectory() as folder:
        untaught = Path(folder, "untaught")
        with _open(untaught, ranker, replay, now) as memory:
            _remember(memory, conversation.turns)
        for curve, noise in enumerate(replay.noise):
            home = shutil.copytree(untaught, Path(folder, str(curve)))
            random = np.random.default_rng([replay.seed, number])
            with _open(home, ranker, replay, now) as memory:
                done = 0
                for seen in np.linspace(0, 1, replay.points + 1).tolist():
                    for question in earlier[done : (done := round(seen * len(earlier)))]:
                        _report(memory, question, replay, random.random(replay.k) < noise)
                    yield noise, seen, [_recall(memory, question, replay.k) for question in later]


def _split(questions: pd.DataFrame, replay: Replay) -> tuple[list[Question], list[Question]]:
    labelled = questions[questions["evidence"].map(len) > 0]
    if replay.shuffle:
        labelled = labelled.sample(frac=1, random_state=replay.seed)
    else:
        labelled = labelled.sort_values("time", kind="stable")
    asked = labelled.to_dict("records")
    cut = min(round(len(asked) * (1 - replay.held_out)), len(asked) - 1)
    return asked[:cut], asked[cut:] if replay.later == "last" else asked[:cut]


def _open(home: Path, ranker: Any, replay: Replay, now: datetime) -> Extremis:
    """Opens a store without reading the environment, which may name the user's own store."""
    config = Config.model_construct(extremis_home=str(home), rl_alpha=replay.alpha)
    return Extremis(config, ranker=ranker, clock=lambda: now)


def _remember(memory: Extremis, turns: pd.DataFrame) -> None:
    for turn in turns.to_dict("records"):
        time = None if pd.isna(turn["time"]) else turn["time"].to_pydatetime()
        memory.remember(
            turn["text"],
            turn["role"] or "user",
            turn["session_id"] or "default",
            {"speaker": turn["speaker"], "turn_id": turn["turn_id"]},
            timestamp=at_utc_offset(time, turn["utc_offset"]) if time else None,
        )


def _recalled(memory: Extremis, question: Question, k: int) -> dict[Any, str]:
    """Maps the id of each recalled memory to the id of its turn."""
    results = memory.recall(question["question"], limit=k)
    return {result.memory.id: result.memory.metadata["turn_id"] for result in results}


def _recall(memory: Extremis, question: Question, k: int) -> float:
    evidence = set(question["evidence"])
    return len(evidence.intersection(_recalled(memory, question, k).values())) / len(evidence)


def _report(memory: Extremis, question: Question, replay: Replay, wrong: np.ndarray) -> None:
    recalled = _recalled(memory, question, replay.k)
    helped = [turn in question["evidence"] for turn in recalled.values()]
    if replay.credit == "answer":
        memory.report_outcome(list(recalled), any(helped) != bool(wrong[0]), replay.weight)
        return
    praised = [key for key, good, lie in zip(recalled, helped, wrong, strict=False) if good != lie]
    memory.report_outcome(praised, True, replay.weight)
    if replay.credit == "memory":
        memory.report_outcome([key for key in recalled if key not in praised], False, replay.weight)


def _summary(scores: pd.DataFrame, replay: Replay) -> pd.DataFrame:
    first = scores.groupby(["noise", "conversation", "question"])["recall"].transform("first")
    rows = []
    for key, group in scores.assign(first=first).groupby(["noise", "seen"]):
        clusters, new, old = (group[n].to_numpy() for n in ("conversation", "recall", "first"))
        gain = estimate_difference(clusters, new, old)
        # Before any feedback, the scores are compared with themselves.
        interval = gain.interval if key[1] else (0.0, 0.0)
        rows.append((*key, len(group), group["recall"].mean(), gain.mean, *interval))
    columns = ["noise", "seen", "n", f"recall@{replay.k}", "gain", "low", "high"]
    return pd.DataFrame(rows, columns=columns)
