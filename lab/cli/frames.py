"""`lab frames`: sample a video into a folder of images."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from lab.errors import InputError

commands = typer.Typer()


@commands.command()
def frames(
    video: Annotated[Path, typer.Argument(help="A video file.")],
    out: Annotated[Path, typer.Option(help="The folder for the images and frames.csv.")],
    fps: Annotated[float | None, typer.Option(help="So many frames a second.")] = None,
    count: Annotated[int | None, typer.Option(help="So many frames, evenly spaced.")] = None,
    key_frames: Annotated[bool, typer.Option("--key-frames", help="The key frames.")] = False,
    scene: Annotated[
        float | None, typer.Option(help="A frame at each change of this size, 0 to 1. Try 0.3.")
    ] = None,
    per_minute: Annotated[
        float | None, typer.Option(help="The adaptive sampler's budget.  [default: 12]")
    ] = None,
    size: Annotated[
        int | None, typer.Option(help="The most pixels along the longer side.  [default: 768]")
    ] = None,
    reader: Annotated[str, typer.Option(help="pyav or decord.")] = "pyav",
) -> None:
    """Sample a video's frames: where the picture changes, unless an option says how."""
    from pydantic import ValidationError

    from lab.outputs import OutputFolder
    from lab.video.decoding.reader import Video
    from lab.video.sampling import samplers
    from lab.video.sampling.adaptive import AdaptiveSampler
    from lab.video.sampling.export import save_frames

    ways: dict[str, tuple[type[samplers.Sampler], dict[str, Any], bool]] = {
        "--fps": (samplers.FixedRateSampler, {"fps": fps}, fps is not None),
        "--count": (samplers.FixedCountSampler, {"count": count}, count is not None),
        "--key-frames": (samplers.KeyFramesSampler, {}, key_frames),
        "--scene": (samplers.SceneChangeSampler, {"threshold": scene}, scene is not None),
        "--per-minute": (AdaptiveSampler, {"per_minute": per_minute}, per_minute is not None),
    }
    chosen = [option for option, (_, _, given) in ways.items() if given] or ["--per-minute"]
    if len(chosen) > 1:
        raise InputError(f"{' and '.join(chosen)} choose different samplers. Give one of them.")
    kind, settings, _ = ways[chosen[0]]
    given = {**settings, "size": size, "reader": reader}
    try:
        sampler = kind.model_validate({k: v for k, v in given.items() if v is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        option = chosen[0] if fault["loc"][0] in settings else f"--{fault['loc'][0]}"
        raise InputError(f"{option} {fault['input']}: {fault['msg']}.") from None
    source = Video(video, sampler.size, sampler.reader)
    folder = OutputFolder(out, "frames", _files_without_manifest)
    folder.check(["frames.csv"])
    with folder.replacing() as draft:
        saved = save_frames(sampler.sample(source), draft)
    typer.echo(
        f"{saved} frames of {source.duration:.1f} s, listed in {out / 'frames.csv'} "
        f"({source.reader} decoded {source.decoded} of {len(source.index.times)})"
    )


def _files_without_manifest(folder: Path) -> list[str]:
    """The first release kept no manifest. Its table is known by its form, and lists its images."""
    table = folder / "frames.csv"
    header, *lines = (table.read_bytes().splitlines() if table.is_file() else []) or [b""]
    rows = [re.fullmatch(rb"[^,]+,(frame_n\d{6,}\.jpg),[^,]+", line) for line in lines]
    if header != b"time,path,start" or not all(rows):
        return []
    return [table.name, *(row[1].decode() for row in rows if row)]
