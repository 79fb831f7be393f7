import numpy as np
import pandas as pd
import pytest

from lab.errors import InputError
from lab.experiment.metrics.outcome import Outcome
from lab.experiment.metrics.registry import parse_metric
from lab.steps.core.context import Context


def score(name, evidence, *ranked):
    ids = [f"m{n}" for n in range(len(ranked))]
    tables = {
        "videos": pd.DataFrame(),
        "memories": pd.DataFrame({"memory_id": ids, "sources": [s.split() for s in ranked]}),
        "hits": pd.DataFrame({"question_id": "q", "memory_id": ids}),
    }
    questions = pd.DataFrame({"question_id": ["q"], "evidence": [evidence]})
    return parse_metric(name)(Outcome(questions, tables, Context()))[0]


def test_recall_and_iou_by_hand():
    evidence, ranked = ["a#t=10,20", "a#t=50,52"], ["b#t=10,20", "a#t=14,22", "a#t=50,52"]
    assert [score(f"moment_recall@{k}", evidence, *ranked) for k in (1, 2, 3)] == [0, 0.5, 1]
    assert [score(f"iou@{k}", evidence, *ranked) for k in (1, 2, 3)] == [0, 0.25, 0.75]


def test_citing_everything_gains_nothing():
    assert score("moment_recall@1", ["a#t=10,20"], "a#t=0,600") == 0
    assert score("moment_recall@1", ["a#t=10,20"], "a#t=0,10 a#t=10,20") == 0


def test_a_question_about_talk_has_no_moment_score():
    assert np.isnan(score("moment_recall@1", ["turn 1"], "turn1", "a#t=0,1"))


def test_a_pipeline_that_never_read_the_video_is_not_scored_as_zero():
    with pytest.raises(InputError, match="No memory comes from a video"):
        score("moment_recall@1", ["a#t=10,20"], "turn1")


def test_a_video_that_gave_no_memory_scores_zero():
    assert score("moment_recall@1", ["a#t=10,20"]) == 0
