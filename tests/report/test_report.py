import re

import pandas as pd
import pytest

import lab
from lab.errors import InputError
from lab.ranking.weights import shipped
from tests.report import cases


def test_the_table_has_scores_sizes_and_costs(report):
    table = report.table().set_index("pipeline")
    assert table["recall@2"].round(3).dropna().to_dict() == {
        "backward": 0.333,
        "forward": 0.667,
        "lossy": 0.333,
    }
    assert table.loc["forward", ["n", "excluded", "calls"]].tolist() == [24, 1, 0]
    assert table.loc["lossy", "stored_tokens"] < table.loc["forward", "stored_tokens"]


def test_the_text_marks_significance_and_says_what_was_left_out(report):
    text = str(report)
    assert re.search(
        r"forward +24 +0\.667 \[0\.4\d+, 0\.8\d+\] +\+0\.333 \[-0\.\d+, \+0\.\d+\]", text
    )
    assert re.search(r"forward +1\.000\* +0\.000\*", text) and "0.333*" not in text
    assert "24 questions on 8 conversations. Excluded: 1 " in text
    assert "early (16)" in text


def test_a_failed_pipeline_is_shown_as_failed_in_every_form(report):
    table = report.table()
    for text in (str(report), report._repr_html_(), table.to_markdown(), table.to_latex()):
        row = next(line for line in text.splitlines() if "broken" in line)
        assert "failed" in row and "0.000" not in row
        assert "no luck" in text


def test_scores_on_conversations_that_were_fitted_on_carry_a_note():
    data = lab.load("sample").subset("bakery")
    fitted = lab.Ingest() >> lab.Rank(
        weights=shipped().data | {"fitted_on": {"sample": ["bakery"]}}
    )
    assert "mine on sample: fitted on 1 of" in str(lab.compare({"mine": fitted}, data, workers=1))


def test_by_category(report):
    grid = report.by_category().set_index("pipeline")
    assert grid["early (16)"].to_dict() == {"backward": 0, "forward": 1, "lossy": 0.5}
    assert grid.loc["backward", "late (8)"] == 1


def test_misses_name_the_stage_and_the_step(report):
    misses = report.misses("lossy").query("conversation_id == 'c0'")
    assert misses[["turn_id", "stage", "step"]].to_numpy().tolist() == [
        ["t1", "never stored", "drop_first"],
        ["t12", "ranked too low", "fixed_order"],
    ]
    assert report.misses("forward", k=12).empty


@pytest.mark.parametrize("question", [4, "c1/second", "SECOND of c1"])
def test_hits_of_one_question_mark_the_evidence(report, question):
    hits = report.hits(question, "forward", k=3)
    assert hits["text"].tolist() == ["turn number 1", "turn number 2", "turn number 3"]
    assert hits["evidence"].tolist() == [False, True, False]
    assert "second of c1?" in hits._repr_html_()


def test_changes_between_pipelines_show_the_evidence_that_moved(report):
    changes = report.changes("forward")
    assert changes["gain"].tolist() == [1] * 16 + [-1] * 8
    assert changes["moved"].iloc[-1] == "t12: 1 → 12"
    assert "16 wins, 8 losses" in changes._repr_html_()
    assert report.changes("forward", "forward").empty


def test_changes_since_an_earlier_run(report, tmp_path):
    report.save(tmp_path)
    later = lab.compare({"forward": cases.BACKWARD}, cases.counting(1), ["recall@2"], workers=1)
    assert later.changes("forward", since=tmp_path)["gain"].tolist() == [1, -1, -1]


def test_a_saved_report_reopens_the_same(report, tmp_path):
    assert report.save(tmp_path) == tmp_path / "report.html"
    again = lab.Report.open(tmp_path)
    assert str(again) == str(report)
    pd.testing.assert_frame_equal(again.misses(), report.misses())
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert summary["status"].tolist() == ["ok", "ok", "ok", "failed"]
    assert summary["recall@2"].isna().tolist() == [False, False, False, True]


def test_a_run_in_which_everything_failed_still_reports(tmp_path):
    report = lab.compare({"b": lab.Ingest() >> cases.broken}, cases.counting(2), out=tmp_path)
    assert "no luck" in str(report)
    assert "no luck" in (tmp_path / "report.html").read_text("utf-8")
    assert report.misses().empty and report.by_category().empty


def test_several_datasets_and_seeds(tmp_path):
    data = [cases.counting(2), lab.load(cases.counting(3), name="more")]
    report = lab.compare({"f": cases.FORWARD}, data, ["recall@2"], seeds=[0, 1], out=tmp_path)
    assert report.table()["n"].tolist() == [6, 9]
    assert report.by_category(dataset="more").columns[1] == "early (6)"
    assert [label.get_text() for label in report.plot().axes[0].get_yticklabels()] == [
        "counting",
        "more",
    ]
    assert "Results on more" in (tmp_path / "report.html").read_text("utf-8")


def test_a_dataset_with_answers_alone_is_shown_by_the_metric_that_fits_it(tmp_path):
    asked = pd.DataFrame({"question": ["turn?"], "answer": ["number"], "evidence": [""]})
    data = lab.load(turns=cases.counting(1).turns, questions=asked, name="answers")
    metrics = ["recall@2", "coverage@50"]
    report = lab.compare({"f": cases.FORWARD}, [cases.counting(1), data], metrics)
    assert report.plot(dataset="answers").axes[0].get_xlabel() == "coverage@50"
    assert "coverage@50, with 95% intervals" in report.save(tmp_path).read_text("utf-8")
    with pytest.raises(InputError, match="need questions with evidence"):
        lab.compare({"f": cases.FORWARD}, data).misses()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.misses("foward"), "Did you mean 'forward'"),
        (lambda r: r.misses("broken"), "broken on counting: failed"),
        (lambda r: r.hits(0, "broken"), "broken on counting: failed"),
        (lambda r: r.by_category("recal@2"), "Did you mean 'recall@2'"),
        (lambda r: r.plot("recal"), "Did you mean 'recall'"),
        (lambda r: r.plot(dataset="other"), "Choose from: counting"),
        (lambda r: r.plot("sweep"), "sweeps no parameter"),
        (lambda r: r.plot("time", x="k1"), "takes no 'x'"),
        (lambda r: r.hits("first"), "8 questions match"),
        (lambda r: r.hits(24), "no question 24"),
        (lambda r: r.hits("c1/secnd"), "Did you mean 'c1/second'"),
        (lambda r: r.hits(0, k=11), "over the limit of 10"),
        (lambda r: r.explore("foward"), "Did you mean 'forward'"),
        (lambda r: r.explore(seed=7), "Choose from: 0"),
        (lambda r: r.table("recal@2"), "Did you mean 'recall@2'"),
        (lambda r: r.table([]), "list of metrics is empty"),
        (lambda r: r.table(layout="wid"), "Did you mean 'wide'"),
        (lambda r: r.leaderboard("mr"), "Did you mean 'mrr'"),
        (lambda r: r.plot(width="colum"), "Did you mean 'column'"),
        (lambda r: r.plot(width=0), "2.5 to 50 inches"),
    ],
)
def test_wrong_names_are_refused_with_the_nearest(report, call, message):
    with pytest.raises(InputError, match=message):
        call(report)
