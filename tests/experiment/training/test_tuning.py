import pandas as pd

import lab
from tests.experiment.talks import frames, run, talks


@lab.step
def first(memories, count: int):
    assert count > 0
    return memories[:count]


@lab.step
def only(memories, turn: str):
    return memories[memories["memory_id"] == turn]


def test_a_variant_that_fails_is_recorded_in_its_grid_and_is_never_chosen():
    trimmed = ["Ingest", {f"{__name__}:first": {"count": {"grid": [0, 1, 4]}}}]
    pipelines = {
        "words": ["Ingest", {"BM25": {"k1": {"grid": [1, 2]}}}],
        "trimmed": [*trimmed, {"BM25": {"b": {"grid": [1, 0]}}}],
        "broken": ["Ingest", {f"{__name__}:first": {"count": {"grid": [0, -1]}}}, "BM25"],
    }
    result = run(pipelines, talks(2), tune=True)
    grids, status = result.record["grids"], result.summary.set_index("pipeline")["status"]
    assert grids["words"]["axes"] == {"k1": [1, 2]}
    assert grids["trimmed"]["axes"] == {"count": [0, 1, 4], "b": [1, 0]}
    assert status[grids["trimmed"]["variants"]].tolist() == ["failed"] * 2 + ["ok"] * 4
    assert result.record["tuning"]["trimmed[tuned]"]["best"] == "trimmed[count=4,b=1]"
    notes = " ".join(result.record["notes"])
    assert "could not choose trimmed[count=0,b=1], trimmed[count=0,b=0]" in notes
    assert "broken was not tuned" in notes


def test_with_two_datasets_the_best_variant_is_the_one_that_the_summary_bears_out():
    turns, questions = frames(2)
    asked = {"pets": ["q1"], "mixed": ["q1", "q2", "q2 again"]}
    again = questions[questions["question_id"] == "q2"].assign(question_id="q2 again")
    questions = pd.concat([questions, again])
    data = [
        lab.load(turns=turns, questions=questions[questions["question_id"].isin(ids)], name=name)
        for name, ids in asked.items()
    ]
    grid = ["Ingest", {f"{__name__}:only": {"turn": {"grid": ["t2", "t1"]}}}, "BM25"]
    result = run({"g": grid}, data, tune=True)
    tuned = result.record["tuning"]["g[tuned]"]
    means = result.summary.pivot(index="pipeline", columns="dataset", values="recall@1")
    means = means.drop("g[tuned]")
    assert tuned["best"] == means.mean(axis=1).idxmax() == "g[turn=t1]"
    assert tuned["best_by_dataset"] == means.idxmax().to_dict()
    assert "g[turn=t1] on pets, g[turn=t2] on mixed" in result.record["notes"][0]
