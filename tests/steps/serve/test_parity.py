"""Every built-in step, served, gives the experiment's ranking, or is refused by name."""

import json
from datetime import timedelta
from importlib.util import find_spec

import pandas as pd
import pytest

import lab
import lab.mem0
import lab.telemem
from lab.errors import InputError
from lab.experiment.execution.trace import trace
from lab.extremis import Config, Extremis
from lab.steps.core.catalog import step_classes
from tests.engine.support import files_holding
from tests.scripted_server import Fault, ScriptedServer
from tests.telemem.stores import stored, texts

TOP = 10


@pytest.fixture(scope="module")
def server():
    def model(request):
        """Repeats what it is shown as facts, and lets the later of two facts supersede."""
        last = request.user.splitlines()[-1]
        if '"groups"' in request.system:
            return {"groups": [{"action": "supersede", "ids": [1, 2]}]}
        if "long-term memories" in request.system:
            return {"memories": [{"content": json.loads(last)["text"], "entries": [1]}]}
        return [f"{last[:70]} (after {len(request.user.splitlines())} lines)"]

    with ScriptedServer(model) as server:
        yield server


@pytest.fixture(scope="module")
def talk():
    """A conversation of the sample with a repeat and an update added, asked a day after its end."""
    first = next(lab.load("sample").conversations())
    turns, last = first.turns, first.turns.tail(1)
    said = ["I live in Lisbon.", "I keep bees.", "I keep bees!", "I moved to Porto."]
    more = [last.assign(turn_id=f"x{n}", text=text) for n, text in enumerate(said)]
    asked = first.questions.head(8)
    asked = pd.concat([asked, asked.head(1).assign(question_id="x", question="Where do I live?")])
    asked = asked.assign(time=turns["time"].max() + timedelta(days=1))
    return next(lab.load(turns=pd.concat([turns, *more]), questions=asked).conversations())


@lab.step(gives="questions")
def expand(questions):
    return questions.assign(question=questions["question"] + " moved holiday", extra=0.1)


@lab.step
def by_length(hits, memories, questions):
    length = hits["memory_id"].map(memories.set_index("memory_id")["text"].str.len())
    return hits.assign(score=hits["score"] + questions["extra"].iloc[0] * length)


@lab.step
def longer_half(memories):
    length = memories["text"].str.len()
    return memories[length >= length.median()]


@lab.step(reach="message")
def shout(memories):
    return memories.assign(text=memories["text"].str.upper())


@lab.step(gives="turns", reach="message")
def redact(turns):
    return turns.assign(text=turns["text"].str.replace("Lisbon", "a city"))


class LastSaid:
    def reset(self):
        self.ids = []

    def add(self, memory):
        self.ids.append(memory["id"])

    def search(self, query, time, limit):
        return self.ids[::-1]


def served_pipelines(llm):
    ingest, rank = lab.Ingest(), lab.Rank()
    between = [
        *(lab.Window(), lab.Window(size=4, stride=2), lab.Extract(), lab.Extract(llm=llm)),
        *(lab.Dedup(), lab.Supersede(), lab.Reconcile(), lab.Reconcile(llm=llm)),
        *(lab.Merge(threshold=0.7), lab.Merge(llm=llm, threshold=0.7), lab.Consolidate()),
        *(lab.Consolidate(llm=llm, keep_episodes=True), lab.Compact(keep=0.5), lab.Condense()),
        *(lab.Forget(), lab.DropRandom(), lab.Observe(info=2), lab.AttentionGate(threshold=40)),
        *(
            shout,
            lab.Extract() >> lab.Window() >> lab.Forget(by="age"),
            shout >> lab.Extract(llm=llm),
        ),
    ]
    return [
        *(ingest >> step >> rank for step in between),
        *map(lab.pipeline, ("cosine", "bm25", "hybrid", "default", "mem0", "extremis")),
        lab.Ingest(chunk=60) >> rank % 5,
        lab.Remember(llm=llm, threshold=0.8) >> rank,
        ingest >> (rank + lab.BM25()) >> lab.Weigh(floor=0),
        ingest >> rank >> lab.FollowChain() >> lab.Abstain(),
        ingest >> lab.External(system=LastSaid),
        ingest >> expand >> lab.BM25() >> by_length,
        ingest >> longer_half >> lab.Dense(),
        redact >> ingest >> rank,
        ingest >> rank >> lab.CrossEncode(),
        lab.pipeline("best"),
    ]


