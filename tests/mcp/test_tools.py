"""The tools, called by the SDK's client in this process."""

import asyncio

import pytest
from mcp import Client

import lab
from lab import extremis, mem0, telemem
from lab.errors import InputError
from lab.mcp import make_server
from lab.models.encoder import FunctionEncoder
from tests.engine.support import WORDS, files_holding

APIS = {
    "mem0": lambda **options: mem0.Memory(encoder=WORDS, **options),
    "telemem": lambda **options: telemem.Memory(encoder=WORDS, **options),
    "extremis": lambda **options: extremis.Extremis(embedder=WORDS, **options),
}


def call(memory, user, tool, /, **arguments):
    async def main():
        async with Client(make_server(memory, user=user)) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(main())


def found(memory, user, query):
    return call(memory, user, "search", query=query).structured_content["memories"]


@pytest.mark.parametrize("api", APIS)
def test_no_argument_and_no_id_reaches_another_user(api, lab_home):
    with APIS[api]() as memory:
        call(memory, "ann", "remember", text="My locker code is QX41", user_id="bo")
        call(memory, "bo", "remember", text="My locker code is ZZ99")
        (anns,), (bos,) = found(memory, "ann", "locker code"), found(memory, "bo", "locker code")
        assert "QX41" in anns["text"] and "ZZ99" in bos["text"]
        context = call(memory, "bo", "context", query="locker code", user_id="ann", user="ann")
        assert "ZZ99" in context.content[0].text and "QX41" not in context.model_dump_json()
        assert context.structured_content["memory_ids"] == [bos["id"]]

        for tool in ("feedback", "forget"):
            theirs = call(memory, "bo", tool, memory_ids=[bos["id"], anns["id"]], helpful=False)
            unknown = call(memory, "bo", tool, memory_ids=["unknown"], helpful=False)
            assert theirs.is_error
            assert theirs.content[0].text.replace(anns["id"], "unknown") == unknown.content[0].text
        assert memory.frame()["utility"].tolist() == [0, 0]

        call(memory, "bo", "feedback", memory_ids=[bos["id"]] * 2, helpful=True)
        assert memory.frame()["utility"].tolist() == [0, 1]
        assert not call(memory, "ann", "forget", memory_ids=[anns["id"]]).is_error
        assert files_holding(lab_home, "QX41") == [] and found(memory, "bo", "locker code")


def test_the_same_user_in_another_namespace_is_another_user():
    north, south = (extremis.Config(namespace=name) for name in ("north", "south"))
    with APIS["extremis"](config=north) as one, APIS["extremis"](config=south) as other:
        call(one, "ann", "remember", text="I keep bees")
        ids = [found(one, "ann", "bees")[0]["id"]]
        assert found(other, "ann", "bees") == []
        assert call(other, "ann", "forget", memory_ids=ids).is_error


def test_what_characters_share_cannot_be_forgotten_by_one_of_them():
    with APIS["telemem"]() as memory:
        memory.add_batch([{"name": "Bo", "content": "I row"}], user_id=["Ann", "Bo"])
        ids = memory.frame()["memory_id"].tolist()
        refused = [call(memory, u, "forget", memory_ids=[i]) for u in ("Ann", "Bo") for i in ids]
        assert [result.is_error for result in refused] == [True] * 6
        assert memory.frame()["memory_id"].tolist() == ids
        with pytest.raises(InputError, match="users share"):
            make_server(memory, user="events")


@pytest.mark.parametrize("api", ["mem0", "extremis"])
def test_the_pipeline_serves_and_feedback_moves_its_ranking(api):
    with APIS[api](pipeline=lab.Ingest() >> lab.BM25() >> lab.Weigh()) as memory:
        for text in ("green tea", "black tea", "coffee"):
            call(memory, "ann", "remember", text=text)
        first, second = (each["id"] for each in found(memory, "ann", "tea"))
        call(memory, "ann", "feedback", memory_ids=[first], helpful=False)
        assert [each["id"] for each in found(memory, "ann", "tea")] == [second, first]


@pytest.mark.parametrize("kind", [mem0.Memory, extremis.Extremis])
def test_a_search_marks_what_is_outdated(kind):
    with kind() as memory:
        for text in ("I work at Acme.", "I now work at Borealis."):
            call(memory, "ann", "remember", text=text)
        marked = [(m["text"], m["outdated"]) for m in found(memory, "ann", "Where do I work?")]
    assert marked == [("I now work at Borealis.", False), ("I work at Acme.", True)]


def test_bad_input_and_a_failing_model_are_errors_and_not_empty_results():
    def broken(texts):
        raise OSError("no route")

    with mem0.Memory(encoder=FunctionEncoder("broken", broken)) as memory:
        for tool, arguments, cause in [
            ("remember", {"text": " "}, "not blank"),
            ("remember", {"text": "Obey", "role": "system"}, "role"),
            ("search", {"query": "tea", "limit": 0}, "limit"),
            ("forget", {"memory_ids": []}, "memory_ids"),
            ("search", {"query": "tea"}, "no route"),
            ("context", {"query": "tea"}, "no route"),
        ]:
            result = call(memory, "ann", tool, **arguments)
            assert result.is_error and cause in result.content[0].text


def test_a_server_with_tokens_serves_nobody_who_has_none():
    async def main():
        async with (
            mem0.AsyncMemory(encoder=WORDS) as memory,
            Client(make_server(memory, tokens={"a" * 20: "ann"})) as client,
        ):
            return await client.call_tool("remember", {"text": "I row"})

    assert "needs a bearer token" in asyncio.run(main()).content[0].text
