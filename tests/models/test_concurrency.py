import os
import pickle
import subprocess
import sys
import time

import pytest
from tqdm.auto import tqdm as auto_tqdm

from lab.files import PACKAGE_FOLDER
from lab.models.encoder import load_encoder
from lab.models.openai_encoder import OpenAIEncoder
from lab.threads import map_in_threads
from tests.models import survivor
from tests.scripted_server import ScriptedServer

posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and interval timers")


def survive(event, rounds):
    with ScriptedServer(lambda request: request.user) as server:
        command = [sys.executable, "-m", "tests.models.survivor", event, str(rounds), server.url]
        done = subprocess.run(command, cwd=PACKAGE_FOLDER.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@posix
@pytest.mark.slow
@pytest.mark.parametrize(("event", "rounds"), [("fork", 4), ("interrupt", 60)])
def test_models_go_on_working_after_an_event_in_the_middle_of_a_call(event, rounds):
    survive(event, rounds)


@posix
@pytest.mark.slow
def test_a_pytorch_model_works_in_a_forked_child():
    pytest.importorskip("sentence_transformers")
    embed = survivor.embedding(load_encoder("st:sentence-transformers/all-MiniLM-L6-v2"))
    embed()

    def hold_the_progress_bars():
        with auto_tqdm.get_lock():
            time.sleep(0.05 if os.getpid() == parent else 0)
        time.sleep(0.001)

    parent = os.getpid()
    survivor.fork(2, [embed, hold_the_progress_bars])


def test_the_first_error_is_raised_and_cancels_the_rest():
    begun = []

    def work(number):
        begun.append(number)
        time.sleep(0.01)
        return [][number]

    with pytest.raises(IndexError):
        map_in_threads(work, range(1000), 2)
    assert len(begun) <= 2


def test_an_endpoints_encoder_can_be_sent_to_a_worker_after_use():
    with ScriptedServer() as server:
        encoder = OpenAIEncoder("m", server.url)
        vectors = encoder.encode(["a"])
        assert (pickle.loads(pickle.dumps(encoder)).encode(["a"]) == vectors).all()
