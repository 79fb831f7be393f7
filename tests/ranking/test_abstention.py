import pytest

import lab.mem0
from lab.engine import Engine
from lab.extremis import Config, Extremis
from lab.records import Memory
from tests.engine.support import WORDS
from tests.ranking.apis import WAYS, store

FACTS = {
    "Which city is home?": "I live in Leeds.",
    "What should I avoid eating?": "I'm allergic to peanuts.",
    "Do I have any pets?": "Our beagle is called Rex.",
    "What do I do for a living?": "I work as a nurse at the children's hospital.",
    "Which instrument can I play?": "I've had cello lessons since I was nine.",
    "How do I get around?": "I cycle everywhere and sold my car.",
}
UNRELATED = ["What is the boiling point of nitrogen?", "Who won the battle of Hastings?"]
OTHER_LANGUAGES = {
    "¿Qué no puedo comer?": "Soy alérgica a los cacahuetes.",
    "Wo wohne ich?": "Mein Zuhause ist in Leipzig.",
    "我不能吃什么？": "我对花生过敏。",
    "Где я работаю?": "Моя профессия — врач.",
}


@pytest.mark.parametrize("way", WAYS)
def test_six_facts_answer_their_paraphrases_and_nothing_else(way):
    with store(way, FACTS.values()) as ask:
        assert [ask(question) for question in UNRELATED] == [[], []]
        assert [fact for question, fact in FACTS.items() if fact not in ask(question)] == []


@pytest.mark.parametrize(("question", "fact"), [*FACTS.items(), *OTHER_LANGUAGES.items()])
def test_the_only_memory_is_not_hidden(question, fact):
    with store("mem0", [fact]) as ask:
        assert ask(question) == [fact]


def test_a_question_with_no_topic_is_answered():
    with store("mem0", FACTS.values()) as ask:
        assert ask("What do you know about me?")


def test_scores_of_different_questions_can_be_compared():
    engine = Engine()
    engine.add([Memory(fact) for fact in FACTS.values()])
    related, unrelated = ([engine.search(q)[0].score for q in qs] for qs in (FACTS, UNRELATED))
    assert min(related) > 2 * max(unrelated)


def test_a_threshold_of_the_callers_own_is_the_only_one():
    with lab.mem0.Memory() as memory, Extremis(Config(_env_file=None)) as agent:
        for fact in FACTS.values():
            memory.add(fact, user_id="ann")
            agent.remember(fact)
        assert memory.search(UNRELATED[0], user_id="ann", threshold=0)["results"]
        assert len(agent.recall(UNRELATED[0], min_score=-1)) == len(FACTS)


def test_another_encoders_cosines_are_not_judged():
    with lab.mem0.Memory(encoder=WORDS) as memory:
        memory.add("The point is moot.", user_id="ann")
        assert memory.search(UNRELATED[0], user_id="ann")["results"]
