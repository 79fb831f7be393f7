"""Forks or interrupts a process that is using each kind of model, and checks that all go on.

Run as `python -m tests.models.survivor fork|interrupt ROUNDS URL`. It exits with a
traceback of every thread if anything hangs.
"""

import faulthandler
import os
import random
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress

from lab.models.encoder import load_encoder
from lab.models.llm import LLM, LLMConfig
from lab.models.openai_encoder import OpenAIEncoder

PATIENCE = 120


def embedding(encoder):
    def embed():
        cat, dog, again, _ = encoder.encode(["red cat", "old dog", "red cat", "a bee"])
        assert cat @ again > 0.999 > cat @ dog

    return embed


def calls(url):
    """Gives functions that each use a model, and check that the reply is to their own request."""
    llm = LLM(LLMConfig(model="m", base_url=url, concurrency=1, retries=0))

    def ask():
        word = f"{os.getpid()} {threading.get_ident()} {time.time()}"
        assert llm.ask("", word) == word

    def ask_several():
        assert llm.map(lambda word: llm.ask("", word), ["a", "b"]) == ["a", "b"]

    return [ask, ask_several, embedding(OpenAIEncoder("m", url)), embedding(load_encoder())]


def fork(rounds, uses):
    """Forks while a thread for each use is busy with it, or still loading its model."""
    stop, failed = [], []

    def keep_using(use):
        while not stop:
            try:
                use()
            except Exception as error:  # noqa: BLE001
                failed.append(error)
                return

    threads = [threading.Thread(target=keep_using, args=(use,), daemon=True) for use in uses]
    for thread in threads:
        thread.start()
    for _ in range(rounds):
        time.sleep(random.uniform(0.02, 0.1))
        if not (child := os.fork()):
            check_and_exit(uses)
        failed += filter(None, [os.waitpid(child, 0)[1]])
    stop.append(True)
    for thread in threads:
        thread.join()
    assert not failed, failed


def check_and_exit(uses):
    try:
        faulthandler.register(signal.SIGALRM, file=sys.__stderr__, chain=True)
        signal.alarm(PATIENCE // 2)
        for use in uses:
            use()
        os._exit(0)
    finally:
        traceback.print_exc()
        os._exit(1)


def interrupt(rounds, uses):
    """The first interrupts come while the models are still loading."""
    armed = []

    def raise_if_armed(*_):
        if armed:
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, raise_if_armed)
    for number in range(rounds):
        use = uses[number % len(uses)]
        with suppress(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 10 ** random.uniform(-4, -2))
            try:
                armed.append(True)
                use()
            finally:
                armed.clear()
        armed.clear()
        use()


if __name__ == "__main__":
    random.seed(0)
    watchdog = threading.Timer(PATIENCE, lambda: (faulthandler.dump_traceback(), os._exit(1)))
    watchdog.daemon = True
    watchdog.start()
    event, rounds, url = sys.argv[1:]
    {"fork": fork, "interrupt": interrupt}[event](int(rounds), calls(url))
