"""A save replaces only what lab wrote, and only once the new run is whole."""

import shutil
from itertools import count
from pathlib import Path

import pytest

from lab.errors import InputError
from lab.experiment import Run
from lab.outputs import OutputFolder, recover
from lab.steps import BM25, Ingest
from lab.video.example import write_example
from tests.experiment.talks import contents, counter, run


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def test_a_new_run_replaces_the_old_one_and_no_other_file(out):
    others = [out / "turns.parquet", out / "runs/mine.trec", out / "runs/edited.trec"]
    run({"old": "bm25", "edited": "bm25"}, out=out, seeds=[0, 1])
    for file in others:
        file.write_text("mine")
    run({"new": "bm25"}, out=out)
    assert sorted(path.stem for path in (out / "runs").iterdir()) == ["edited", "mine", "new"]
    assert [file.read_text() for file in others] == ["mine"] * 3


@pytest.mark.parametrize("earlier_run", [False, True])
@pytest.mark.parametrize("name", ["run.json", "details/hits.parquet", "runs/p.trec"])
def test_a_file_that_lab_did_not_write_is_refused_before_any_work(name, earlier_run, out, tmp_path):
    if earlier_run:
        run({"p": "bm25"}, out=out)
    (out / name).parent.mkdir(exist_ok=True)
    (out / name).write_text("mine")
    before, (counted, calls) = contents(out), counter(tmp_path / "calls")
    with pytest.raises(InputError, match=f"{Path(name).name}, which lab did not write"):
        run({"p": Ingest() >> counted >> BM25()}, out=out)
    assert (contents(out), calls()) == (before, 0)


def test_a_file_in_the_place_of_a_folder_is_refused(out):
    (out / "details").write_text("mine")
    with pytest.raises(InputError, match="details, which lab did not write"):
        run(["bm25"]).save(out)


def test_the_example_video_replaces_no_ones_questions(out, monkeypatch):
    monkeypatch.setattr("lab.video.example.SECONDS", 1)
    (out / "questions.csv").write_text("mine")
    with pytest.raises(InputError, match=r"questions\.csv"):
        write_example(out)
    assert contents(out) == {"questions.csv": b"mine"}


def test_a_report_that_cannot_be_written_leaves_the_earlier_run_whole(out):
    def full_disk(run, path):
        raise OSError("No space left on device")

    run({"old": "bm25"}).save(out, {"report.html": lambda run, path: path.write_text("old")})
    before = contents(out)
    with pytest.raises(OSError, match="No space"):
        run({"new": "bm25"}).save(out, {"report.html": full_disk})
    assert contents(out) == before


def write(folder, files):
    with OutputFolder(folder, "test").replacing() as draft:
        for name, text in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text)


def test_a_fault_or_a_kill_at_any_move_leaves_the_earlier_files(out, tmp_path, monkeypatch):
    write(out, {"both": "old", "sub/old": "old"})
    before, replace = contents(out), Path.replace
    for failing in count():
        moves, killed = count(), tmp_path / f"killed-{failing}"

        def faulty(source, target, failing=failing, moves=moves, killed=killed):
            if next(moves) == failing:
                shutil.copytree(out, killed, ignore=shutil.ignore_patterns(".lab-draft-*"))
                raise KeyboardInterrupt
            return replace(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", faulty)
            try:
                write(out, {"both": "new", "sub/new": "new"})
                break
            except KeyboardInterrupt:
                pass
        recover(killed)
        assert contents(out) == contents(killed) == before
    assert failing > 6
    assert sorted(contents(out)) == [".lab-test.json", "both", "sub/new"]


def test_a_manifest_cannot_name_a_file_outside_its_folder(out, tmp_path):
    write(out, {"a": "same"})
    (tmp_path / "outside").write_text("same")
    manifest = out / ".lab-test.json"
    manifest.write_text(manifest.read_text().replace('"a"', '"../outside"'))
    write(out, {"b": "new"})
    assert (tmp_path / "outside").read_text() == "same"


def test_a_run_can_be_saved_onto_the_folder_that_it_was_read_from(out):
    run(["bm25"], out=out)
    Run.open(out).save(out)
    assert Run.open(out).summary["recall@1"][0] == 0.75
