import pandas as pd
import pytest

import lab
from lab.errors import InputError, ModelError
from lab.steps.core.context import Context
from lab.text.words import count_tokens
from tests.real_llm import real_llm_config
from tests.scripted_server import Fault, Say, ScriptedServer


def tables(**question):
    turns = pd.DataFrame(
        {
            "turn_id": ["t0", "t1", "t2"],
            "speaker": "Ann",
            "text": ["I keep bees.", "My bees\nlive in Porto.", "The kettle is noisy."],
            "time": pd.to_datetime(["2020-01-05", "2024-03-10", "2024-03-11"], utc=True),
        }
    )
    asked = {"question_id": "q", "question": "Where are the bees in Porto?", **question}
    return {"turns": turns, "questions": pd.DataFrame([asked])}


def from_memory(llm, **settings):
    return lab.Ingest() >> lab.BM25() >> lab.Answer(llm=llm, **settings)


def prompt_of(make, **question):
    with ScriptedServer("Porto") as server:
        answers = make(server.config()).run(tables(**question), Context())
    assert answers["reply"].tolist() == ["Porto"]
    assert answers["prompt_tokens"][0] > answers["completion_tokens"][0] > 0
    return server.chats[0].user


def test_the_top_hits_are_shown_oldest_first_with_date_and_speaker():
    lines = prompt_of(lambda llm: from_memory(llm, k=2)).splitlines()
    assert lines[2:7] == [
        "5 January 2020:",
        "- Ann: I keep bees.",
        "10 March 2024:",
        "- Ann: My bees live in Porto.",
        "</memories>",
    ]


@pytest.mark.parametrize("tokens", [7, 50])
def test_a_token_budget_keeps_the_best_hit(tokens):
    prompt = prompt_of(lambda llm: from_memory(llm, tokens=tokens))
    assert "live in Porto" in prompt
    assert count_tokens(prompt.partition("\n\nQuestion")[0]) <= 50


def test_it_reads_the_very_text_that_is_packed():
    packing = lab.Ingest() >> lab.BM25() >> lab.PackContext(tokens=60)
    (packed,) = packing.run(tables(), Context())["context"]
    expected = f"{packed}\n\nQuestion: Where are the bees in Porto?"
    assert prompt_of(lambda llm: packing >> lab.Answer(llm=llm)) == expected
    assert prompt_of(lambda llm: from_memory(llm, tokens=60)) == expected
    with pytest.raises(InputError, match="Give tokens to that"):
        prompt_of(lambda llm: packing >> lab.Answer(llm=llm, tokens=100))


def test_the_baselines_see_everything_the_latest_or_nothing():
    assert prompt_of(lambda llm: lab.FullContext(llm=llm)).count("Ann:") == 3
    assert prompt_of(lambda llm: lab.FullContext(llm=llm, tokens=5)).count("kettle") == 1
    assert "Ann:" not in prompt_of(lambda llm: lab.NoMemory(llm=llm))


def test_choices_are_lettered_and_the_day_is_given():
    asked = {"choices": ["Faro", "Porto"], "time": pd.Timestamp("2025-01-02", tz="UTC")}
    prompt = prompt_of(lambda llm: lab.NoMemory(llm=llm), **asked)
    assert prompt.startswith("Today is 2025-01-02.")
    assert prompt.endswith("A. Faro\nB. Porto")


@pytest.mark.parametrize("failure", ["", Fault(500)])
def test_a_failure_is_not_an_empty_answer(failure):
    with ScriptedServer(failure) as server, pytest.raises(ModelError):
        from_memory(server.config()).run(tables(), Context())


def test_a_reply_that_is_cut_off_is_kept_only_on_request_and_then_cached(tmp_path):
    with ScriptedServer(Say("Porto, which", finish_reason="length")) as server:
        keeping, context = from_memory(server.config(), keep_cut_off=True), Context(cache=tmp_path)
        replies = [keeping.run(tables(), context)["reply"][0] for _ in range(2)]
        assert (replies, len(server.chats)) == (["Porto, which"] * 2, 1)
        with pytest.raises(ModelError, match="cut off"):
            from_memory(server.config()).run(tables(), context)


@pytest.mark.slow
def test_real_server_answers():
    llm = real_llm_config()
    for step in (from_memory(llm), lab.FullContext(llm=llm), lab.NoMemory(llm=llm)):
        answers = step.run(tables(question="In which city do the bees live?"), Context())
        assert answers["reply"][0].strip()
        assert answers["prompt_tokens"][0] > 0
