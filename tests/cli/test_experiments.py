import sys

import pandas as pd
import pytest

from lab.cli import main
from lab.models.tuned import adapter
from lab.ranking.weights import Weights, shipped
from tests.experiment.talks import write_talks


@pytest.fixture
def lab(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds the dataset `talks`. Gives its status and output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    write_talks(tmp_path / "talks")

    def command(line):
        monkeypatch.setattr(sys, "argv", ["lab", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return command


def test_eval_writes_the_folder_that_the_other_commands_read(lab, tmp_path):
    status, shown = lab("eval talks --pipeline bm25 --pipeline cosine -m recall@1 --out runs/a")
    assert (status, "report.html" in shown) == (0, True)
    fixed = ["run.json", "summary.csv", "per_question.parquet", "report.html", "runs/bm25.trec"]
    assert all((tmp_path / "runs/a" / name).stat().st_size for name in fixed)
    assert pd.read_csv("runs/a/summary.csv")["recall@1"][0] == 0.75
    assert "0.750" in lab("runs")[1]
    assert "cosine against bm25" in lab("diff runs/a")[1]
    assert lab("reproduce runs/a")[0] == 0
    (tmp_path / "talks/turns.jsonl").write_text(
        (tmp_path / "talks/turns.jsonl").read_text().replace("cat is called", "dog")
    )
    status, shown = lab("reproduce runs/a")
    assert (status, "data of talks" in shown) == (1, True)


def test_a_failed_pipeline_is_shown_and_sets_the_status(lab, tmp_path):
    (tmp_path / "cli_steps.py").write_text("def broken(hits):\n    raise KeyError('oops')")
    status, shown = lab("eval talks -p bm25 -p bm25>>cli_steps:broken --out out")
    assert status == 1
    assert all(part in shown for part in ("failed", "oops", "cli_steps.py, line 2"))


def test_bad_input_is_one_line(lab):
    status, shown = lab("eval talks -p defualt")
    assert (status, shown.count("\n"), "Did you mean 'default'" in shown) == (2, 1, True)


def test_a_dry_run_writes_nothing_and_the_cache_can_be_cleared(lab, tmp_path, lab_home):
    (tmp_path / "e.yaml").write_text("dataset: talks\npipelines: [bm25]")
    assert "6 steps to run" in lab("run e.yaml --dry-run")[1]
    assert not (tmp_path / "runs").exists()
    assert lab("run e.yaml")[0] == 0
    assert "0 steps to run" in lab("run e.yaml --dry-run")[1]
    (lab_home / "cache/replies").mkdir()
    assert "scores" in lab("cache")[1]
    assert "replies were kept" in lab("cache clear")[1]
    assert "6 steps to run" in lab("run e.yaml --dry-run")[1]
    lab("cache clear --all")
    assert not list((lab_home / "cache").iterdir())


@pytest.mark.slow
def test_fit_writes_weights(lab):
    assert lab("fit talks --out w.json")[0] == 0
    fitted_on = Weights.load("w.json").fitted_on
    assert fitted_on["talks"] == ["c0", "c1", "c2"]
    # Fitting starts from the shipped weights, so the new ones have seen their data too.
    assert set(fitted_on) == {"talks", *shipped().fitted_on}


def test_fit_refuses_to_put_an_adapter_in_place_of_another_file(lab, tmp_path):
    shipped().save(tmp_path / "w.json")
    status, shown = lab("fit talks --pipeline best --out w.json")
    assert (status, "holds no adapter" in shown) == (2, True)
    assert Weights.load("w.json").data == shipped().data


@pytest.mark.slow
def test_fit_writes_an_adapter_for_best(lab, tmp_path):
    pytest.importorskip("sentence_transformers")
    write_talks(tmp_path / "one", conversations=1)
    status, shown = lab("fit one --pipeline best")
    assert (status, "Rerank(adapter='adapter.safetensors')" in shown) == (0, True)
    fitted_on = adapter.Adapter.load("adapter.safetensors").fitted_on
    assert fitted_on == {**adapter.shipped().fitted_on, "one": ["c0"]}


def test_out_replaces_neither_a_users_file_nor_the_run_that_is_reproduced(lab, tmp_path):
    (mine := tmp_path / "talks/summary.csv").write_text("mine")
    assert lab("eval talks -p bm25 --out first")[0] == 0
    record = (tmp_path / "first/run.json").read_text()
    for line in ("eval talks -p bm25 --out talks", "reproduce first --out talks"):
        status, shown = lab(line)
        assert (status, "summary.csv, which lab did not write" in shown) == (2, True)
    assert lab("reproduce first --out first")[0] == 2
    assert (mine.read_text(), (tmp_path / "first/run.json").read_text()) == ("mine", record)
