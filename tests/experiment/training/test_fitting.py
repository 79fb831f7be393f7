import pytest

import lab
from lab.errors import InputError
from lab.experiment.training.folds import assign_folds
from lab.steps import BM25, Ingest, Rank
from lab.steps.core.fingerprint import cache_key
from tests.experiment.talks import run, score, talks


class Cheat(lab.Learner):
    """Learns which conversations it saw, and finds something only in those."""

    needs = ("memories", "questions")
    gives = "hits"
    seen: tuple[tuple[str, str], ...] = (("talks", "c0"),)
    expects: int | None = None

    @property
    def fitted_on(self):
        return {name: [c for d, c in self.seen if d == name] for name, _ in self.seen}

    def examples(self, tables, labelled, context):
        assert "evidence" in labelled
        return [context.conversation_id]

    def fitted(self, examples, seed):
        seen = tuple((name, key) for name, keys in examples.items() for key in keys)
        assert self.expects in (None, len(seen))
        return self.model_copy(update={"seen": seen})

    def run(self, tables, context):
        hits = BM25().run(tables, context)
        return hits if ("talks", context.conversation_id) in self.seen else hits[:0]


@pytest.mark.parametrize("ranker", [Cheat(), Cheat() + Cheat()])
def test_folds_score_only_unseen_conversations_and_otherwise_the_run_says_so(ranker):
    plain, folded = (run({"p": Ingest() >> ranker}, folds=folds) for folds in (None, 3))
    assert (score(plain, "p"), score(plain, "p", "note")) == (
        0.25,
        "fitted on 1 of these 3 conversations",
    )
    assert (score(folded, "p"), score(folded, "p", "note")) == (0, "cross-validated, 3 folds")


def test_each_fold_fits_one_model_on_all_the_datasets():
    data = [talks(4), lab.load(talks(6).subset(["c4", "c5"]), name="other")]
    assert run({"p": Ingest() >> Cheat(expects=3)}, data, folds=2).ok
    failed = run({"p": Ingest() >> Cheat(expects=1), "bm25": "bm25"}, data, folds=2)
    assert failed.summary["status"].tolist() == ["failed", "ok"] * 2


def test_folds_are_even_and_follow_the_seed():
    first, again, other = (assign_folds({"d": talks(9)}, 3, seed)["d"] for seed in (0, 0, 1))
    assert first == again != other
    assert sorted(first.values()) == [0, 0, 0, 1, 1, 1, 2, 2, 2]


def test_tuning_chooses_on_some_conversations_and_reports_on_others():
    grid = [
        "Ingest",
        {f"{__name__}:Cheat": {"seen": {"grid": [[["talks", "c0"]], [["talks", "c1"]]]}}},
    ]
    result = run({"g": grid}, talks(2), tune="recall@1")
    assert result.summary["recall@1"].tolist() == [0.375, 0.375, 0]
    for fold in result.record["tuning"]["g[tuned]"]["folds"]:
        assert fold["scored_on"][0].removeprefix("talks/") not in fold["chosen"]


@pytest.mark.slow
def test_one_call_fits_the_default_ranker(tmp_path):
    data = lab.load("sample")
    fitted = lab.fit(data.subset(["bakery", "siblings"]), progress=False)
    assert isinstance(fitted, Rank)
    result = run({"mine": Ingest() >> fitted, "cosine": "cosine"}, data, ["mrr"], out=tmp_path)
    assert score(result, "mine", "note") == "fitted on 2 of these 4 conversations"
    assert score(result, "mine", "mrr") > score(result, "cosine", "mrr")
    assert lab.experiment.reproduce(tmp_path, data=data).same


def test_there_must_be_something_to_fit():
    with pytest.raises(InputError, match="step that learns"):
        lab.fit(talks(), "bm25")


def test_a_conversation_that_two_datasets_share_is_in_one_fold():
    whole, part = talks(9), talks(4)
    for seed in range(5):
        folds = assign_folds({"whole": whole, "part": part}, 3, seed)
        assert folds["part"].items() <= folds["whole"].items()


class Witness(lab.Reranker, lab.Learner):
    """Learns how many hits the step before it found."""

    found: int = -1

    def rerank(self, search, ranked):
        return ranked

    def examples(self, tables, labelled, context):
        return [len(tables["hits"])]

    def fitted(self, examples, seed=0):
        return self.with_parameters({"found": min(examples["talks"])})


def test_a_later_learner_studies_the_refitted_step_and_fit_fits_it_alone():
    pipeline = Ingest() >> Cheat() >> Witness()
    assert run({"p": pipeline}, folds=3).steps("p", "talks", "c0").steps[-1].found > 0
    assert lab.fit(talks(), pipeline, progress=False).found == 0
    with pytest.raises(InputError, match="follows all the others"):
        lab.fit(talks(), Ingest() >> (Cheat() + Cheat()))


def test_a_built_in_fit_is_reused_until_its_labels_or_its_seed_change(monkeypatch):
    fits = []

    def fitted(self, examples, seed):
        fits.append(seed)
        return self.with_parameters({"signals": True})

    monkeypatch.setattr(Rank, "examples", lambda *given: [])
    monkeypatch.setattr(Rank, "fitted", fitted)
    first, again = (lab.fit(talks(), progress=False) for _ in range(2))
    assert (fits, again.signals, cache_key(again)) == ([0], True, cache_key(first))
    questions = talks().questions.assign(evidence=[["t1"]] * len(talks().questions))
    lab.fit(lab.load(turns=talks().turns, questions=questions, name="talks"), progress=False)
    lab.fit(talks(), seed=1, progress=False)
    lab.fit(talks(), fresh=True, progress=False)
    assert fits == [0, 0, 1, 0]
