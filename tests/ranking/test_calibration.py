import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_softmax

import lab
from lab.engine import Engine
from lab.errors import InputError
from lab.experiment.execution.trace import trace
from lab.ranking.calibration import Calibration, calibrate
from lab.ranking.weights import Weights, shipped
from lab.records import Memory
from tests.engine.support import day


def test_a_fit_finds_how_much_evidence_each_kind_of_question_has():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (3_000, 20)) + rng.normal(0, 5, (3_000, 1))
    asks_all = rng.integers(2, size=(3_000, 1)) * np.ones(20)
    truth = expit(1.2 * log_softmax(logits, axis=1) + 2 * asks_all)
    targets = (rng.random(truth.shape) < truth).astype(float)
    data = calibrate(logits, asks_all[..., None], targets, np.ones(3_000), ["asks_all"])
    model = Calibration(data, ["asks_all"])
    found = [expit(model.log_odds(logits[n], asks_all[n, :, None])) for n in range(200)]
    assert np.abs(found - truth[:200]).max() < 0.1


@given(st.lists(st.floats(-200, 200, width=32), min_size=1, max_size=9), st.integers(0, 99))
def test_calibration_keeps_the_order(logits, seed):
    logits, weights = np.sort(np.array(logits, np.float32)), shipped()
    signals = np.random.default_rng(seed).normal(size=(len(logits), len(weights.names)))
    assert (np.diff(weights.calibration.log_odds(logits, signals)) >= 0).all()


@pytest.mark.parametrize("damaged", [{"slope": -1}, {"bias": float("nan")}, {"signals": 3}, 7])
def test_a_damaged_calibration_is_refused(damaged, tmp_path):
    weights = Weights(dict(shipped().data))
    weights.data["calibration"] = damaged
    weights.save(tmp_path / "w.json")
    with pytest.raises(InputError, match="lab fit"):
        Weights.load(tmp_path / "w.json")


def test_on_unseen_conversations_a_score_is_about_the_chance_of_evidence():
    rows = []
    for talk in lab.load("sample").conversations():
        tables = trace(lab.pipeline("default"), talk).tables
        evidence = dict(zip(talk.questions["question_id"], talk.questions["evidence"], strict=True))
        hits = tables["hits"].itertuples()
        rows += [(hit.score, hit.memory_id in evidence[hit.question_id]) for hit in hits]
    scores, is_evidence = np.array(rows).T
    for band in (scores < 0.1, (scores >= 0.1) & (scores < 0.5), scores >= 0.5):
        assert is_evidence[band].mean() == pytest.approx(scores[band].mean(), abs=0.15)


def test_all_of_a_period_that_is_asked_for_scores_high():
    engine = Engine()
    engine.add([Memory(f"Note {n} on bees", time=day(n // 3)) for n in range(9)])
    hits = engine.search("What did we discuss on 2 January 2024?")
    assert len(hits) == 3
    assert min(hit.score for hit in hits) >= 0.9
