import pytest

import lab
from lab import extremis, mem0, telemem
from lab.errors import InputError
from lab.records import Memory, Scope
from tests.engine.support import WORDS


def said(data):
    return list(data.turns[["conversation_id", "text"]].itertuples(index=False, name=None))


def test_the_turns_are_what_was_said_and_not_what_a_pipeline_made_of_it():
    with mem0.Memory(
        encoder=WORDS, pipeline=lab.Ingest() >> lab.Window(size=2) >> lab.BM25()
    ) as memory:
        when = "2024-03-01T23:30:00-08:00"
        memory.add(["Tea?", "At four."], user_id="ann", run_id="r1", timestamp=when)
        memory.add({"role": "assistant", "name": "Eve", "content": "Hi"}, user_id="bo")
        memory.add("Sweep first", agent_id="cleaner")
        data = lab.load(memory)
    assert said(data) == [
        *(("ann", "Tea?"), ("ann", "At four.")),
        *(("bo", "Hi"), ("cleaner", "Sweep first")),
    ]
    first, _, reply, _ = data.turns.itertuples()
    assert (first.session_id, first.utc_offset, first.time.hour) == ("r1", -8 * 3600, 7)
    assert (reply.speaker, reply.role) == ("Eve", "assistant")
    assert said(lab.load(memory.path.parent, user_id="bo")) == [("bo", "Hi")]
    with pytest.raises(InputError, match="no message with those ids"):
        lab.load(memory.path, user_id="cy")


def test_a_retired_message_is_a_turn_and_a_deleted_one_is_not():
    with telemem.Memory(encoder=WORDS) as memory:
        added = memory.add(["I row", "I row", "My pin is 12"], user_id="ann", infer=False)
        memory.delete(added["results"][2]["id"])
        assert memory.compact()["results"]
        assert said(lab.load(memory)) == [("ann", "I row")] * 2


def test_owners_whose_names_look_alike_stay_apart(tmp_path):
    scopes = [Scope(user="a/b"), Scope("a", "b"), Scope(agent="a/b"), Scope(user="a/b+"), Scope()]
    with lab.Engine(tmp_path / "any.name", encoder=WORDS) as engine:
        engine.add([Memory("Hello", scope=scope) for scope in scopes])
    assert len(lab.load(tmp_path / "any.name").conversation_ids) == len(scopes)


def test_a_folder_with_other_data_beside_a_store_is_still_that_data(tmp_path):
    with mem0.Memory({"vector_store": {"config": {"path": tmp_path}}}, encoder=WORDS) as memory:
        memory.add("From the store", user_id="ann")
    (tmp_path / "turns.csv").write_text("text\nFrom the table\n")
    assert lab.load(tmp_path).turns["text"].tolist() == ["From the table"]


def test_the_explorer_opens_a_store():
    with extremis.Extremis(embedder=WORDS) as memory:
        memory.remember("The key is under the <b>pot</b>", user_id="ann")
        memory.remember("My key is in the car", user_id="bo")
        explorer = lab.explore(memory, ["bm25"])
    explorer.conversation.value, explorer.query.value = "ann", "key"
    assert "&lt;b&gt;pot" in explorer.view.value and "in the car" not in explorer.view.value


def test_an_extremis_does_not_stand_for_the_namespaces_of_others():
    for namespace in ("north", "south"):
        with extremis.Extremis(extremis.Config(namespace=namespace), embedder=WORDS) as memory:
            memory.remember(f"From the {namespace}", user_id="ann")
    with pytest.raises(InputError, match="namespace='south'"):
        lab.load(memory)
    file = memory.get_local_store().path
    assert said(lab.load(file, namespace="south")) == [("south/ann", "From the south")]
