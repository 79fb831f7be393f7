"""Costs, on a clock that moves only when the test says so."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest

import lab
from lab.experiment.execution.cache import cache_folder, clear_cache
from lab.index.collection import Collection
from lab.models import costs
from lab.models.encoder import FunctionEncoder
from lab.models.llm import LLM
from lab.models.replies import Completion
from lab.steps import BM25, Dense, Ingest, Rank
from tests.experiment.talks import bag_of_words, run, talks
from tests.scripted_server import ScriptedServer
from tests.video.making import colour_captions, stripes

COLUMNS = ["write_seconds", "query_ms_median", "seconds", "embedded"]
SPENDING = ["calls", "write_calls", "prompt_tokens", "completion_tokens", "write_tokens", *COLUMNS]


class Clock:
    now = 0.0

    def spend(self, seconds, result=None):
        self.now += seconds
        return result


@pytest.fixture
def clock(monkeypatch):
    """The default encoder takes 500 s to load, 10 s for a passage and 1 s for a query."""
    clock = Clock()

    @cache
    @costs.loading()
    def load():
        clock.spend(500)

    def embed(texts, query):
        load()
        return clock.spend(len(texts) * (1 if query else 10), bag_of_words(texts))

    encoder = FunctionEncoder("minilm", embed)
    monkeypatch.setattr(costs, "perf_counter", lambda: clock.now)
    monkeypatch.setattr("lab.steps.core.context.load_encoder", lambda spec: encoder)
    return clock


def costs_of(result, columns=COLUMNS):
    assert result.ok, result.summary["error"].tolist()
    rows = result.summary.set_index("pipeline")[columns].astype(float).round(3)
    return {name: row.tolist() for name, row in rows.iterrows()}


@pytest.mark.parametrize("order", [1, -1])
def test_each_pipeline_pays_for_all_that_it_uses_once_whatever_ran_or_was_cached(clock, order):
    slow = lab.step(lambda memories: clock.spend(7, memories))
    pipelines = {
        "cosine": Ingest() >> Dense(),
        "default": Ingest() >> Rank(),
        "twice": Ingest() >> lab.Supersede() >> Dense() >> lab.MinSimilarity(),
        "slow": Ingest() >> slow >> (Dense() + BM25()),
        "slow words": Ingest() >> slow >> BM25(),
    }
    expected = {name: [40, 1000, 44, 8] for name in ("cosine", "default", "twice")}
    expected |= {"slow": [47, 1000, 51, 8], "slow words": [7, 0, 7, 0]}
    pipelines = dict(list(pipelines.items())[::order])
    for cleared in ([], [], ["scores"], ["scores", "steps"]):
        clear_cache(cleared)
        assert costs_of(run(pipelines, talks(1))) == expected


def test_an_index_counts_for_each_pipeline_that_searches_it(clock, monkeypatch):

    put = Collection.put
    monkeypatch.setattr(Collection, "put", lambda *given: clock.spend(3, put(*given)))
    result = run({"a": "bm25", "b": Ingest() >> BM25(b=0) >> BM25()}, talks(2))
    assert costs_of(result) == {"a": [6, 0, 6, 0], "b": [6, 0, 6, 0]}


def test_each_question_has_its_own_time_unless_a_step_takes_them_all_at_once(clock):
    class Slow(lab.Reranker):
        def rerank(self, search, ranked):
            return clock.spend(9 if "cat" in search.text else 1, ranked)

    at_once = lab.step(lambda hits: clock.spend(12, hits))
    result = run(
        {"each": Ingest() >> BM25() >> Slow(), "all": Ingest() >> BM25() >> at_once}, seeds=[0, 1]
    )
    columns = ["query_ms_median", "query_ms_p95", "query_averaged", "seconds"]
    assert costs_of(result, columns) == {"each": [1000, 9000, 0, 36], "all": [3000, 3000, 1, 36]}
    assert result.timings["seconds"][:4].tolist() == [9, 1, 1, 1]


def test_another_systems_writes_and_searches_are_told_apart(clock):
    class System:
        def reset(self):
            pass

        def add(self, memory):
            clock.spend(5)

        def search(self, query, time, limit):
            return clock.spend(2, [])

    result = run({"p": Ingest() >> lab.External(system=System)}, talks(1))
    assert costs_of(result) == {"p": [20, 2000, 28, 0]}


def test_an_llms_calls_tokens_and_time_count_also_when_its_replies_are_cached(clock):
    def reply(request):
        return clock.spend(2, "Pixel" if "Question:" in request.user else '["A fact."]')

    with ScriptedServer(reply) as server:
        llm = server.config(concurrency=1)
        writing = Ingest() >> lab.Extract(llm=llm)
        pipelines = {
            "a": writing >> BM25(),
            "b": writing >> BM25(b=0) >> lab.Answer(llm=llm, encoder=None),
        }
        cold = run(pipelines, talks(1))
        warm = run(pipelines, talks(1), how={"fresh": True})
        assert len(server.chats) == 8
    assert costs_of(cold, SPENDING) == costs_of(warm, SPENDING)
    columns = ["calls", "write_calls", "write_seconds", "query_ms_median"]
    assert costs_of(warm, columns) == {"a": [4, 4, 8, 0], "b": [8, 4, 8, 2000]}
    assert warm.summary["prompt_tokens"][1] == cold.record["usage"]["prompt_tokens"] > 0
    assert warm.record["usage"]["prompt_tokens"] == 0


def test_calls_from_a_steps_own_threads_count_and_so_does_a_second_attempt():
    with ScriptedServer("no number", "1") as server:

        @lab.step
        def threaded(memories):
            llm = LLM(server.config(), cache_folder() / "replies")
            with ThreadPoolExecutor(1) as pool:
                pool.submit(llm.parsed, "", "How many?", int).result()
            return memories

        results = [run({"p": Ingest() >> threaded >> BM25()}, talks(1)) for _ in range(2)]
        assert (
            [result.summary["calls"][0] for result in results] == [2, 2] == [len(server.chats)] * 2
        )


def test_a_reply_that_was_cached_without_its_time_gives_no_time():
    with ScriptedServer("Pixel") as server:
        pipelines = {"p": Ingest() >> BM25() >> lab.Answer(llm=server.config())}
        before = run(pipelines, talks(1)).record["results"][0]
        for file in (cache_folder() / "replies").iterdir():
            file.write_text(
                Completion.model_validate_json(file.read_bytes()).model_dump_json(
                    exclude={"lab_price"}
                )
            )
        record = run(pipelines, talks(1), how={"fresh": True}).record
    after = record["results"][0]
    assert (after["query_ms_median"], after["prompt_tokens"]) == (None, before["prompt_tokens"])
    assert "Some times are not known" in record["notes"][0]


def test_cached_captions_count_as_when_they_were_made(clock, tmp_path):
    stripes(tmp_path / "flag.mp4", 2, "red", "blue")
    (tmp_path / "videos.csv").write_text("path\nflag.mp4\n")
    (tmp_path / "questions.csv").write_text("question,start,end\nred,0,2\n")
    with ScriptedServer(lambda request: clock.spend(5, colour_captions(request))) as server:
        pipeline = lab.Adaptive() >> lab.Caption(llm=server.config(concurrency=1)) >> BM25()
        cold, warm = (run({"p": pipeline}, tmp_path, None, how={"fresh": True}) for _ in range(2))
    assert costs_of(cold, SPENDING) == costs_of(warm, SPENDING)
    assert costs_of(warm, ["write_calls", "write_seconds"]) == {"p": [2, 10]}


def test_requests_that_overlap_share_the_time(clock):
    timer = costs.RequestTimer()

    def outer():
        clock.spend(2)
        return timer.timed(lambda: clock.spend(4))[1]

    inner, first = timer.timed(outer)
    assert (inner[:2], first[:2]) == ((2, 2), (4, 2))
