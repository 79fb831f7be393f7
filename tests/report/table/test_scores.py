import re

import pytest

import lab
from lab.report.formatting import marks
from tests.report import cases


def headings(table):
    return [column.heading for column in table.shown()]


def test_the_table_shows_the_first_difference_and_each_cost_and_explains_them(report):
    table = report.table()
    assert headings(table) == [
        *("pipeline", "n", "recall@2", "Δ recall@2", "mrr"),
        *("write seconds", "query ms median", "query ms p95", "stored tokens", "calls"),
    ]
    assert list(table.explained()) == [column.name for column in table.shown()[1:]]
    assert "in the top 2" in table.explained()["recall@2"]
    forward = table.set_index("pipeline").loc["forward"]
    assert forward["recall@2_delta_low"] < forward["recall@2_delta"] == pytest.approx(1 / 3)
    assert 0 < forward["query_ms_median"] <= forward["query_ms_p95"]
    assert re.search(r"~\d.*\n~ its steps take all questions at once", str(report), re.DOTALL)


def test_the_table_chooses_its_metrics_and_parts(report):
    table = report.table("mrr", differences=False, intervals=False, costs=False)
    assert headings(table) == ["pipeline", "n", "mrr"]
    assert not {"recall@2", "seconds"} & set(table) and "[" not in table.to_markdown()
    both = report.table(["mrr", "recall@2"], differences=True, costs=False)
    assert headings(both)[2:] == ["mrr", "Δ mrr", "recall@2", "Δ recall@2"]


def test_the_wide_layout_has_a_column_for_each_dataset_and_metric(suite_report):
    table = suite_report.table(layout="wide", datasets=["late", "more"])
    assert headings(table) == ["pipeline", "late recall@2", "late mrr", "more recall@2", "more mrr"]
    assert [cell.text for cell in table.shown()[1].cells] == ["1.000", "0.000", "failed"]


def test_the_leaderboard_counts_each_dataset_equally_and_puts_the_best_first(suite_report):
    board = suite_report.leaderboard(metric="recall@2")
    assert headings(board) == ["pipeline", "counting", "late", "more", "mean", "Δ mean"]
    assert board["pipeline"].tolist() == ["backward", "forward", "broken"]
    assert board["mean"].tolist()[:2] == pytest.approx([5 / 9, 4 / 9])
    assert board["mean_delta"][1] == pytest.approx(-1 / 9)
    assert board["mean_low"][0] < 5 / 9 < board["mean_high"][0]
    text = suite_report.leaderboard(intervals=False).to_markdown()
    assert re.search(r"backward +\| 0.333 +\| \*\*1.000\*\* +\| 0.333 +\| \*\*0.556\*\*", text)
    assert re.search(r"broken +(\| failed +){3}\| –", text)


def test_a_pipeline_that_failed_on_one_dataset_has_no_mean():
    @lab.step
    def fussy(memories, context):
        assert context.conversation_id != "c2"
        return memories

    data = [cases.counting(2), lab.load(cases.counting(3), name="mean")]
    pipelines = {"fussy": lab.Ingest() >> fussy >> cases.fixed_order, "backward": cases.BACKWARD}
    board = lab.compare(pipelines, data, ["recall@2"], workers=1).leaderboard()
    assert headings(board) == ["pipeline", "counting", "mean (dataset)", "mean"]
    assert board["pipeline"].tolist() == ["backward", "fussy"]
    assert board["mean"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("low", "p", "mark"), [(-0.1, 0.5, ""), (0.01, 0.08, "†"), (0.05, 0.01, "*")]
)
def test_a_difference_has_a_mark_exactly_when_its_interval_leaves_out_zero(low, p, mark):
    row = {"m_delta": 0.1, "m_delta_low": low, "m_delta_high": 0.3, "m_p": p}
    assert marks(row, "m_delta") == mark
