import math

import pandas as pd

from lab.experiment.metrics import Outcome, parse_metric
from lab.steps.core.context import Context


def score(name, evidence, shown, shortened=()):
    memories = pd.DataFrame({"memory_id": ["a", "b", "c"], "sources": [["1"], ["2"], ["3", "4"]]})
    context = {"context": "two words", "memory_ids": shown, "shortened": list(shortened)}
    tables = {"memories": memories, "contexts": pd.DataFrame([{"question_id": "q", **context}])}
    questions = pd.DataFrame([{"question_id": "q", "evidence": evidence}])
    return parse_metric(name)(Outcome(questions, tables, Context()))[0]


def test_evidence_counts_only_if_it_is_shown_whole():
    assert score("context_recall", ["1", "2", "3", "4"], ["a", "c"]) == 0.75
    assert score("context_recall", ["1", "2"], ["a", "b"], shortened=["b"]) == 0.5
    assert math.isnan(score("context_recall", [], ["a"]))


def test_the_size_is_counted_from_the_text():
    assert score("context_tokens", [], []) == 2
