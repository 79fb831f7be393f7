import io
import json
import re

import pandas as pd
import pytest
from typer.testing import CliRunner

import lab
from lab.cli import build
from lab.errors import InputError
from lab.report import search
from lab.report.notebook.searching import Searcher, merge_conversations, question_table
from tests.report import cases


def test_all_conversations_are_searched_as_one_store():
    hits = search("sample", "greyhound octopuses", "bm25")
    assert {ids[0].split("/")[0] for ids in hits["sources"]} == {"bakery", "siblings"}
    assert hits["score"].is_monotonic_decreasing


def test_one_conversation_ranks_as_it_does_in_an_experiment():
    data = lab.load("sample").subset("bakery")
    scored = lab.compare(["default"], data, workers=1).hits(0)
    found = search("sample", data.questions["question"][0], conversation="bakery")
    assert found["memory_id"].tolist() == scored["memory_id"].tolist()
    assert found.filter(like="signal_").shape[1] > 5


def test_a_current_fact_stays_above_a_stale_one_that_scores_higher():
    @lab.step
    def stale_first(memories, questions):
        stale, current = memories["memory_id"][:2]
        hits = {"memory_id": [stale, current], "score": [2.0, 1.0], "outdated_by": [current, ""]}
        return questions[["question_id"]].merge(pd.DataFrame(hits), how="cross")

    data, pipeline = cases.counting(1), lab.Ingest() >> stale_first
    report = lab.compare({"mine": pipeline}, data, ["recall@1"], workers=1)
    for hits in (search(data, "turn", pipeline), report.hits(0)):
        assert hits["text"].tolist() == ["turn number 2", "turn number 1"]
        assert hits["score"].tolist() == [1, 2]
    view = report.explore().view.value.partition('class="hits"')[2]
    assert view.index("turn number 2") < view.index("turn number 1")


def test_memories_are_built_once_and_no_label_reaches_a_step():
    built, seen = [], []

    @lab.step
    def count(memories):
        built.append(len(memories))
        return memories

    @lab.step
    def spy(hits, questions):
        seen.extend(questions.columns)
        return hits

    conversation = merge_conversations(cases.counting(1))
    searcher = Searcher(lab.Ingest() >> count >> lab.BM25() >> spy, conversation)
    searcher.ask(conversation.questions.head(1))
    searcher.ask(question_table("number"))
    assert built == [12]
    assert "question" in seen and {"evidence", "answer", "category"}.isdisjoint(seen)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"query": " "}, "query is empty"),
        ({"k": 0}, "at least 1"),
        ({"conversation": "bakry"}, "Did you mean 'bakery'"),
        ({"pipeline": "bm52"}, "Did you mean 'bm25'"),
        ({"pipeline": "Ingest"}, "ranks no memories"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        search("sample", **{"query": "tea", "pipeline": "bm25", **options})


def test_the_command_searches_a_log_that_has_no_labels(tmp_path):
    said = ["=1+1 is my locker \x1b[2J code", "Noted.", "我下周去成都看熊猫"]
    log = tmp_path / "chat.json"
    log.write_text(json.dumps([{"role": "user", "content": text} for text in said]))

    def run(*arguments):
        return CliRunner().invoke(build(), ["search", str(log), *arguments, "-p", "bm25"]).stdout

    assert said[2] in run("成都") and "Noted" not in run("成都")
    assert "locker" in run("code") and "\x1b" not in run("code")
    assert run("zebra") == "Nothing matches.\n"
    assert pd.read_csv(io.StringIO(run("locker", "--csv")))["text"].tolist() == [f"'{said[0]}"]


def test_a_hit_shows_the_time_on_its_speakers_clock():
    times = ["2024-03-09T21:30-05:00", "2024-03-12T08:00+09:00"]
    turns = pd.DataFrame({"text": ["I bought a kayak.", "I sold the kayak."], "time": times})
    found = search(lab.load(turns=turns), "kayak", "bm25")
    assert sorted(time.isoformat(timespec="minutes") for time in found["time"]) == times
    assert "2024-03-09 21:30" in str(found)


def test_a_hit_of_a_log_has_its_role_and_opens_at_its_match_with_its_line_breaks(log_report):
    for hits in (search(cases.chat_log(), "safe's code", "bm25"), log_report.hits("q1", "bm25")):
        assert hits["role"][0] == "assistant" and hits["text"][0] == cases.LONG_TURN
        assert re.search(r"assistant.*….*\n.*The safe's code is: *\n +4471", hits.to_text(120))
        assert "code is:\n4471</div><details>" in hits._repr_html_()
