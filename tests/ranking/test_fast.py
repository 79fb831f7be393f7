import logging

import pytest

import lab
import lab.mem0
import lab.telemem
from lab.errors import InputError, LabError
from lab.extremis import Config, Extremis
from lab.ranking.weights import shipped
from tests.ranking.test_abstention import FACTS, UNRELATED

QUESTION, FACT = "Where do I live?", "I live in Leeds."


def test_it_has_weights_of_its_own():
    assert lab.pipeline("fast").steps[-1].caveats() == []
    assert (shipped("static").encoder, shipped("e5").encoder) == ("static", "minilm")
    assert shipped("static").names == shipped().names


def test_it_beats_the_plain_rankers_on_unseen_conversations():
    table = lab.compare(["bm25", "cosine", "fast"], "sample", ["recall@10"], workers=1).table()
    bm25, cosine, fast = table["recall@10"]
    assert fast > max(bm25, cosine) + 0.05


@pytest.mark.parametrize("api", [lab.mem0, lab.telemem])
def test_the_pipeline_brings_its_encoder_to_a_memory(api, caplog):
    with caplog.at_level(logging.WARNING), api.Memory(pipeline="fast") as memory:
        for fact in FACTS.values():
            memory.add(fact, user_id="ann")
        assert memory.engine.encoder.name == "static"
        assert memory.search(QUESTION, user_id="ann")["results"][0]["memory"] == FACT
        assert FACT in str(memory.context(QUESTION, user_id="ann"))
    assert "fitted with" not in caplog.text


def test_the_pipeline_brings_its_encoder_to_extremis():
    with Extremis(Config(_env_file=None), pipeline="fast") as agent:
        for fact in FACTS.values():
            agent.remember(fact)
        assert agent.recall(QUESTION)[0].memory.content == FACT


def test_an_encoder_that_the_user_names_is_not_replaced():
    with pytest.raises(InputError, match="embedder"):
        lab.mem0.Memory(pipeline="fast", encoder="minilm")
    with pytest.raises(InputError, match="embedder"):
        Extremis(Config(_env_file=None, embedder="minilm"), pipeline="fast")


def test_a_store_of_the_default_encoder_is_refused():
    with lab.mem0.Memory() as memory:
        memory.add(FACT, user_id="ann")
    with pytest.raises(LabError, match="minilm"), lab.mem0.Memory(pipeline="fast") as memory:
        memory.search(QUESTION, user_id="ann")


def test_with_its_encoder_an_api_abstains():
    with lab.mem0.Memory(encoder="static") as memory:
        for fact in FACTS.values():
            memory.add(fact, user_id="ann")
        found = [memory.search(query, user_id="ann")["results"] for query in UNRELATED]
        assert found == [[], []]
        assert memory.search("Do I have any pets?", user_id="ann")["results"]


def test_the_same_words_in_another_order_are_another_fact():
    facts = ["Ann owes Bo money.", "Bo owes Ann money."]
    with Extremis(Config(_env_file=None), embedder="static") as agent:
        for fact in facts:
            agent.remember_now(fact, "semantic")
        assert sorted(hit.memory.content for hit in agent.recall("Who owes money?")) == facts