def refused_steps(llm):
    return [
        *(lab.Answer(llm=llm), lab.FullContext(llm=llm), lab.NoMemory(llm=llm)),
        lab.PackContext(),
        *(lab.Adaptive(), lab.FixedRate(), lab.FixedCount(), lab.KeyFrames(), lab.SceneChange()),
        *(lab.Caption(), lab.Subtitles(), lab.Transcribe(), lab.ReadText(), lab.Watch()),
    ]


def test_the_parity_test_covers_every_built_in_step():
    steps = [step for pipeline in served_pipelines("m") for step in pipeline.steps]
    covered = {step.title for step in [*steps, *refused_steps("m")]}
    assert covered >= set(step_classes())


def measured(pipeline, talk):
    tables = trace(pipeline, talk).tables
    text_of = tables["memories"].set_index("memory_id")["text"]
    by_question = tables["hits"].groupby("question_id")["memory_id"].agg(list)
    return [list(text_of[by_question.get(key, [])[:TOP]]) for key in talk.questions["question_id"]]


def through_memory(api, talk, compact, **options):
    with api(clock=lambda: talk.questions["time"].max().to_pydatetime(), **options) as memory:
        for turn in talk.turns.itertuples():
            message = {"role": turn.role, "name": turn.speaker, "content": turn.text}
            details = {"metadata": {"session_id": turn.session_id}, "timestamp": turn.time}
            memory.add(message, run_id="r", **details)
        if compact:
            memory.compact()
        return [texts(memory.search(q, run_id="r", top_k=TOP)) for q in talk.questions["question"]]


def through_extremis(talk, compact, **options):
    now = talk.questions["time"].max().to_pydatetime()
    with Extremis(Config(_env_file=None), clock=lambda: now, **options) as agent:
        for turn in talk.turns.itertuples():
            details = {"speaker": turn.speaker, "role": turn.role}
            agent.remember(turn.text, "user", turn.session_id, details, timestamp=turn.time)
        if compact:
            agent.compact()
        recalled = (agent.recall(question, TOP) for question in talk.questions["question"])
        return [[result.memory.content for result in results] for results in recalled]


NUMBERS = range(len(served_pipelines("m")))
WITH_TORCH = [pytest.param(number, marks=pytest.mark.slow) for number in NUMBERS[-2:]]


@pytest.mark.parametrize("api", ["mem0", "extremis"])
@pytest.mark.parametrize("number", [*NUMBERS[:-2], *WITH_TORCH])
def test_served_it_gives_the_experiments_ranking(number, api, talk, server):
    if number in NUMBERS[-2:] and not find_spec("sentence_transformers"):
        pytest.skip("needs the rerank extra")
    pipeline = served_pipelines(server.config())[number]
    options = {"pipeline": pipeline, "compact": any(hasattr(s, "plan") for s in pipeline.steps)}
    expected = measured(pipeline, talk)
    assert any(expected)
    if api == "mem0":
        assert through_memory(lab.mem0.Memory, talk, **options) == expected, pipeline
    else:
        assert through_extremis(talk, **options) == expected, pipeline


def test_each_apis_default_is_the_pipeline_of_its_name(talk):
    for name, api in {"mem0": lab.mem0.Memory, "telemem": lab.telemem.Memory}.items():
        assert through_memory(api, talk, False) == measured(lab.pipeline(name), talk)
    assert through_extremis(talk, False) == measured(lab.pipeline("extremis"), talk)


def test_with_an_llm_the_default_is_remember_with_that_llm(talk, server):
    config = {"llm": {"config": {"model": "scripted", "openai_base_url": server.url}}}
    pipeline = lab.Remember(llm=server.config()) >> lab.Rank() >> lab.MinSimilarity()
    served = through_memory(lab.telemem.Memory, talk, False, config=config)
    assert served == measured(pipeline, talk)


