"""Reports of runs with several seeds, folds, a judge, a token cap and captions, in every form."""

import re
from html import unescape

import pandas as pd
import pytest

import lab
from tests.experiment.talks import talks
from tests.report import cases
from tests.scripted_server import ScriptedServer
from tests.video.making import colour_captions, encode, solid


def reopened(report, folder):
    """Saves and opens a report, checks that every form of it works, and gives its page's text."""
    html = report.save(folder).read_text("utf-8")
    again = lab.Report.open(folder)
    assert str(again) == str(report) and again.methods() == report.methods()
    assert again.table().to_latex() == report.table().to_latex()
    assert len(pd.read_csv(folder / "summary.csv")) == len(again.leaderboard())
    assert again.plot()._repr_png_() and "<h4" in again.explore().view.value
    body = re.sub(r"<(script|style|svg).*?</\1>|<wbr>", "", html, flags=re.DOTALL)
    text = " ".join(unescape(re.sub("<[^>]+>", " ", body)).split())
    assert not re.search(r"\b(nan|None|NaT)\b|<NA>", text + str(again))
    assert report.finding() in text
    return again, text


def test_several_seeds(tmp_path):
    pipelines = {"luck": lab.Ingest() >> cases.shuffled, "forward": cases.FORWARD}
    made = lab.compare(pipelines, cases.counting(4), ["recall@6"], seeds=[7, 8, 9], workers=1)
    report, page = reopened(made, tmp_path)
    by_seed = report.run.per_question.query("pipeline == 'luck'").groupby("seed")["recall@6"].mean()
    assert by_seed.nunique() > 1
    assert report.table().loc[0, ["n", "recall@6"]].tolist() == [12, pytest.approx(by_seed.mean())]
    assert "its mean over 3 seeds" in page and "averaged over 3 seeds" in report.methods()
    assert set(report.misses("luck")["seed"]) == {7, 8, 9}


def test_folds(folds_report, tmp_path):
    report, page = reopened(folds_report, tmp_path)
    assert "default on talks: cross-validated, 2 folds" in page and "‡" not in page
    assert "cross-validated in 2 folds" in report.methods()


def test_answers_and_a_judge(tmp_path):
    def judge(request):
        return "CORRECT" if "from memory" in request.text else "WRONG"

    with (
        ScriptedServer("from memory") as reader,
        ScriptedServer("a guess") as guesser,
        ScriptedServer(judge) as grader,
    ):
        pipelines = {
            "guess": lab.NoMemory(llm=guesser.config()),
            "read": lab.pipeline("bm25") >> lab.Answer(llm=reader.config()),
        }
        data = talks(3)
        data = lab.load(turns=data.turns, questions=data.questions.assign(answer="it"))
        made = lab.compare(pipelines, data, ["judge", "recall@1"], judge=grader.config(), workers=1)
    report, page = reopened(made, tmp_path)
    table = report.table()
    assert table[["judge", "calls"]].to_numpy().tolist() == [[0, 12], [1, 12]]
    assert table["prompt_tokens"][0] < table["prompt_tokens"][1]
    assert "read leads" in page and "prompt tokens How many tokens those calls send" in page
    assert f"graded by the LLM {grader.config().model}" in report.methods()
    assert "from memory" in report.explore("read").view.value


def test_a_token_cap(tmp_path):
    with ScriptedServer("a reply") as server:
        pipelines = {
            "bm25": "bm25",
            "read": lab.pipeline("bm25") >> lab.Answer(llm=server.config()),
        }
        made = lab.compare(pipelines, talks(3), ["recall@1"], token_cap=50, workers=1)
    report, page = reopened(made, tmp_path)
    assert re.search(r"read +stopped", str(report)) and "cap of 50 tokens was reached" in page
    assert "is the only pipeline with such a score" in report.finding()
    assert "stopped" in report.leaderboard().to_markdown()
    assert "cap of 50 tokens" in report.explore("read").view.value


def test_captions(tmp_path):
    colours = ["grey"] * 20 + ["red"] * 2 + ["grey"] * 28 + ["blue"] * 4 + ["grey"] * 6
    encode(tmp_path / "walls.mp4", map(solid, colours), 1)
    (tmp_path / "videos.csv").write_text("path\nwalls.mp4\n")
    (tmp_path / "questions.csv").write_text("question,start,end\nred wall,20,22\nblue wall,50,54")
    with ScriptedServer(colour_captions) as server:
        rest = lab.Caption(llm=server.config()) >> lab.BM25()
        pipelines = {"blind": lab.FixedCount(count=2) >> rest, "adaptive": lab.Adaptive() >> rest}
        made = lab.compare(pipelines, tmp_path, workers=1)
    report, page = reopened(made, tmp_path / "run")
    assert "adaptive leads" in page and "What adaptive found" in page
    assert "frames_captioned How many frames" in page and report.table()["calls"].min() > 0
    html = (tmp_path / "run" / "report.html").read_text("utf-8")
    assert "data:image/jpeg" in html and str(tmp_path) not in html


def test_a_cue_that_was_merged_with_its_neighbour_has_one_account(tmp_path):
    encode(tmp_path / "talk.mp4", map(solid, ["grey"] * 12), 1)
    cues = ["00:00:00,000 --> 00:00:02,000\nLunch is ready.", "00:00:02,000 --> 00:00:09,000\nSit."]
    (tmp_path / "talk.srt").write_text("\n\n".join(cues))
    (tmp_path / "videos.csv").write_text("path\ntalk.mp4\n")
    (tmp_path / "questions.csv").write_text("question,start,end\nlunch,0,2")
    report = lab.compare({"said": lab.Subtitles() >> lab.BM25()}, tmp_path, workers=1)
    view = report.explore().view.value
    assert "span too wide (in hit 1)" in view and "its middle lies outside" in view
    assert "never stored" not in view and "✓ evidence" not in view
    assert report.misses()["stage"].tolist() == ["span too wide"]
