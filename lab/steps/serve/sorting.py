"""Sorts a pipeline's steps by the time at which a store runs them."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from lab.engine.rankers import ServedRanker
from lab.engine.serving import Serving
from lab.errors import InputError
from lab.models.encoder import Encoder, load_encoder
from lab.steps.compaction.consolidate import Consolidate
from lab.steps.core.context import Context
from lab.steps.core.spec import from_spec
from lab.steps.core.step import Fuse, Step
from lab.steps.ranking.retrieve import Rank
from lab.steps.roles.planner import ChangePlanner
from lab.steps.serve.refusal import refusal
from lab.steps.serve.searching import served_ranker
from lab.steps.serve.writing import is_plain_ingest, write_policy

_WRITTEN, _SEARCHED = {"turns", "memories"}, {"questions", "memories", "hits"}
_INSTEAD = {"frames": "Give videos to add_mm", "contexts": "Leave it out, and call context()"}


class _Sorted(NamedTuple):
    writing: list[Step]
    compaction: list[ChangePlanner]
    search: list[Step]


def serve(pipeline: Any, encoder: Encoder) -> Serving:
    """Makes a whole pipeline ready for a store that has this encoder.

    It is steps, a name, or a list as in an experiment file.
    """
    pipeline, context = from_spec(pipeline), Context(store_encoder=encoder)
    writing, compaction, search = _sorted(pipeline)
    _check_encoders(pipeline.steps, encoder)
    return Serving(
        write_policy(writing, encoder),
        tuple(partial(step.plan, context=context) for step in compaction),
        served_ranker(search, encoder),
        derives_rules=any(isinstance(step, Consolidate) for step in compaction),
    )


def as_ranker(pipeline: Step, encoder: Encoder) -> ServedRanker:
    """Gives a pipeline's search side. A step that would change what is stored is refused."""
    writing, compaction, search = _sorted(pipeline)
    for step in (*writing, *compaction):
        if not is_plain_ingest(step):
            raise refusal(
                step,
                "ranker= takes only the steps of a search, and this one changes what is stored",
                "Pass the pipeline as pipeline=, or leave the step out",
            )
    _check_encoders(search, encoder)
    return served_ranker(search, encoder)


def _sorted(pipeline: Step) -> _Sorted:
    steps = _Sorted([], [], [])
    for step in pipeline.steps:
        if step.gives in ("questions", "hits"):
            _check_tables(step, _SEARCHED, "a search")
            steps.search.append(step)
        elif step.gives not in _WRITTEN:
            fix = _INSTEAD.get(step.gives, "Leave the step out")
            raise refusal(step, f"it gives {step.gives}, for which a store has no place", fix)
        elif any(s.gives == "hits" or "memories" in s.needs for s in steps.search):
            raise refusal(step, "it changes memories that a search has read", "Move it up")
        elif isinstance(step, ChangePlanner):
            steps.compaction.append(step)
        elif steps.compaction:
            why = f"it runs at each write, and {steps.compaction[-1].title} only at compact()"
            raise refusal(step, why, "Put it before the compaction steps")
        else:
            _check_tables(step, _WRITTEN, "a write")
            steps.writing.append(step)
    ranking = [step for step in steps.search if step.gives == "hits"]
    if not ranking or "hits" in ranking[0].needs:
        raise InputError(f"{pipeline!r} does not rank. Start its ranking with Rank, Dense or BM25.")
    return steps


def _check_tables(step: Step, at_hand: set[str], occasion: str) -> None:
    if lacking := set(step.needs) - at_hand:
        why = f"it needs the {min(lacking)} table, which a store does not have at {occasion}"
        raise refusal(step, why, "Give videos to add_mm" if "videos" in lacking else "Leave it out")
    for inner in (s for branch in step.of for s in branch.steps) if isinstance(step, Fuse) else ():
        if inner.gives not in ("questions", "hits"):
            why = "it makes memories for one ranker of a fusion, and a store keeps one set"
            raise refusal(inner, why, "Put it before the fusion, and keep both kinds in its table")
        _check_tables(inner, at_hand, occasion)


def _check_encoders(steps: Sequence[Step], encoder: Encoder) -> None:
    """A step that names no encoder gets the store's, and one that names another is refused."""
    for step in steps:
        named = load_encoder(step.settings.get("encoder", encoder)).name
        if named != encoder.name:
            why = f"it uses the encoder {named!r}, and the store {encoder.name!r}"
            raise refusal(step, why, "Configure the store's embedder to be the same")
        if isinstance(step, Rank):
            for caveat in step.with_parameters({"encoder": encoder}).caveats():
                logging.getLogger(__name__).warning("Rank: %s.", caveat)
        for branch in (branch for held in step.branches.values() for branch in held):
            _check_encoders(branch.steps, encoder)
