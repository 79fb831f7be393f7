"""`Rerank`: its adapter's file, and fine-tuning with the real model."""

from importlib.util import find_spec

import numpy as np
import pytest

import lab
import lab.mem0
from lab.errors import InputError
from lab.experiment import Run
from lab.models.cross_encoder import DEFAULT, load_cross_encoder
from lab.models.tuned.adapter import SHIPPED, Adapter, shipped
from lab.models.tuned.network import Network, load_network
from lab.models.tuned.tuning import Example, fine_tune
from lab.ranking import weights
from lab.steps import Ingest, Rank, Rerank
from lab.steps.core.fingerprint import cache_key
from lab.steps.core.spec import from_spec, to_spec
from tests.experiment.talks import FACTS, run, score, talks

TEXTS = list(FACTS.values())


def with_model(test):
    absent = not find_spec("sentence_transformers")
    return pytest.mark.slow(pytest.mark.skipif(absent, reason="needs the rerank extra")(test))


def test_the_shipped_adapter_is_small_and_says_what_it_has_seen():
    assert SHIPPED.stat().st_size < 5e6
    assert shipped().model == DEFAULT
    assert set(Rerank().fitted_on) == set(weights.shipped().fitted_on)
    assert len(Rerank().digests) > 100


@pytest.mark.parametrize(
    "content",
    [b"", b"notes", SHIPPED.read_bytes().replace(b'format\\": 1', b'format\\": 2', 1)],
    ids=["empty", "text", "newer"],
)
def test_a_file_that_is_no_adapter_is_refused(tmp_path, content):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(InputError, match=r"does not hold an adapter.*lab fit"):
        Rerank(adapter=tmp_path / "a")


def test_a_step_is_recorded_with_its_file_or_else_with_the_adapter_itself():
    named, held = Rerank(adapter=SHIPPED), Rerank(adapter=Adapter(shipped().content))
    assert to_spec(named) == [{"Rerank": {"adapter": str(SHIPPED.resolve())}}]
    assert from_spec(to_spec(held)).adapter == shipped()
    other = Rerank(adapter=Adapter(shipped().content[:-1] + b"?"))
    assert cache_key(named) == cache_key(held) != cache_key(other)


def test_another_model_needs_an_adapter_of_its_own():
    with pytest.raises(InputError, match="the adapter is for cross-encoder"):
        Rerank(adapter=SHIPPED, model="a/b")
    result = run({"p": lab.pipeline("bm25") >> Rerank(model="a/b")})
    assert "no adapter for a/b" in score(result, "p", "error")


def test_fitting_without_examples_says_so():
    with pytest.raises(InputError, match="nothing to learn from"):
        Rerank().fitted({"talks": []})


@with_model
def test_without_an_adapter_the_network_scores_as_the_published_model():
    query, texts = "Where did they sail?", TEXTS * 2
    expected = load_cross_encoder().score(query, texts)
    assert Network(DEFAULT).score(query, texts) == pytest.approx(expected, abs=0.3)


@with_model
def test_a_damaged_adapter_or_one_for_another_network_is_refused():
    with pytest.raises(InputError, match="damaged"):
        load_network(Adapter(shipped().content[:-100]))
    with pytest.raises(InputError, match="does not fit"):
        load_network(Adapter.of({"other.up": np.ones((2, 2))}, shipped().record))


@with_model
def test_fine_tuning_raises_the_right_hit_and_is_repeatable():
    example = Example("What is the cat called?", TEXTS[:2], np.zeros(2), np.array([False, True]))
    first, again = (fine_tune({"d": [example] * 12}, DEFAULT, 48) for _ in range(2))
    assert first == again
    before, after = (
        network.score(example.query, example.texts)
        for network in (Network(DEFAULT), load_network(first))
    )
    assert after[1] - after[0] > before[1] - before[0] + 1


@with_model
def test_an_adapter_is_marked_on_what_it_has_seen_and_folds_fit_it_anew(tmp_path):
    first, step = Ingest() >> lab.Dense(), Rerank(training_questions=4)
    lab.fit(talks().subset("c0"), first >> step, progress=False).adapter.save(tmp_path / "a")
    mine = {"p": first >> Rerank(adapter=tmp_path / "a", training_questions=4)}
    assert score(run(mine, talks(2)), "p", "fitted_on") == 1
    assert score(run(mine, talks(2), folds=2, out=tmp_path / "run"), "p", "fitted_on") == 0
    assert Run.open(tmp_path / "run").steps("p", "talks", "c0").steps[-1].fitted_on == {
        "talks": ["c1"]
    }


@with_model
def test_the_name_best_serves_the_same_as_its_steps():
    scores = []
    for ranker in ("best", Rank() >> Rerank(), Rank()):
        with lab.mem0.Memory(ranker=ranker) as memory:
            memory.add([{"role": "user", "content": text} for text in TEXTS], user_id="ann")
            hits = memory.search("Which pet do I have?", user_id="ann", threshold=0)["results"]
            scores.append([hit["score"] for hit in hits])
            memory.reset()
    assert scores[0] == pytest.approx(scores[1])
    assert scores[0] != pytest.approx(scores[2])
