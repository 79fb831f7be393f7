import json

import pytest

import lab
from lab.errors import InputError
from lab.experiment import Run, compare_runs, reproduce
from lab.steps import BM25, Ingest, Window
from tests.experiment.talks import FACTS, QUESTIONS, run, talks, write_talks

first_two = lab.step(lambda memories: memories[:2])


def test_past_runs_are_one_table(tmp_path):
    run(["bm25"], out=tmp_path / "a")
    run({"g": ["Ingest", {"BM25": {"b": {"grid": [0, 1]}}}]}, metrics="mrr", out=tmp_path / "x/b")
    (tmp_path / "run.json").write_text("{")
    with pytest.warns(UserWarning, match="damaged"):
        table = lab.runs(tmp_path)
    assert table["pipeline"].tolist() == ["bm25", "g[b=0]", "g[b=1]"]
    assert table["param_b"].tolist()[1:] == [0, 1]
    assert table["recall@1"].notna().tolist() == [True, False, False]


def test_two_runs_differ_by_wins_losses_and_moved_evidence(tmp_path):
    run({"p": Ingest() >> first_two >> BM25()}, talks(1), out=tmp_path)
    better = run({"p": "bm25"}, talks(1))
    change = compare_runs(tmp_path, better)
    assert (change.wins["question_id"].tolist(), len(change.losses)) == (["q3"], 0)
    assert change.moved.set_index("turn_id").loc["t4", "rank_b"] == 1
    assert "0 wins, 1 losses, 3 ties" in repr(compare_runs(better, tmp_path))


@pytest.mark.parametrize(
    ("file", "old", "new", "ties", "left_out"),
    [
        ("questions", "What is the cat called?,t1\n", "", 3, "1 of the first run's and 0 of"),
        ("questions", "evidence\n", "evidence\nAny violins?,t2\n", 4, "0 of the first run's and 1"),
        ("questions", "abroad?,t3", "abroad?,t4", 3, "1 of the first run's and 1 of"),
        ("turns", "text\n", "text\nt0,Hello there\n", 4, "0 of the first run's and 0 of"),
    ],
)
def test_questions_are_paired_by_content_and_a_change_of_data_is_told(
    file, old, new, ties, left_out, tmp_path
):
    rows = {
        "turns": ["turn_id,text", *map(",".join, FACTS.items())],
        "questions": ["question,evidence", *(f"{q[1]},{q[2][0]}" for q in QUESTIONS)],
    }
    for name, lines in rows.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(lines) + "\n")
    before = run(["bm25"], tmp_path)
    assert not compare_runs(before, before).notes
    edited = tmp_path / f"{file}.csv"
    edited.write_text(edited.read_text().replace(old, new))
    change = compare_runs(before, run(["bm25"], tmp_path))
    assert f"0 wins, 0 losses, {ties} ties" in repr(change)
    assert "changed between the runs" in repr(change)
    assert left_out in repr(change)
    assert change.moved.empty


def test_a_run_that_was_replaced_after_it_was_opened_shows_none_of_the_new_one(tmp_path):
    run({"p": Ingest() >> first_two >> BM25()}, out=tmp_path)
    opened = Run.open(tmp_path)
    with pytest.raises(InputError, match="Another run has replaced"):
        compare_runs(opened, run({"p": "bm25"}, out=tmp_path))


def test_an_unclear_pair_is_refused():
    with pytest.raises(InputError, match="which pipelines"):
        compare_runs(run(dict.fromkeys("abc", "bm25")))


def test_a_record_is_reproduced_until_its_data_changes(tmp_path):
    folder = write_talks(tmp_path / "data")
    pipeline = Ingest() >> Window(size=2) >> (BM25(k1=0.5) + BM25()) % 3
    run({"p": pipeline}, lab.load(folder).subset(["c0", "c1"]), out=tmp_path / "out")
    assert reproduce(tmp_path / "out").same
    turns = folder / "turns.jsonl"
    turns.write_text(turns.read_text().replace("cat is called", "dog was named", 1))
    again = reproduce(tmp_path / "out")
    assert not again.same
    assert all(part in repr(again) for part in ("of 8 rankings differ", "recall@1", "data of data"))


def test_what_only_a_notebook_had_must_be_passed_again(tmp_path):
    pipelines = {"p": Ingest() >> lab.step(lambda memories: memories) >> BM25()}
    run(pipelines, out=tmp_path)
    with pytest.raises(InputError, match="data="):
        reproduce(tmp_path)
    with pytest.raises(InputError, match="pipelines="):
        reproduce(tmp_path, data=talks())
    assert reproduce(tmp_path, data=talks(), pipelines=pipelines).same


def test_a_record_of_another_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"version": 99}))
    with pytest.raises(InputError, match="format 99"):
        reproduce(tmp_path)
