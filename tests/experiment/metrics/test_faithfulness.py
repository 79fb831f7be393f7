import math

import pandas as pd
import pytest

from experiments.planted_errors import verdicts
from lab.experiment.metrics import Outcome, parse_metric
from lab.steps.core.context import Context
from lab.writing.faithfulness import EntailmentCheck

SAID = "I moved to Leeds. My brother is a pilot."


def score(*texts, sources=("t1",)):
    turns = pd.DataFrame({"turn_id": ["t1"], "speaker": "Ann", "text": SAID})
    ids = list(map(str, range(len(texts))))
    memories = pd.DataFrame({"memory_id": ids, "text": texts, "sources": [sources] * len(ids)})
    hits = pd.DataFrame({"question_id": "q", "memory_id": ids})
    tables = {"turns": turns, "memories": memories, "hits": hits}
    outcome = Outcome(pd.DataFrame({"question_id": ["q"]}), tables, Context())
    return parse_metric("faithfulness")(outcome)[0]


def test_what_is_kept_word_for_word_needs_no_model():
    assert math.isnan(score(SAID))
    assert score(SAID, "My brother is a pilot.") == 1


@pytest.mark.slow
def test_it_is_the_share_of_the_derived_hits_that_follow():
    assert score(SAID, "Ann moved to Leeds.", "Ann moved to Bristol.") == 0.5
    assert score("Ann moved to Leeds.", sources=()) == 0


@pytest.mark.slow
def test_most_planted_errors_are_caught_and_most_true_facts_pass():
    shares = verdicts(EntailmentCheck()).drop(columns="kind").mean()
    assert shares.min() >= 0.8