@pytest.mark.parametrize("step", refused_steps("m"), ids=lambda step: step.title)
@pytest.mark.parametrize("api", [lab.mem0.Memory, lab.telemem.Memory, Extremis])
def test_what_a_store_cannot_run_is_refused_by_name(api, step, lab_home):
    with pytest.raises(InputError, match=f"{step.title} cannot be served"):
        api(pipeline=lab.Ingest() >> step >> lab.Rank())
    assert not list(lab_home.iterdir())


@pytest.mark.parametrize(
    ("steps", "name"),
    [
        (lab.Compact() >> lab.Window() >> lab.Rank(), "Window"),
        (lab.Window() >> lab.Extract(llm="m") >> lab.Rank(), "Extract"),
        (lab.Extract(llm="m") >> shout >> lab.Rank(), "shout"),
        (lab.Rank() >> expand, "expand"),
        (lab.Rank() >> lab.Dedup() >> lab.Rank(), "Dedup"),
    ],
)
def test_an_order_that_a_store_cannot_keep_is_refused_by_name(steps, name):
    with pytest.raises(InputError, match=f"{name} cannot be served"):
        lab.mem0.Memory(pipeline=lab.Ingest() >> steps)


def test_w13_a_ranker_rewrites_the_question_and_refuses_to_drop_a_step(talk):
    @lab.step(gives="questions")
    def rewrite(questions):
        return questions.assign(question="automobile")

    with lab.telemem.Memory(ranker=lab.Ingest() >> rewrite >> lab.BM25()) as memory:
        memory.add(["The automobile is blue.", "Lunch is at one."], user_id="ann")
        assert texts(memory.search("lunch", user_id="ann")) == ["The automobile is blue."]
    for step in (lab.Compact(keep=0.5), lab.Ingest(chunk=9), shout):
        with pytest.raises(InputError, match=f"{step.title} cannot be served.*pipeline="):
            Extremis(ranker=lab.Ingest() >> step >> lab.Rank())
    with pytest.raises(InputError, match="Leave out either"):
        Extremis(pipeline="default", ranker="bm25")


def test_compacting_again_keeps_the_same_share_and_can_be_undone(talk):
    with lab.mem0.Memory(pipeline=lab.Ingest() >> lab.Compact(keep=0.5) >> lab.Rank()) as memory:
        said = talk.turns["text"].tolist()
        memory.add(said, user_id="ann")
        retired = memory.compact()["results"]
        assert retired and memory.compact()["results"] == []
        for result in retired:
            memory.restore(result["id"])
        assert stored(memory) == said


def test_messages_are_kept_beneath_what_a_step_makes_and_erased_with_it(lab_home):
    said = ["I row.", "My code is QX41.", "I keep bees.", "Tea is at four.", "It rains."]
    with lab.mem0.Memory(pipeline=lab.Ingest() >> lab.Window(size=2) >> lab.BM25()) as memory:
        for text in said:
            memory.add(text, user_id="ann", metadata={"app": "x"})
        assert memory.frame(retired=True).query("layer == 'transcript'")["text"].tolist() == said
        hit = memory.search("rains", user_id="ann")["results"][0]
        assert (hit["memory"], hit["metadata"]) == ("Tea is at four.\nIt rains.", {"app": "x"})
        memory.delete(hit["id"])
        memory.erase(memory.search("row", user_id="ann")["results"][0]["derived_from"][1])
        assert stored(memory) == ["I keep bees.\nTea is at four.", "I row.\nI keep bees."]
        assert files_holding(lab_home, "QX41") == []


def test_extremis_keeps_a_message_whose_llm_failed_and_forgets_it_whole(lab_home):
    with ScriptedServer(Fault(400), ["Ann's code is QX41"]) as server:
        pipeline = lab.Ingest() >> lab.Extract(llm=server.config()) >> lab.Rank()
        with Extremis(Config(_env_file=None), pipeline=pipeline) as agent:
            with pytest.raises(lab.errors.ModelError, match="retry"):
                agent.remember("My code is QX41")
            assert agent.retry() == 1
            (result,) = agent.recall("code")
            agent.forget(result.memory.id)
    assert files_holding(lab_home, "QX41") == []
