"""A real Dask scheduler and two worker processes, on loopback, each with a folder of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest

import lab
from lab.errors import InputError
from lab.experiment import Run
from lab.experiment.execution import cluster as cluster_module
from lab.steps import BM25, Ingest
from tests.experiment.talks import contents, rankings, run, score, write_talks
from tests.scripted_server import ScriptedServer
from tests.video.making import colour_captions, stripes

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

USERS_STEP = """
from pathlib import Path
from only_here_too import lines

def listed(memories, wanted: Path, original: str):
    assert str(wanted) != original
    return memories[memories["memory_id"].isin(lines(wanted))]
"""

HELD_STEP = """
import time
from pathlib import Path

def held(memories, context, gate: str):
    Path(gate, context.conversation_id).touch()
    while int(context.conversation_id[1:]) > 3 and not Path(gate, "open").exists():
        time.sleep(0.05)
    return memories
"""

CACHED_HELPER = """
import functools, pathlib, lab

@functools.cache
def limit(file):
    return int(pathlib.Path(file).read_text())

trim = lab.step(lambda memories, file: memories[: limit(file)])
"""


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture
def cluster(tmp_path):
    started = []

    def start(name, *arguments):
        folder = tmp_path / name
        folder.mkdir()
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        command += ["--dashboard-address", "127.0.0.1:0"]
        env = os.environ | {"LAB_HOME": str(folder)}
        started.append(subprocess.Popen(command, cwd=folder, env=env, stderr=subprocess.DEVNULL))

    try:
        contact = tmp_path / "scheduler.json"
        start("scheduler", "scheduler", "--port", "0", "--scheduler-file", contact)
        for name in ("first", "second"):
            start(name, "worker", "--scheduler-file", contact, "--nthreads", "1", "--no-nanny")
        wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=90)
        yield address, started[1:]
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_cluster_ranks_as_a_local_run_does_even_when_a_worker_is_killed(cluster, tmp_path):
    address, workers = cluster
    local = run(["bm25", "default"], "sample")
    remote = run(["bm25", "default"], "sample", how={"scheduler": address, "fresh": True})
    assert rankings(remote) == rankings(local)
    assert all((tmp_path / name / "cache/steps").is_dir() for name in ("first", "second"))

    victim = workers[0].pid

    @lab.step
    def fatal(memories):
        if os.getpid() == victim:
            os.kill(victim, signal.SIGKILL)
        return memories

    pipelines = {"bm25": Ingest() >> fatal >> BM25(), "default": "default"}
    survived = run(pipelines, "sample", how={"scheduler": address, "fresh": True})
    assert workers[0].wait(10) == -signal.SIGKILL
    assert rankings(survived) == rankings(local)


def test_an_interrupt_stops_the_cluster_spares_the_earlier_run_and_resumes(cluster, tmp_path):
    write_talks(tmp_path / "talks", conversations=12)
    (tmp_path / "held_steps.py").write_text(HELD_STEP)
    (gate := tmp_path / "gate").mkdir()
    held = {"held_steps:held": {"gate": str(gate)}}
    spec = {"datasets": "talks", "pipelines": {"held": ["Ingest", held, "BM25"], "bm25": "bm25"}}
    (tmp_path / "held.json").write_text(json.dumps(spec))
    run({"earlier": "bm25"}, out=tmp_path / "out")
    before = contents(tmp_path / "out")
    command = [sys.executable, "-m", "lab", "run", "held.json", "--out", "out"]
    command += ["--scheduler", cluster[0]]

    def started():
        return {file.name for file in gate.glob("c*")}

    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: len(started()) == 6)  # Four are done, and each worker holds one.
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=30)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert contents(tmp_path / "out") == before

    (gate / "open").touch()
    with distributed.Client(cluster[0]) as client:
        wait_until(
            lambda: not any(client.run(lambda dask_worker: len(dask_worker.state.tasks)).values())
        )
    assert len(started()) == 6

    subprocess.run(command, cwd=tmp_path, check=True)
    resumed = Run.open(tmp_path / "out")
    assert resumed.summary["recall@10"].tolist() == [0.75, 0.75]
    assert len(resumed.per_question) == 2 * 12 * 4


def test_a_worker_keeps_no_cached_function_from_one_run_to_the_next(cluster, tmp_path):
    scope, scores = {"__name__": "__main__"}, []
    exec(CACHED_HELPER, scope)
    for keep in ("4", "1"):
        (tmp_path / "keep").write_text(keep)
        pipeline = Ingest() >> scope["trim"](file=str(tmp_path / "keep")) >> BM25()
        scores.append(score(run({"p": pipeline}, how={"scheduler": cluster[0]}), "p"))
    assert scores == [0.75, 0.25]


def test_code_and_files_travel_with_the_task(cluster, tmp_path, monkeypatch):
    (home := tmp_path / "mine").mkdir()
    monkeypatch.syspath_prepend(home)
    (home / "only_here.py").write_text(USERS_STEP)
    (home / "only_here_too.py").write_text("def lines(path):\n    return path.read_text().split()")
    (wanted := home / "wanted.txt").write_text("t1 t2")
    steps = ["Ingest", {"only_here:listed": {"wanted": wanted, "original": str(wanted)}}, "BM25"]
    result = run({"p": steps}, how={"scheduler": cluster[0]})
    assert result.summary.loc[0, ["error", "recall@1"]].tolist() == ["", 0.5]


def test_videos_and_subtitles_travel_too(cluster, tmp_path):
    (folder := tmp_path / "films").mkdir()
    stripes(folder / "flag.mp4", 2, "red", "blue")
    (folder / "flag.srt").write_text("1\n00:00:02,500 --> 00:00:03,500\nA whistle blows\n")
    (folder / "videos.csv").write_text("path\nflag.mp4\n")
    asked = "question,video_id,start,end\nred,flag,0,2\nwhistle,flag,2,4\n"
    (folder / "questions.csv").write_text(asked)
    home = str(folder)

    @lab.step
    def a_copy(memories, videos):
        assert home not in videos["path"][0] + videos["subtitles"][0]
        return memories

    with ScriptedServer(colour_captions) as server:
        pipeline = lab.Adaptive() >> lab.Caption(llm=server.config()) >> a_copy >> BM25()
        result = run({"p": pipeline}, folder, None, how={"scheduler": cluster[0]})
    assert result.metrics[0] == "moment_recall@1"
    assert result.summary.loc[0, ["error", "moment_recall@1"]].tolist() == ["", 1]
    assert result.evidence["rank"].tolist() == [1, 1]


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="dask scheduler"):
            run(["bm25"], how={"scheduler": f"tcp://127.0.0.1:{deaf.getsockname()[1]}"})
