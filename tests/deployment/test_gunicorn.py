import json
import os
import random
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import psutil
import pytest

from lab.models.encoder import DEFAULT_ENCODER
from tests.deployment import journal
from tests.deployment.apis import open_both
from tests.deployment.journal import TOKEN, Expected
from tests.deployment.worker import FRAMES, QUERIES

REQUESTS, KILL_EVERY = 2_000, 80
USERS = [f"user{letter}" for letter in "abcdefghijkl"]


@pytest.fixture
def server(tmp_path):
    """Gives a real gunicorn's process and its port on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = ["--preload", "--workers=2", "--threads=2", f"--bind=fd://{listener.fileno()}"]
        process = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *options, "tests.deployment.web_app"],
            cwd=Path(__file__).parents[2],
            env={**os.environ, "STORES": str(tmp_path / "stores"), "HOME": str(tmp_path)},
            pass_fds=[listener.fileno()],
        )
        try:
            yield process, listener.getsockname()[1]
        finally:
            stop(process)


def stop(process):
    with suppress(psutil.NoSuchProcess):
        workers = psutil.Process(process.pid).children()
        process.kill()
        process.wait()
        for worker in workers:
            worker.kill()
        psutil.wait_procs(workers, timeout=3)


def drawn(number):
    """Gives a request's event for the journal, its call, and the call's arguments."""
    rng = random.Random(number)
    user, roll = rng.choice(USERS), rng.random()
    if roll < 0.55:
        token, run = f"zq{user}{number}x", "run" * (roll < 0.1)
        return {"write": token}, "write", [user, rng.choice(FRAMES).format(token), run]
    if roll < 0.56:
        return {"erase": user}, "erase_user", [user]
    return ({}, "tidy", [user]) if roll < 0.58 else ({}, "search", [user, rng.choice(QUERIES)])


@pytest.mark.slow
def test_gunicorn_loses_nothing_while_its_workers_are_killed(server, tmp_path):
    (process, port), log, names = server, tmp_path / "journal", ["telemem", "extremis"]

    def request(number):
        name, (event, call, arguments) = names[number % 2], drawn(number)
        journal.note(log, api=name, call=number, **event)
        try:
            with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                connection.request("POST", "/", json.dumps([name, call, arguments]))
                response = connection.getresponse()
                body = response.read()
        except (ConnectionError, HTTPException):
            return None  # Its worker was killed.
        assert response.status == 200
        if not body:
            return None
        journal.note(log, api=name, done=number)
        reply = json.loads(body)
        assert set(TOKEN.findall(" ".join(reply["result"] or []))) <= {arguments[0]}
        if number % KILL_EVERY == 0:
            with suppress(ProcessLookupError):
                os.kill(reply["worker"], signal.SIGKILL)
        return reply["worker"]

    with ThreadPoolExecutor(4) as clients:
        workers = list(clients.map(request, range(REQUESTS)))
    stop(process)
    assert workers.count(None) < REQUESTS / 10 and len(set(workers)) > 15

    files = [path for path in (tmp_path / "stores").rglob("*") if path.is_file()]
    in_files = {m[0] for path in files for m in TOKEN.finditer(path.read_text("latin-1"))}
    for name, calls in open_both(tmp_path / "stores", DEFAULT_ENCODER).items():
        expected = Expected()
        expected.apply([event for event in journal.read(log) if event["api"] == name])
        said = calls.engine.select(layers=["episodic"], retired=True)
        stored = {match[0] for memory in said if (match := TOKEN.search(memory.text))}
        assert len(expected.present) > 100 and expected.present <= stored
        assert expected.erased and not expected.erased & in_files
        calls.api.close()
