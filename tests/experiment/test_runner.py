import json
import sys
from dataclasses import replace

import pandas as pd
import pytest

import lab
from lab.errors import InputError
from lab.experiment import Run
from lab.experiment.execution.progress import Progress
from lab.experiment.metrics import metric, registry
from lab.steps import BM25, Ingest, Step
from tests.experiment.talks import counter, frames, rankings, run, score, talks


@lab.step
def in_order(memories, questions):
    pairs = questions[["question_id"]].merge(memories[["memory_id"]], how="cross")
    return pairs.assign(score=-pairs.index.to_numpy(float))


def test_a_run_folder_reads_back(tmp_path):
    made = run({"bm25": "bm25", "first": Ingest() >> in_order}, out=tmp_path)
    again = Run.open(tmp_path)
    assert (score(again, "bm25"), score(again, "first")) == (0.75, 0.25)
    pd.testing.assert_frame_equal(made.summary, again.summary)
    assert (tmp_path / "runs/first.trec").read_text().startswith("c0/q1 Q0 t1 1 100 lab\n")
    record = json.loads((tmp_path / "run.json").read_text())
    assert record["datasets"]["talks"]["checksum"] == talks().checksum
    assert record["packages"]["pandas"] == pd.__version__
    assert record["seeds"] == [0]


def test_the_real_encoder_ranks_alike_cold_and_warm_and_its_revision_is_recorded():
    data = lab.load("sample").subset(["bakery"])
    cold, warm = (run(["cosine", "default"], data, how={"fresh": True}) for _ in range(2))
    cached = run(["cosine", "default"], data)
    assert rankings(cold) == rankings(warm) == rankings(cached)
    assert cold.record["usage"]["embedded"] > 0 == warm.record["usage"]["embedded"]
    assert cached.record["models"] == cold.record["models"]
    assert any(cached.record["models"].values())


def test_no_label_reaches_a_step():
    turns, questions = frames(1)
    questions.loc[0, "question_id"] = "q1_abs"

    class Spy(Step):
        needs = ("turns",)
        gives = "memories"

        def run(self, tables, context):
            assert list(tables["questions"]) == ["question_id", "question", "time", "utc_offset"]
            assert "_abs" not in str(tables["questions"]["question_id"].tolist())
            return Ingest().run(tables, context)

    result = run({"spy": Spy() >> BM25()}, lab.load(turns=turns, questions=questions))
    assert result.ok, result.summary["error"][0]
    assert result.per_question.set_index("question_id")["recall@1"]["q1_abs"] == 1


def test_excluded_questions_are_shown_and_not_scored():
    data = talks(1)
    asked = data.questions.assign(evidence=[["t1"], ["t2"], ["t1"], ["t1"]])
    data = replace(data, questions=asked, excluded=asked[:2].assign(reason="adversarial"))
    result = run(["bm25"], data)
    assert result.summary.loc[0, ["recall@1", "n", "excluded"]].tolist() == [0.5, 4, 2]
    assert result.record["datasets"]["talks"]["excluded"] == {"adversarial": 2}


def test_corrected_labels_are_scored_beside_the_original_ones():
    data = talks(1)
    fixed = data.questions.assign(corrected_evidence=[[], [], [], ["t4"]])
    result = run(["bm25"], replace(data, questions=fixed))
    assert result.metrics == ["recall@1", "corrected_recall@1"]
    assert (score(result, "bm25"), score(result, "bm25", "corrected_recall@1")) == (0.75, 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: 1 / 0, "ZeroDivisionError"),
        (lambda table: None, "not a DataFrame"),
        (lambda table: table.drop(columns="sources"), "lack the column 'sources'"),
        (lambda table: pd.concat([table, table]), "twice"),
        (lambda table: table.assign(sources="t1"), "list of turn ids"),
    ],
)
def test_a_pipeline_that_fails_on_one_conversation_has_no_score(change, cause, tmp_path):
    @lab.step
    def shaky(memories, context):
        return change(memories) if context.conversation_id == "c1" else memories

    result = run({"shaky": Ingest() >> shaky >> BM25(), "sound": "bm25"}, out=tmp_path)
    failed = result.summary.iloc[0]
    assert (result.ok, failed["status"], score(result, "sound")) == (False, "failed", 0.75)
    assert pd.isna(failed["recall@1"])
    assert all(part in failed["error"] for part in ("'c1'", "shaky", cause))
    assert [path.name for path in (tmp_path / "runs").iterdir()] == ["sound.trec"]


def test_a_run_in_which_everything_fails_is_still_recorded(tmp_path):
    run({"broken": Ingest() >> BM25() >> lab.step(lambda hits: hits["nope"])}, out=tmp_path)
    again = Run.open(tmp_path)
    assert again.summary["status"].tolist() == ["failed"]
    assert again.misses().empty


def test_keeping_nothing_scores_zero():
    assert (
        score(run({"none": Ingest() >> lab.step(lambda memories: memories[:0]) >> BM25()}), "none")
        == 0
    )


