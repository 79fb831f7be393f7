import pytest

from lab.errors import InputError, ModelError
from tests.extremis.support import WordEmbedder, contents, files_holding, live

SECRET = "My locker code is QX41."


@pytest.mark.parametrize("by", ["user", "agent", "conversation", "id", "everything"])
def test_the_text_and_what_came_of_it_are_in_no_result_or_file(make, home, by):
    mem, neighbour = make(), make(namespace="other")
    neighbour.remember("I keep bees")
    mem.remember(SECRET, conversation_id="c1", user_id="ann", agent_id="bot")
    mem.remember("I row on Sundays.", conversation_id="c2", user_id="bo")
    mem.consolidate()
    assert live(mem).count(SECRET) == 2
    (episode,) = mem.recall("locker code", layers=["episodic"], user_id="ann")
    arguments = {
        "user": {"user_id": "ann"},
        "agent": {"agent_id": "bot"},
        "conversation": {"conversation_id": "c1"},
        "id": {"memory_ids": [episode.memory.id]},
        "everything": {"everything": True},
    }
    assert mem.forget(**arguments[by]) >= 2
    mem.remember("hello")
    mem.consolidate()

    assert SECRET not in contents(mem.recall("locker code QX41"))
    assert files_holding(home, "QX41") == []
    assert bool(mem.observe("c2")) == ("I row on Sundays." in live(mem)) == (by != "everything")
    assert contents(neighbour.recall("bees")) == ["I keep bees"]


def test_the_versions_that_a_memory_superseded_go_with_it(mem, home):
    versions = [mem.remember_now(SECRET, "semantic") for _ in range(3)]
    assert mem.forget(versions[-1].id) == 3
    assert files_holding(home, "QX41") == []


def test_so_do_a_failed_attempt_and_a_torn_line(make, home):
    embedder = WordEmbedder(failing=[SECRET])
    mem = make(embedder=embedder)
    with pytest.raises(ModelError):
        mem.remember(SECRET)
    with next(home.rglob("*.jsonl")).open("a") as file:
        file.write('{"content":"QX41')
    embedder.failing.clear()
    mem.remember(SECRET)
    assert mem.forget(mem.recall("locker")[0].memory.id) == 1
    assert files_holding(home, "QX41") == []


def test_arguments_narrow_each_other(mem):
    for user, conversation in [("ann", "c1"), ("ann", "c2"), ("bo", "c1"), ("ann", "*")]:
        mem.remember(f"{user} in {conversation}", conversation_id=conversation, user_id=user)
    assert mem.forget(conversation_id="*") == mem.forget(user_id="ann", conversation_id="c1") == 1
    assert mem.forget([]) == 0
    assert (
        live(mem)
        == [e.content for e in mem.get_log().read_since(None)]
        == ["ann in c2", "bo in c1"]
    )


@pytest.mark.parametrize(
    "arguments", [{}, {"user_id": None}, {"user_id": "ann", "everything": True}]
)
def test_it_must_be_told_what_to_erase(mem, arguments):
    mem.remember(SECRET, user_id="ann")
    with pytest.raises(InputError, match="what to erase"):
        mem.forget(**arguments)
    assert live(mem) == [SECRET]


def test_the_graph_forgets_an_entity_or_everything(mem, home):
    for name in ("Zelda", "Quentin"):
        mem.kg_add_entity(name, "person")
    mem.kg_add_attribute("Zelda", "locker", "QX41")
    mem.kg_add_relationship("Quentin", "Zelda", "knows")
    mem.get_kg().forget("Zelda")
    assert mem.kg_query("Quentin").relationships == []
    assert files_holding(home, "QX41") == files_holding(home, "Zelda") == []
    mem.forget(everything=True)
    assert files_holding(home, "Quentin") == []
