"""Runs that the first release wrote open whole. released/write.py made them."""

import zipfile
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import lab
from lab.errors import InputError
from lab.experiment import Run, compare_runs
from lab.experiment.record.folder import FIRST_TABLES, TABLES, table_file
from tests.experiment.talks import contents, run, score

RUNS = ["seeds", "folds", "answers", "sweep"]


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    with zipfile.ZipFile(Path(__file__).with_name("released") / "format-1.zip") as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", RUNS)
def test_every_row_and_mean_is_as_that_release_read_it_in_todays_form(name):
    before, old, new = contents(Path(name)), Run.open(name), run(["bm25"])
    means = pd.read_csv(f"{name}.csv")
    pd.testing.assert_frame_equal(old.scores[means.columns], means, check_dtype=False)
    for table in FIRST_TABLES:
        saved = pq.read_table(Path(name, table_file(table)))
        assert old.table(table)[saved.column_names].equals(saved.to_pandas())
    for table in TABLES[1:]:
        assert set(old.table(table)) == set(new.table(table))
    assert old.record.keys() == new.record.keys()
    assert old.record["results"][0].keys() == new.record["results"][0].keys()
    assert not old.record["costs_alone"]
    assert len(old.misses(k=1))
    assert contents(Path(name)) == before


def test_its_marks_grids_replies_and_steps_are_read():
    seeds, folds, answers, sweep = map(Run.open, RUNS)
    assert set(seeds.per_question["seed"]) == {7, 8}
    assert not any("resample" in note or "too few" in note for note in seeds.record["notes"])
    assert score(folds, "default", "cross_validated")
    assert (score(answers, "answering", "judge"), answers.rankings["reply"][0]) == (1, "Pixel")
    assert (score(sweep, "fitted", "fitted_on"), score(sweep, "broken", "status")) == (1, "failed")
    assert sweep.record["grids"]["g"]["axes"] == {"b": [0.25, 0.75], "k1": [0.9, 1.2]}
    assert sweep.steps("g[b=0.75,k1=0.9]", "talks", "c0").steps[1] == lab.BM25(b=0.75, k1=0.9)
    with pytest.raises(InputError, match="does not hold the weights"):
        folds.steps("default", "talks", "c0")


def test_it_is_listed_and_compared_with_a_new_run():
    new = run(["bm25"], "talks", "recall@10", out="new")
    assert "0 wins, 0 losses, 12 ties" in repr(compare_runs("folds", new, pipelines="bm25"))
    assert lab.runs(".")["run"].nunique() == 5


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_its_report_is_written_over_its_own_folder(name):
    means = Run.open(name).scores["mean"].tolist()
    assert lab.Report.open(name).save(name).stat().st_size
    assert Run.open(name).scores["mean"].tolist() == means


def test_a_new_run_replaces_its_files_but_not_a_users_summary():
    run({"new": "bm25"}, out="answers")
    assert not Path("answers/report.html").exists()
    Path("seeds/summary.csv").write_text("mine")
    run({"new": "bm25"}, out="seeds")
    assert Path("seeds/summary.csv").read_text() == "mine"
    assert contents(Path("seeds")).keys() - contents(Path("answers")).keys() == {"summary.csv"}
