import os
import pickle
import subprocess
import sys
import time

import pytest

from lab.files import PACKAGE_FOLDER
from lab.models.concurrency import map_in_threads
from lab.models.openai_encoder import OpenAIEncoder
from tests.scripted_server import ScriptedServer

posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and interval timers")


def survive(event, rounds, *more):
    with ScriptedServer(lambda request: request.user) as server:
        command = [sys.executable, "-m", "tests.models.survivor", event, str(rounds), server.url]
        done = subprocess.run(
            [*command, *more], cwd=PACKAGE_FOLDER.parent, capture_output=True, text=True
        )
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
    survive("fork", 2, "torch")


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
