import asyncio
import inspect
import pydoc
import threading

import pytest

import lab
from lab import extremis, mem0, telemem
from lab.engine.asynchronous import AsyncAPI
from lab.errors import InputError, StoreError
from lab.models.encoder import FunctionEncoder
from tests.engine.support import WORDS

PAIRS = [
    (mem0.AsyncMemory, mem0.Memory),
    (telemem.AsyncMemory, telemem.Memory),
    (extremis.AsyncExtremis, extremis.Extremis),
]


@pytest.mark.parametrize(("awaited", "plain"), PAIRS)
def test_each_method_is_awaitable_with_its_own_signature_and_help(awaited, plain):
    methods = dict(inspect.getmembers(plain, inspect.isfunction))
    names = [name for name in methods if not name.startswith("_") and name != "close"]
    assert "context" in names
    shown = pydoc.render_doc(awaited, renderer=pydoc.plaintext)
    for name in names:
        method = getattr(awaited, name)
        assert inspect.iscoroutinefunction(method)
        assert inspect.signature(method) == inspect.signature(methods[name])
        assert f"async {name}(self" in shown and inspect.getdoc(method).splitlines()[0] in shown
    assert inspect.signature(awaited) == inspect.signature(plain)


def test_a_method_that_is_added_later_needs_no_second_copy():
    class Counting(mem0.Memory):
        def count(self, function, name=None):
            return function, name, threading.current_thread() is threading.main_thread()

    class AsyncCounting(AsyncAPI, of=Counting):
        pass

    async def main():
        async with AsyncCounting.from_config({}, encoder=WORDS) as memory:
            assert type(memory) is AsyncCounting and memory.path.name == "mem0.sqlite"
            return await memory.count(function=1, name=2)

    assert asyncio.run(main()) == (1, 2, False)


@pytest.mark.parametrize("api", [mem0, telemem])
def test_calls_overlap_and_async_with_closes_the_store(api):
    both_embed = threading.Barrier(2, timeout=30)

    def meeting(texts, query=False):
        if not query:
            both_embed.wait()
        return WORDS.encode(texts)

    async def main():
        async with api.AsyncMemory(encoder=FunctionEncoder("words", meeting)) as memory:
            await asyncio.gather(*(memory.add(f"{u} rows", user_id=u) for u in ("ann", "bo")))
            found = await memory.search("rows", user_id="bo")
            assert [result["memory"] for result in found["results"]] == ["bo rows"]
            with pytest.raises(InputError, match="not found"):
                await memory.restore("nothing")
        with pytest.raises(StoreError, match="closed"):
            await memory.get_all(user_id="bo")

    asyncio.run(main())


def test_extremis_remembers_and_recalls_and_stands_for_its_file():
    async def main():
        async with extremis.AsyncExtremis(embedder=WORDS) as memory:
            await memory.remember("I keep bees", user_id="ann")
            (result,) = await memory.recall("bees", user_id="ann")
            return result.memory.content, lab.load(memory).turns["text"].tolist()

    assert asyncio.run(main()) == ("I keep bees", ["I keep bees"])
