import re

import pytest

import lab
from lab.experiment.evaluation.misses import MISS_REASONS
from lab.experiment.metrics import families, metric
from lab.report.prose.glossary import STAGES, metric_meaning
from tests.report import cases

BOTH = {"backward": cases.BACKWARD, "forward": cases.FORWARD}


def finding(pipelines, conversations, metrics="recall@2", **settings):
    data = cases.counting(conversations)
    return lab.compare(pipelines, data, metrics, workers=1, **settings).finding()


def test_a_report_opens_with_the_leader_its_margin_and_how_sure_that_is(report):
    assert str(report).startswith("forward leads on counting, with recall@2 0.667 (95% interval 0.")
    assert report._repr_html_().index("forward leads") < report._repr_html_().index("<table")
    assert re.search(
        r"from the baseline, backward, is \+0.333 \(-0.\d+ to \+0.\d+\), which could be chance",
        report.finding(),
    )
    assert re.search(r"counting can detect a difference in recall@2 of about 0.\d+", str(report))


def test_more_conversations_make_the_same_lead_sure_and_smaller_ones_detectable():
    few, many = finding(BOTH, 8), finding(BOTH, 24)
    assert "could be chance" in few and "more than chance explains (p = 0.00" in many
    sizes = [float(re.search(r"of about (\S+)", text)[1]) for text in (few, many)]
    assert sizes[1] < 0.7 * sizes[0]


def test_a_lead_that_does_not_survive_the_correction_is_not_called_sure():
    report = lab.compare(
        BOTH | dict.fromkeys("abcdefgh", cases.BACKWARD), cases.counting(14), "recall@2"
    )
    assert "could be chance among this many pipelines" in report.finding()
    assert "+0.333†" in str(report) and "\n† the interval leaves out zero" in str(report)


def test_a_leading_baseline_a_tie_and_a_lone_pipeline():
    assert "from the runner-up, backward, is +0.333" in finding(BOTH, 2, baseline="forward")
    assert finding(BOTH | {"twin": cases.FORWARD}, 2).startswith(
        "forward and twin tie for the lead"
    )
    alone = finding({"forward": cases.FORWARD}, 8)
    assert alone.startswith("forward scores recall@2 0.667") and "two unrelated" in alone


def test_the_best_of_a_grid_is_said_to_be_flattered(grids_report):
    assert "best of 12 variants on these same questions" in grids_report.finding()


def test_with_one_conversation_it_says_what_the_interval_is_over(log_report):
    assert "come from one conversation, so the 95% intervals are over its" in str(log_report)
    assert "come from one conversation" in log_report.finding()
    assert "for other conversations" not in str(log_report)
    assert "do not extend to other conversations" in log_report.methods()


def test_several_datasets_are_judged_by_their_mean(suite_report):
    text = suite_report.finding()
    assert text.startswith("backward leads on the mean of 3 datasets, with recall@2 0.556")
    assert "runner-up, forward, is +0.111" in text and "best score on 1 of them" in text


def test_a_reopened_run_knows_a_metric_of_ones_own(tmp_path):
    @metric("first_row", label=None, lower_is_better=True)
    def first_row(outcome):
        """The row of the top memory."""
        return [rows[0] for rows in outcome.retrieved]

    try:
        lab.compare(BOTH, cases.counting(2), "first_row", workers=1, out=tmp_path)
    finally:
        del families()["first_row"]
    text = str(lab.Report.open(tmp_path))
    assert text.startswith("forward leads")
    assert "first_row: The row of the top memory. Lower is better." in text


def test_every_built_in_metric_and_stage_is_explained(report):
    assert set(STAGES) == set(MISS_REASONS)
    for family in families().values():
        code = getattr(family.score, "func", family.score)
        if code.__module__.startswith("lab."):
            details = {"description": code.__doc__ or "", "lower_is_better": False}
            with pytest.MonkeyPatch.context() as patch:
                patch.setitem(report.run.record, "metric_details", {family.example: details})
                assert "experiment's own" not in metric_meaning(report.run, family.example)