def test_a_step_that_edits_its_input_harms_no_other_pipeline():
    @lab.step
    def vandal(memories):
        memories["text"] = "gone"
        memories["sources"].iloc[0].clear()
        return memories

    assert score(run({"vandal": Ingest() >> vandal >> BM25(), "bm25": "bm25"}), "bm25") == 0.75


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"pipelines": ["bm52"]}, "Did you mean 'bm25'"),
        ({"metrics": ["recal@10"]}, "Did you mean 'recall@10'"),
        ({"metrics": ["recall"]}, "like 'recall@10'"),
        ({"metrics": ["recall@0"]}, "at least 1"),
        ({"metrics": ["recall@101"]}, "limit of 100"),
        ({"metrics": ["corrected_mrr"]}, "labelled with corrected_evidence"),
        ({"data": "locomoo"}, "Did you mean 'locomo'"),
        ({"baseline": "god"}, "Did you mean 'good'"),
        ({"folds": 4}, "there are 3"),
        ({"tune": True}, "no pipeline has one"),
        ({"seeds": [-1]}, "seeds"),
        ({"pipelines": {"x": BM25() >> Ingest()}}, "BM25 needs the table 'memories'.*Ingest"),
        ({"pipelines": {"x": Ingest()}}, "Add a ranker"),
        ({"pipelines": {"x": ["Ingest", {"BM25": {"k": 1}}]}}, "Did you mean 'k1'"),
        ({"pipelines": {"x": "Nope", "y": []}}, "(?s)'x'.*'y'"),
        ({"pipelines": {"GOOD": "bm25"}}, "letter case"),
    ],
)
def test_bad_input_is_refused_before_any_work(given, message, tmp_path):
    counted, calls = counter(tmp_path / "calls")
    extra = given.pop("pipelines", {})
    extra = {name: name for name in extra} if isinstance(extra, list) else extra
    with pytest.raises(InputError, match=message):
        run({"good": Ingest() >> counted >> BM25(), **extra}, out=tmp_path / "out", **given)
    assert calls() == 0
    assert not (tmp_path / "out").exists()


def test_data_without_questions_is_refused():
    with pytest.raises(InputError, match="no questions"):
        run(["bm25"], lab.load(turns=frames()[0]))


def test_seeds_and_datasets_each_get_their_files_and_seeds_are_averaged(tmp_path):
    @lab.step
    def by_seed(hits, context):
        return hits[:0] if context.seed else hits

    data = [talks(), lab.load(talks(1), name="one")]
    result = run({"p": Ingest() >> BM25() >> by_seed}, data, seeds=[0, 1], out=tmp_path)
    assert result.summary[["recall@1", "n"]].to_numpy().tolist() == [[0.375, 12], [0.375, 4]]
    assert (tmp_path / "runs/one/seed-1/p.trec").read_text() == ""
    assert (tmp_path / "runs/talks/p.trec").read_text()


def test_odd_names_stay_inside_the_folder_and_the_format(tmp_path):
    turns, questions = frames(1)
    turns["turn_id"] = turns["turn_id"].replace("t1", "turn one")
    questions["evidence"] = [["turn one"]] * 4
    data = lab.load(turns=turns, questions=questions)
    run({"../up": "bm25", "a/b": "bm25"}, data, out=tmp_path / "out")
    files = list(tmp_path.rglob("*.trec"))
    assert [file.parent for file in files] == [tmp_path / "out/runs"] * 2
    assert files[0].read_text().split("\n")[0].split()[:3] == ["c0/q1", "Q0", "turn%20one"]


@pytest.mark.parametrize("where", ["step", "metric"])
def test_a_call_of_sys_exit_fails_its_pipeline_and_the_run_is_still_saved(
    where, tmp_path, monkeypatch
):
    monkeypatch.setattr(registry, "_FAMILIES", dict(registry.families()))

    def quit_in(place, hits):
        return sys.exit(3) if place == where and "marked" in hits else hits

    metric("ones")(
        lambda outcome: quit_in("metric", outcome.tables["hits"]) is not None and [1] * 4
    )
    quitting = lab.pipeline("bm25") >> lab.step(lambda hits: quit_in("step", hits.assign(marked=1)))
    run({"quits": quitting, "bm25": "bm25"}, metrics="ones", out=tmp_path)
    summary = Run.open(tmp_path).summary
    assert summary["status"].tolist() == ["failed", "ok"]
    assert "called sys.exit(3) (test_runner.py, line" in summary["error"][0]


def test_a_module_that_exits_as_it_is_imported_is_refused(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "a_script.py").write_text("raise SystemExit(0)")
    with pytest.raises(InputError, match=r"cannot be imported \(SystemExit"):
        run({"p": ["Ingest", "a_script:trim", "BM25"]})


def test_a_baseline_that_fails_is_named_and_nothing_is_tested():
    result = run({"broken": Ingest() >> BM25() >> lab.step(lambda hits: 1 / 0), "bm25": "bm25"})
    assert result.record["notes"] == [
        "The baseline broken failed on talks, so no pipeline is tested against it there."
    ]
    assert result.scores["p"].isna().all()


def test_progress_moves_with_each_step_of_one_conversation(monkeypatch):
    shares = []
    monkeypatch.setattr(Progress, "within", lambda self, share: shares.append(share))
    run({"a": "bm25", "b": Ingest() >> BM25(b=0)}, talks(1))
    assert shares[:4] == [0.25, 0.5, 0.75, 1]


def test_the_record_holds_who_said_each_hit_and_the_turns_around_it():
    turns, questions = frames(1)
    said = turns.assign(role="user", time="2024-03-10T22:30:00-07:00")
    result = run(["bm25"], lab.load(turns=said, questions=questions[:1]))
    hit = result.hits.iloc[0]
    assert (hit["speaker"], hit["role"], str(hit["time"])) == (
        "Ann",
        "user",
        "2024-03-11 05:30:00+00:00",
    )
    assert hit["utc_offset"] == result.turns["utc_offset"][0] < 0
    assert result.turns[["turn_id", "position", "of"]].to_numpy().tolist() == [
        ["t1", 0, 4],
        ["t2", 1, 4],
        ["t3", 2, 4],
    ]
