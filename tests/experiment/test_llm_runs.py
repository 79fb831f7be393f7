"""Runs whose steps ask an LLM: the estimate, the cap, a kill, and the key."""

import os
import subprocess
import sys
import threading
from collections import Counter

import pandas as pd
import pytest

from lab.experiment import Run, dry_run, make_spec
from lab.experiment.execution.cache import cache_sizes
from lab.models.llm import LLMConfig
from lab.steps import BM25, Ingest, Step
from tests.experiment.talks import run, score, talks, write_talks
from tests.scripted_server import Fault, ScriptedServer


class Reword(Step):
    needs = ("memories",)
    gives = "memories"
    llm: LLMConfig

    def estimate_tokens(self, tables):
        return 10 * len(tables["memories"])

    def run(self, tables, context):
        llm, memories = context.llm(self.llm), tables["memories"]
        return memories.assign(text=[llm.ask(context.conversation_id, t) for t in memories["text"]])


def echo(request):
    return request.user


def reworded(server, **settings):
    return {"llm": Ingest() >> Reword(llm=server.config(**settings)) >> BM25(), "bm25": "bm25"}


def test_a_dry_run_counts_the_work_and_asks_nothing():
    with ScriptedServer(echo) as server:
        spec = make_spec(reworded(server), talks(5), "recall@1")
        work = dry_run(spec)[["cached", "steps_to_run", "llm_tokens"]]
        assert (work.to_numpy().tolist(), server.requests) == ([[0, 15, 200], [0, 5, 0]], [])
        run(reworded(server), talks(5))
        assert dry_run(spec)[work.columns].to_numpy().tolist() == [[0, 10, 200], [5, 0, 0]]


def test_the_cap_stops_a_run_cleanly_and_no_reply_is_paid_twice():
    with ScriptedServer(echo) as server:
        stopped = run(reworded(server), token_cap=80)
        assert stopped.summary["status"].tolist() == ["stopped", "ok"]
        assert pd.isna(score(stopped, "llm"))
        assert 0 < len(server.chats) < 12
        assert score(run(reworded(server)), "llm") == 0.75
        assert len(server.chats) == 12
    assert cache_sizes().set_index("part")["files"]["replies"] == 12


def test_a_models_failure_is_not_scored_or_cached_and_its_key_is_not_written(tmp_path, lab_home):
    with ScriptedServer(Fault(500, "bad key sk-secret-123")) as server:
        pipelines = reworded(server, api_key="sk-secret-123")
        entry = {
            "llm": {"model": "m", "base_url": server.url, "api_key": "sk-secret-123", "retries": 0}
        }
        pipelines["file"] = ["Ingest", {f"{__name__}:Reword": entry}, "BM25"]
        assert run(pipelines, out=tmp_path).summary["status"].tolist() == ["failed", "ok", "failed"]
        server.script(echo)
        assert run(pipelines, out=tmp_path / "again").ok
    files = [file for top in (tmp_path, lab_home) for file in top.rglob("*") if file.is_file()]
    assert not any(b"sk-secret" in file.read_bytes() for file in files)


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_table_and_repeats_no_finished_call(
    tmp_path, pytestconfig
):
    reached, killed = threading.Event(), threading.Event()

    def hang_on_the_seventh(request):
        if len(server.chats) == 7:
            reached.set()
            killed.wait(60)
        return request.user

    write_talks(tmp_path / "talks")
    command = [sys.executable, "-m", "lab", "run", "llm.yaml", "--out", "out", "--workers", "1"]
    place = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(pytestconfig.rootpath)}}
    with ScriptedServer(hang_on_the_seventh) as server:
        step = f"'{__name__}:Reword': {{llm: {{model: scripted, base_url: '{server.url}'}}}}"
        spec = f"datasets: talks\nmetrics: recall@1\npipelines: {{llm: [Ingest, {{{step}}}, BM25]}}"
        (tmp_path / "llm.yaml").write_text(spec)
        with subprocess.Popen(command, **place) as process:
            was_reached = reached.wait(60)
            process.kill()
        killed.set()
        assert was_reached
        subprocess.run(command, check=True, **place)
        asked = Counter(request.text for request in server.chats)
    assert sorted(asked.values()) == [1] * 11 + [2]
    assert asked[server.chats[6].text] == 2
    assert Run.open(tmp_path / "out").per_question["recall@1"].tolist() == [1, 1, 1, 0] * 3
