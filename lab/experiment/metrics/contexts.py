"""Metrics of the text that `PackContext` makes for a prompt."""

import math

from lab.experiment.metrics.outcome import Outcome
from lab.experiment.metrics.registry import metric
from lab.text.words import count_tokens

CONTEXTS = ("contexts",)


@metric("context_recall", needs=(*CONTEXTS, "memories"), defaults=("context_recall",))
def context_recall(outcome: Outcome) -> list[float]:
    """The share of the evidence cited by the memories that the context shows whole, not cut."""
    sources = dict(zip(outcome.memories["memory_id"], outcome.sources, strict=True))
    contexts = outcome.tables["contexts"].set_index("question_id")
    contexts = contexts.loc[outcome.questions["question_id"]]
    shares = []
    for evidence, shown, shortened in zip(
        outcome.evidence, contexts["memory_ids"], contexts["shortened"], strict=True
    ):
        cited = {turn for key in set(shown) - set(shortened) for turn in sources[key]}
        shares.append(len(cited.intersection(evidence)) / len(evidence) if evidence else math.nan)
    return shares


@metric("context_tokens", needs=CONTEXTS, label=None, lower_is_better=True)
def context_tokens(outcome: Outcome) -> list[float]:
    """The size of the context, by the estimate in which its budget is counted."""
    texts = outcome.tables["contexts"].set_index("question_id")["context"]
    return [count_tokens(text) for text in texts.loc[outcome.questions["question_id"]]]
