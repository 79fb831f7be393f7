import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

from lab.cli import build
from lab.errors import InputError
from tests.video.making import colour_of, stripes


@pytest.fixture
def frames(tmp_path):
    video = stripes(tmp_path / "v.mp4", 2, "red", "green", "blue", g=10)

    def run(*options):
        command = ["frames", str(video), "--out", str(tmp_path / "out"), *options]
        assert CliRunner().invoke(build(), command, catch_exceptions=False).exit_code == 0
        return pd.read_csv(tmp_path / "out" / "frames.csv")

    return run


@pytest.mark.parametrize(
    "options", ["", "--fps 0.5", "--count 3", "--key-frames", "--scene 0.3", "--reader decord"]
)
def test_each_sampler_writes_images_and_their_table(frames, tmp_path, options):
    table = frames(*options.split())
    images = [Image.open(tmp_path / "out" / path) for path in table["path"]]
    assert list(map(colour_of, images)) == ["red", "green", "blue"]
    assert (table["time"] // 2).tolist() == [0, 1, 2]


def test_a_second_run_replaces_the_frames_and_nothing_else(frames, tmp_path):
    assert len(frames("--fps", "2")) == 12
    (tmp_path / "out" / "mine.jpg").write_text("mine")
    table = frames("--count", "2")
    assert {p.name for p in (tmp_path / "out").glob("[!.]*")} == {
        *table["path"],
        "frames.csv",
        "mine.jpg",
    }


@pytest.mark.parametrize("name", ["frames.csv", "frame_n000001.jpg"])
def test_a_users_own_file_is_not_replaced(frames, tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name}, which lab did not write"):
        frames("--count", "2")
    assert {p.name: p.read_text() for p in (tmp_path / "out").iterdir()} == {name: "mine"}


def test_frames_without_a_manifest_are_replaced_as_the_first_release_wrote_them(frames, tmp_path):
    frames("--count", "3")
    (tmp_path / "out/.lab-frames.json").unlink()
    assert len(frames("--count", "2")) == len(list((tmp_path / "out").glob("*.jpg"))) == 2


@pytest.mark.parametrize(
    "options", ["--fps 0", "--fps nan", "--size 2", "--reader cv", "--fps 1 --count 2"]
)
def test_a_bad_option_is_named(frames, tmp_path, options):
    with pytest.raises(InputError, match=options.split()[0]):
        frames(*options.split())
    assert not (tmp_path / "out").exists()
