"""Embedding servers cap a request in different ways, and say so only by refusing it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lab.mem0
from lab.errors import ModelError
from lab.extremis import Config, Extremis
from lab.models.encoder import load_encoder
from lab.models.openai_encoder import OpenAIEncoder
from lab.models.remote import negotiation
from lab.telemem.video.settings import VideoSettings
from tests.scripted_server import Fault, ScriptedServer, hashed_words

SHORT = [f"note {number}" for number in range(70)]
LONG = " ".join(f"w{number}" for number in range(1200))


def capped(inputs, tokens, status=400):
    def refuse(request):
        texts = request.body["input"]
        if len(texts) > inputs:
            return Fault(400, body={"code": 20042, "message": f"数组最大不得超过{inputs}条"})
        if any(len(text.split()) > tokens for text in texts):
            return Fault(status, f"input must have less than {tokens} tokens")
        return None

    return refuse


@pytest.fixture
def server(monkeypatch):
    with ScriptedServer() as server:
        monkeypatch.setenv("OPENAI_API_BASE", server.url)
        yield server


def accepted(server):
    return [text for r in server.requests if not server.refuse(r) for text in r.body["input"]]


@pytest.mark.parametrize(("inputs", "status"), [(10, 400), (32, 413), (64, 500)])
def test_caps_are_learned_once_and_no_word_is_lost(server, inputs, status):
    server.refuse = capped(inputs, 512, status)
    vectors = load_encoder("openai:m").encode([*SHORT, LONG])
    assert np.allclose(vectors[:-1], list(map(hashed_words, SHORT)), atol=1e-6)
    assert set(LONG.split()) <= set(" ".join(accepted(server)).split())
    server.requests.clear()
    assert np.array_equal(load_encoder("openai:m").encode([*SHORT, LONG]), vectors)
    assert not any(map(server.refuse, server.requests))


@settings(max_examples=10)
@given(st.integers(1, 12), st.integers(40, 200), st.lists(st.integers(0, 300), min_size=1))
def test_any_caps_give_each_text_its_own_vector(inputs, tokens, lengths):
    texts = [f"word{number} " * length for number, length in enumerate(lengths)]
    with ScriptedServer(refuse=capped(inputs, tokens)) as server:
        vectors = OpenAIEncoder("m", server.url).encode(texts)
    assert np.vecdot(vectors, list(map(hashed_words, texts))).min() > 0.99


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize("reason", ["Your account is in arrears", "This token is too large a risk"])
def test_a_refusal_that_no_cap_explains_is_shown_and_teaches_nothing(server, status, reason):
    server.refuse = lambda request: Fault(status, reason)
    with pytest.raises(ModelError, match=reason):
        load_encoder("openai:m").encode([*SHORT, LONG])
    assert not negotiation.learned and len(server.requests) < 40


def test_a_server_that_has_one_size_is_asked_for_none(server):
    refusal = Fault(400, "Model does not support matryoshka representation")
    server.refuse = lambda request: "dimensions" in request.body and refusal
    encoder = VideoSettings.read({"emb_model": "m", "emb_dim": 64}).encoder(None)
    assert encoder.encode(["a"]).shape == encoder.encode(["b"]).shape == (1, 64)
    assert ["dimensions" in request.body for request in server.requests] == [True, False, False]


def test_both_apis_write_past_the_caps_and_name_a_missing_model(server, tmp_path):
    server.refuse = capped(10, 100)
    messages = [{"role": "user", "content": text} for text in [*SHORT[:39], LONG]]
    ours = lab.mem0.Memory({"embedder": {"provider": "openai", "config": {"model": "m"}}})
    theirs = Extremis(Config(extremis_home=tmp_path, embedder="text-embedding-v4"))
    with ours, theirs:
        assert len(ours.add(messages, user_id="Ann")["results"]) == 40
        theirs.remember(LONG * 2)
        assert theirs.recall("w7")
        server.refuse = lambda request: Fault(400, "Model does not exist")
        with pytest.raises(ModelError, match="embedder section"):
            ours.search("note", user_id="Ann")
        with pytest.raises(ModelError, match=r"Config\.embedder"):
            theirs.recall("note")
