import pytest

import lab
import lab.mem0
from lab.engine import Engine
from lab.ranking.chain import ChainFollower
from lab.ranking.learned import LearnedRanker
from lab.records import Memory
from tests.engine.support import texts

CHAIN = [
    "The violin was made by Omar Haddad.",
    "Omar Haddad grew up in Tromsø.",
    "Tromsø is known for its midnight marathon.",
]
OTHERS = [
    "The violin needs new strings.",
    "My dentist grew up in Cork.",
    "The town where I grew up is known for nothing.",
    "Ghent is known for its altarpiece.",
    "The man next door hates celery.",
    "I had lunch with Omar Haddad.",
]
QUESTION = "What is the home town of the man who made the violin famous for?"


def test_a_served_pipeline_follows_the_chain():
    with lab.mem0.Memory(pipeline=lab.Remember() >> lab.Rank() >> lab.FollowChain()) as memory:
        for text in [*OTHERS, *reversed(CHAIN)]:
            memory.add(text, user_id="u1")
        memory.add("Omar Haddad was born in his home town of Oslo.", user_id="u2")
        found = memory.search(QUESTION, user_id="u1")["results"]
    assert [hit["memory"] for hit in found[:3]] == CHAIN
    assert len(found) == len({hit["id"] for hit in found})
    scores = [hit["score"] for hit in found[:4]]
    assert scores == sorted(scores, reverse=True)


def followed(search, k):
    return ChainFollower()(search, LearnedRanker()(search, k))


def test_the_chain_goes_through_the_current_fact():
    engine = Engine()
    said = ["Lena is married to Omar.", "Omar lives in Lyon.", "Omar lives in Porto.", *OTHERS]
    engine.add([Memory(text) for text in said])
    hits = engine.search("Where does the husband of Lena live?", ranker=followed)
    assert texts(hits[:2]) == [said[0], said[2]]


@pytest.mark.parametrize("question", ["Who made the violin?", "celery"])
def test_a_question_that_the_best_hit_covers_is_left_alone(question):
    engine = Engine()
    engine.add([Memory(text) for text in [*OTHERS, *CHAIN]])
    assert engine.search(question, ranker=followed) == engine.search(question)
