from pathlib import Path

import pandas as pd
import pytest

import lab
from lab.engine import Engine
from lab.engine.frames import from_frame
from lab.errors import InputError
from lab.steps import BM25, Context, CrossEncode, Dense, Fuse, Ingest, Rank, Weigh, Window
from lab.steps.serve.sorting import as_ranker


@pytest.fixture(scope="module")
def tables():
    talk = next(lab.load("sample").conversations())
    return {"turns": talk.turns, "questions": talk.questions[["question_id", "question", "time"]]}


@lab.step(gives="hits")
def shortest_first(hits, memories):
    length = hits["memory_id"].map(memories.set_index("memory_id")["text"].str.len())
    return hits.assign(score=1 / length).sort_values(["question_id", "score"], ascending=False)


def assert_served_alike(tables, ranker):
    context = Context()
    memories = Ingest().run(tables, context)
    hits = (Ingest() >> ranker).run(tables, context)
    latest = memories["time"].max()
    for row in tables["questions"].head(6).itertuples():
        engine = Engine(clock=lambda row=row: latest if pd.isna(row.time) else row.time)
        engine.add(
            from_frame(memories),
            context.encoder().encode([m.passage for m in from_frame(memories)]),
        )
        served = engine.search(row.question, ranker=as_ranker(ranker, engine.encoder), limit=20)
        measured = hits[hits["question_id"] == row.question_id].head(20)
        assert [hit.memory.id for hit in served] == measured["memory_id"].tolist()


@pytest.mark.parametrize(
    "ranker",
    [
        Rank(),
        Rank(without="session") % 3,
        Dense() >> Weigh(floor=0),
        BM25(b=0.9),
        Fuse(of=(Dense(), BM25() % 5), weights=(1, 2), method="rrf"),
        Dense() % 5 >> shortest_first,
    ],
    ids=repr,
)
def test_a_served_pipeline_ranks_as_it_did_in_the_experiment(tables, ranker):
    assert_served_alike(tables, ranker)


@pytest.mark.slow
def test_a_served_cross_encoder_does_too(tables):
    pytest.importorskip("sentence_transformers")
    assert_served_alike(tables, Rank() >> CrossEncode())


def test_a_ranker_for_another_encoder_is_refused():
    with pytest.raises(InputError, match="minilm-fp32"):
        Engine().search("x", ranker=Dense(encoder="minilm-fp32"))


@pytest.mark.parametrize(
    "shape", [Ingest(chunk=40), Ingest() >> Window(size=4, stride=3)], ids=repr
)
def test_chunks_and_windows_keep_every_word_and_source(tables, shape):
    memories = shape.run(tables, Context()).explode("sources")
    kept = memories.groupby("sources")["text"].agg(" ".join)
    for turn in tables["turns"].itertuples():
        assert set(turn.text.split()) <= set(kept[turn.turn_id].split())


def test_hits_reach_a_hundred_turns_through_chunks():
    text = "Cats purr loudly. " * 4
    turns = pd.DataFrame({"turn_id": [str(n) for n in range(150)], "text": text})
    questions = pd.DataFrame({"question_id": ["q"], "question": ["cats"]})
    hits = (Ingest(chunk=20) >> BM25()).run({"turns": turns, "questions": questions}, Context())
    assert hits["memory_id"].str.split("#").str[0].nunique() >= 100


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Rank(without=["sesion"]), "Did you mean 'session'"),
        (lambda: Dense(encoder="minlm"), "Did you mean 'minilm'"),
        (lambda: Window(size=2, stride=3), "skip turns"),
        (lambda: Ingest() + BM25(), "only rankers"),
        (lambda: lab.pipeline("hybird"), "Did you mean 'hybrid'"),
    ],
)
def test_a_bad_step_is_refused_when_it_is_made(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


@pytest.mark.real_data
@pytest.mark.slow
def test_the_default_ranker_holds_its_recall_on_unseen_conversations():
    report = lab.compare(["cosine", "default"], "locomo", ["recall@10"], folds=2)
    recall = report.run.per_question.groupby(["dataset", "pipeline"])["recall@10"].mean()
    assert recall["locomo", "cosine"] == pytest.approx(0.438, abs=0.015)
    assert recall["locomo", "default"] > 0.83


CHINESE = Path(__file__).parents[3] / "experiments" / "chinese"


def recall_at_5(*names):
    table = lab.compare(list(names), lab.load(CHINESE), ["recall@5"]).table()
    return table["recall@5"].tolist()


def test_the_default_ranker_is_not_below_its_parts_on_chinese():
    default, *parts = recall_at_5("default", "cosine", "bm25")
    assert default >= max(parts)


@pytest.mark.slow
def test_the_multilingual_preset_reads_chinese():
    pytest.importorskip("sentence_transformers")
    multilingual, default = recall_at_5("multilingual", "default")
    assert multilingual > max(default, 0.85)
