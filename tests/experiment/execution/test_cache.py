import pandas as pd
import pytest

import lab
from lab.experiment.execution.cache import TableCache, cache_folder, cache_sizes, clear_cache
from lab.experiment.execution.tasks import Task
from lab.steps import BM25, Ingest
from tests.experiment.talks import counter, frames, rankings, run, score, talks


@pytest.mark.parametrize(
    ("cached", "again", "edited"), [(False, (6, 12), (9, 18)), (True, (3, 6), (3, 9))]
)
def test_a_shared_prefix_runs_once_and_a_users_step_is_cached_only_on_request(
    cached, again, edited, tmp_path
):
    early, early_calls = counter(tmp_path / "a", cached)
    late, late_calls = counter(tmp_path / "b", cached)

    def sweep(*tags):
        return run({f"v{tag}": Ingest() >> early() >> late(tag=tag) >> BM25() for tag in tags})

    first = sweep(1, 2)
    assert (early_calls(), late_calls()) == (3, 6)
    assert rankings(sweep(1, 2)) == rankings(first)
    assert (early_calls(), late_calls()) == again
    sweep(1, 3)
    assert (early_calls(), late_calls()) == edited


def test_only_a_changed_conversation_runs_again_and_new_labels_are_scored(tmp_path):
    counted, calls = counter(tmp_path / "calls", cached=True)
    pipelines, (turns, questions) = {"p": Ingest() >> counted >> BM25()}, frames()
    run(pipelines, lab.load(turns=turns, questions=questions))
    turns.loc[0, "text"] = "My cat is called Byte."
    questions["evidence"] = [["t4"]] * len(questions)
    assert score(run(pipelines, lab.load(turns=turns, questions=questions)), "p") == 0.5
    assert calls() == 4


def test_a_repeated_sweep_of_built_in_steps_runs_no_step_and_no_metric(monkeypatch):
    grid = ["Ingest", {"Fuse": {"of": ["Dense", "BM25"], "weights": [1, {"grid": [1, 2]}]}}]
    pipelines = {"grid": grid, "default": "default"}
    cold = run(pipelines)
    monkeypatch.setattr(Task, "__call__", None)
    again = run(pipelines)
    assert rankings(again) == rankings(cold)
    assert again.record["results"] == cold.record["results"]


def test_what_follows_a_users_step_is_reused_while_its_table_is_the_same(monkeypatch):
    keep, ranked = [4], []
    real = BM25.ranker
    monkeypatch.setattr(BM25, "ranker", lambda *given: ranked.append(keep[0]) or real(*given))
    pipelines = {"p": Ingest() >> lab.step(lambda memories: memories[: keep[0]]) >> BM25()}
    for keep[0] in (4, 9, 1, 4):
        run(pipelines, talks(1))
    assert ranked == [4, 1]


def test_a_changed_parameter_gives_no_stale_result():
    trim = lab.step(lambda memories, keep=4: memories[:keep])
    assert [score(run({"p": Ingest() >> trim(keep=n) >> BM25()}), "p") for n in (4, 1)] == [
        0.75,
        0.25,
    ]


def test_damaged_files_are_made_again():
    before = rankings(run(["bm25"]))
    for file in cache_folder().rglob("*.parquet"):
        file.write_bytes(file.read_bytes()[:200])
    assert rankings(run(["bm25"])) == before


@pytest.mark.parametrize(
    ("cells", "kept"),
    [
        ([["a"], []], True),
        ([("a",), None], True),
        (["007", None], True),
        ([1, None], True),
        ([{"a": 1}, {"b": 2}], False),
        ([1, "a"], False),
        ([[1], [1.5]], False),
    ],
)
def test_a_table_reads_back_exactly_or_is_not_kept(cells, kept):
    cache, frame = TableCache("steps"), pd.DataFrame({"x": pd.Series(cells, dtype=object)})
    cache.put_frame("key", frame, {})
    found = cache.get_frame("key")
    assert bool(found) == kept
    assert not kept or found[0]["x"].tolist() == cells


def test_parts_are_sized_and_cleared():
    run(["bm25"])
    assert cache_sizes().set_index("part")["files"].to_dict() == {"scores": 3, "steps": 6}
    clear_cache(["steps"])
    assert cache_sizes()["part"].tolist() == ["scores"]
    with pytest.raises(ValueError, match="Unknown part"):
        clear_cache([".."])
