"""Saves a video's sampled frames in a folder. Those that an earlier run saved are reused."""

from pathlib import Path

from lab.files import replacing
from lab.video.decoding.reader import Video
from lab.video.sampling.export import save_frames, saved_frames
from lab.video.sampling.samplers import Sampler


def sample_frames(video: Video, sampler: Sampler, folder: Path) -> None:
    """Saves the frames that `sampler` takes in `folder`, unless they are all there already."""
    note, settings = folder / "sampler.txt", repr(sampler)
    if _is_sampled(folder, note, settings):
        return
    note.unlink(missing_ok=True)
    save_frames(sampler.sample(video), folder)
    with replacing(note) as draft:
        draft.write_text(settings, encoding="utf-8")


def _is_sampled(folder: Path, note: Path, settings: str) -> bool:
    try:
        same_sampler = note.read_text(encoding="utf-8") == settings
        return same_sampler and all(sample.jpeg for sample in saved_frames(folder))
    except (OSError, ValueError, KeyError):
        return False
