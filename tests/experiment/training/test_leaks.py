"""Weights that are scored on their own training data are noticed, however they are reached."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import lab
from lab.experiment import Run
from lab.experiment.execution.cache import clear_cache
from lab.experiment.training.folds import having_seen
from lab.ranking.weights import Weights, shipped
from lab.records import Memory
from lab.steps import BM25, Ingest, Rank
from tests.experiment.talks import frames, run, score, talks

PROGRAM = """
import sys
from lab.ranking.weights import shipped

for request in sys.stdin:
    shipped().logits(shipped().usual[None])
    print('{"ids": []}', flush=True)
"""


@pytest.fixture
def known():
    """Three conversations, one of which has the name of one that the shipped weights have seen."""
    dataset, ids = next(iter(shipped().fitted_on.items()))
    turns, questions = (frame.replace({"c2": ids[0]}) for frame in frames())
    return lab.load(turns=turns, questions=questions, name=dataset)


@lab.step
def wrapped(memories, questions, context):
    return Rank().run({"memories": memories, "questions": questions}, context)


@lab.step
def on_a_thread(memories, questions):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(Rank().search, memories, questions, lab.Context()).result()


@lab.step
def through_a_store(hits):
    with lab.Engine() as engine:
        engine.add([Memory("A note")])
        engine.search("note")
    return hits


def test_the_shipped_weights_are_noticed_inside_a_users_step_also_under_folds(known):
    hidden = {"wrapped": wrapped, "thread": on_a_thread, "store": BM25() >> through_a_store}
    pipelines = {name: Ingest() >> step for name, step in hidden.items()} | {"bm25": "bm25"}
    result = run(pipelines, known, folds=2)
    assert result.summary["fitted_on"].tolist() == [1, 1, 1, 0]
    assert score(result, "wrapped", "note") == "fitted on 1 of these 3 conversations"
    assert "flatters them" in result.record["notes"][0]


@pytest.mark.slow
def test_they_are_noticed_in_another_process_for_each_conversation(known, tmp_path):
    (script := tmp_path / "system.py").write_text(PROGRAM)
    system = lab.External(command=[sys.executable, script])
    result = run({"program": Ingest() >> system, "bm25": "bm25"}, known)
    assert result.summary[["status", "fitted_on"]].to_numpy().tolist() == [["ok", 1], ["ok", 0]]


def test_the_mark_survives_each_cache(known):
    opted_in = lab.step(wrapped.function, cached=True)
    for cleared in ([], [], ["scores"]):
        clear_cache(cleared)
        result = run({"default": "default", "wrapped": Ingest() >> opted_in}, known)
        assert result.summary["fitted_on"].tolist() == [1, 1]


class Depth(lab.Reranker, lab.Learner):
    """Does not say what it was fitted on."""

    learned: str = ""

    def rerank(self, search, ranked):
        return ranked

    def examples(self, tables, labelled, context):
        return [context.conversation_id]

    def fitted(self, examples, seed=0):
        return self.with_parameters({"learned": " ".join(examples["talks"])})


def test_a_users_learner_is_noticed_when_it_is_hidden_and_the_data_is_renamed():
    fitted = lab.fit(talks().subset(["c1"]), Ingest() >> BM25() >> Depth(), progress=False)

    @lab.step
    def hiding(hits, memories, questions, context):
        return fitted.run({"hits": hits, "memories": memories, "questions": questions}, context)

    tables = {"turns": talks().turns, "questions": talks().questions}
    copy = lab.load(**{n: t.replace({"c1": "copy"}) for n, t in tables.items()}, name="export")
    pipelines = {"plain": lab.pipeline("bm25") >> fitted, "hidden": lab.pipeline("bm25") >> hiding}
    assert run(pipelines, [talks(), copy]).summary["fitted_on"].tolist() == [1] * 4
    folded = run(pipelines, folds=3).summary
    assert folded[["fitted_on", "cross_validated"]].to_numpy().tolist() == [[0, True], [1, False]]


def test_a_ranker_saves_what_it_has_seen_with_its_weights(tmp_path):

    having_seen(Rank(), [("talks", "c2")], {"talks": talks()}).weights.save(tmp_path / "w.json")
    assert Weights.load(tmp_path / "w.json").fitted_on == shipped().fitted_on
    assert score(run({"p": Ingest() >> Rank(weights=tmp_path / "w.json")}), "p", "fitted_on") == 1


def test_a_run_gives_each_conversations_own_fold_also_after_it_is_reopened(tmp_path):
    grid = ["Ingest", {"BM25": {"b": {"grid": [0, 1]}}}, f"{__name__}:Depth"]
    made = run({"g": grid, "plain": Ingest() >> BM25(k1=2)}, folds=3, tune=True, out=tmp_path)
    for result in (made, Run.open(tmp_path)):
        for name, b in [("g[b=1]", 1), ("g[tuned]", 0)]:
            _, ranker, learner = result.steps(name, "talks", "c1").steps
            assert (ranker.b, learner.learned) == (b, "c0 c2")
        assert result.steps("plain", "talks", "c1").steps[1].k1 == 2
