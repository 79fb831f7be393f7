"""Whatever a user edits, a run with a warm cache gives what a run with none would."""

import os
import sys
import tempfile
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import lab
from lab.experiment.execution.plans import content_key
from lab.experiment.metrics import registry
from lab.models.sources import loaded_once
from tests.experiment.talks import frames, rankings, run, score, talks
from tests.scripted_server import ScriptedServer, hashed_words

NOTEBOOK = """
import os
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import lab
from lab.experiment.metrics import metric

LIMIT = 4
TABLE = defaultdict(lambda: 4)

class Rule(NamedTuple):
    def limit(self):
        return 4

RULE = Rule()

def limit(file=Path(FILE)):
    import edited_helper
    queried = len(pd.DataFrame({"n": range(1, 5)}).query("n <= @LIMIT"))
    outside = int(file.read_text()), int(os.environ["EDITED_LIMIT"]), edited_helper.LIMIT
    return min(queried, TABLE[object()], RULE.limit(), *outside)

@lab.step
def trim(memories):
    return memories[: limit()]

class Trim(lab.Reranker):
    def rerank(self, search, ranked):
        return ranked.take(ranked.positions < limit())

def encoder(texts):
    return [[1, len(text) % (limit() + 1)] for text in texts]

def judge(older, newer):
    return "update" if limit() < 3 else "distinct"

def signal(question, candidates):
    return [place == limit() - 1 for place in range(len(candidates))]

class System:
    def reset(self): self.ids = []
    def add(self, memory): self.ids.append(memory["id"])
    def search(self, query, time, most): return self.ids[: limit()]

@metric("limit", label=None)
def own_metric(outcome):
    return [limit()] * len(outcome.questions)

from lab.ranking.weights import shipped
data = shipped().data
weights = data | {
    "signals": [*data["signals"], "extra.signal"],
    "linear": [*data["linear"], 100],
    "usual": [*data["usual"], 0],
    "hidden": [*data["hidden"], data["hidden"][0]],
}
USES = {
    "step": trim >> lab.BM25(),
    "role": lab.BM25() >> Trim(),
    "branch": lab.BM25() + (trim >> lab.BM25(b=0)),
    "encoder": lab.Dense(encoder=encoder),
    "judge": lab.Supersede(judge=judge) >> lab.BM25(),
    "signal": lab.Rank(weights=weights, extra_signals=[signal]),
    "system": lab.External(system=System),
}
"""
PLACES = ["global", "defaultdict", "method", "file", "environment", "helper"]


class Notebook:
    """Holds code of each kind that a user can give. All of it depends on one limit."""

    def __init__(self, folder, patch):
        self.file, self.patch, self.helper = folder / "limit", patch, ModuleType("edited_helper")
        patch.setitem(sys.modules, "edited_helper", self.helper)
        patch.setattr(registry, "_FAMILIES", dict(registry.families()))
        self.scope = {"__name__": "__main__", "FILE": self.file}
        exec(NOTEBOOK, self.scope)
        self.reset()

    def reset(self):
        for place in PLACES:
            self.edit(place, 4)

    def edit(self, place, value):
        {
            "global": lambda: self.scope.update(LIMIT=value),
            "defaultdict": lambda: setattr(self.scope["TABLE"], "default_factory", lambda: value),
            "method": lambda: setattr(self.scope["Rule"], "limit", lambda self: value),
            "file": lambda: self.file.write_text(str(value)),
            "environment": lambda: self.patch.setenv("EDITED_LIMIT", str(value)),
            "helper": lambda: setattr(self.helper, "LIMIT", value),
        }[place]()

    def results(self, use):
        """For the use "metric", every step is built in."""
        pipeline = lab.Ingest() >> self.scope["USES"].get(use, lab.BM25())
        turns, questions = frames(1)
        turns.loc[1, "text"] = "My cat is called Byte."  # Near enough to be put to the judge.
        data = lab.load(turns=turns, questions=questions)
        result = run({"p": pipeline}, data, "limit" if use == "metric" else "mrr")
        assert result.ok, result.summary["error"][0]
        return (
            rankings(result),
            result.hits["score"].tolist(),
            score(result, "p", result.metrics[0]),
        )


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    return Notebook(tmp_path, monkeypatch)


USES = ["step", "role", "branch", "encoder", "judge", "signal", "system", "metric"]


@pytest.mark.parametrize("use", USES)
def test_each_kind_of_users_code_runs_again(notebook, use):
    before = notebook.results(use)
    notebook.edit("global", 1)
    assert notebook.results(use) != before


@pytest.mark.slow
@settings(max_examples=15)
@example(use="step", edits=[(place, value) for place in PLACES for value in (1, 4)])
@given(
    use=st.sampled_from(USES),
    edits=st.lists(st.tuples(st.sampled_from(PLACES), st.integers(1, 4)), min_size=2, max_size=3),
)
def test_after_any_edits_the_cached_result_is_the_fresh_one(notebook, tmp_path, use, edits):
    notebook.reset()
    for place, value in edits:
        notebook.edit(place, value)
        cached = notebook.results(use)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("LAB_HOME", tempfile.mkdtemp(dir=tmp_path))
            assert cached == notebook.results(use)


def test_an_edited_helper_beside_the_experiment_is_read_again(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = "from kept_helper import KEPT\ndef trim(memories):\n    return memories[:KEPT]\n"
    (tmp_path / "kept_steps.py").write_text(source)
    scores = []
    for count in (4, 1):
        (helper := tmp_path / "kept_helper.py").write_text(f"KEPT = {count}")
        os.utime(helper, ns=(0, 10**18 + count * 10**6))  # The same second, and the same size.
        scores.append(
            score(run({"p": ["Ingest", "kept_steps:trim", "BM25"]}, folder=tmp_path), "p")
        )
    assert scores == [0.75, 0.25]


def test_two_servers_with_one_name_for_their_encoders_share_no_vectors(monkeypatch):
    pipelines, scores = {"p": lab.Ingest() >> lab.Dense(encoder="openai:small")}, []
    with (
        ScriptedServer(embed=hashed_words) as words,
        ScriptedServer(embed=lambda text: [1.0]) as flat,
    ):
        for server in (words, flat):
            monkeypatch.setenv("OPENAI_BASE_URL", server.url)
            scores.append(score(run(pipelines, talks(1)), "p"))
    assert scores[0] > scores[1]


def test_a_model_is_loaded_again_when_its_folder_changes(tmp_path):
    load, loaded = loaded_once(lambda name: [(tmp_path / "model").read_text()]), []
    for content in ("first", "trained again"):
        (tmp_path / "model").write_text(content)
        assert load(str(tmp_path)) is load(str(tmp_path))
        loaded += load(str(tmp_path))
    assert loaded == ["first", "trained again"]


def test_cells_that_print_alike_have_different_keys():

    long, other = np.zeros(5000), np.zeros(5000)
    other[2500] = 1
    cells = [long, other, 1, 1.0, "1", [1], (1,)]
    keys = {content_key(pd.DataFrame({"x": pd.Series([cell], dtype=object)})) for cell in cells}
    assert len(keys) == len(cells)
