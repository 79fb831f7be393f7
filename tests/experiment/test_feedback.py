import pandas as pd
import pytest

import lab
from lab.errors import InputError
from lab.experiment.feedback import learning_curve


def twins(later_evidence="b"):
    """Two turns that tie for the question. The earlier labels favour the one that ranks second."""
    turns = pd.DataFrame({"turn_id": ["a", "b"], "text": ["Bees sting me.", "Bees sting Bo."]})
    evidence = ["b"] * 4 + [later_evidence] * 2
    questions = pd.DataFrame({"question": "Do bees sting me?", "evidence": evidence})
    return lab.load(turns=turns, questions=questions)


def curve(data, **settings):
    table = learning_curve(data, "cosine", k=1, points=1, credit="memory", **settings)
    return table["recall@1"].tolist()


def test_true_feedback_teaches_and_inverted_feedback_does_not():
    assert curve(twins(), noise=[0, 1]) == [0, 1, 0, 0]


def test_the_later_questions_labels_give_no_feedback():
    assert curve(twins(later_evidence="a")) == [1, 0]


def test_without_weight_on_utility_nothing_is_learned():
    assert curve(twins(), alpha=0) == [0, 0]


def test_the_users_own_store_is_not_touched(tmp_path, monkeypatch):
    monkeypatch.setenv("EXTREMIS_LOCAL_DB_PATH", str(tmp_path / "mine.db"))
    monkeypatch.setenv("EXTREMIS_HOME", str(tmp_path))
    assert curve(twins()) == [0, 1]
    assert not list(tmp_path.iterdir())


def test_bad_settings_are_refused():
    with pytest.raises(InputError, match="Did you mean 'noise'"):
        learning_curve(twins(), nois=[0.1])
