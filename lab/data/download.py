"""Finding a dataset's files on this machine, and downloading those that are missing."""

import os
from dataclasses import dataclass
from pathlib import Path

from lab.errors import InputError
from lab.home import lab_home

_CHECKOUT_FOLDER = Path(__file__).parents[2] / "datasets"


@dataclass(frozen=True)
class RemoteFile:
    path: str
    """Its place below `LAB_DATA` or the download folder."""
    url: str
    sha256: str


def download_folder() -> Path:
    """`datasets/` in `LAB_HOME` if that is set, else in the clone that lab runs from, if any."""
    in_clone = _CHECKOUT_FOLDER.with_name("pyproject.toml").is_file() and _CHECKOUT_FOLDER.is_dir()
    if in_clone and not os.environ.get("LAB_HOME"):
        return _CHECKOUT_FOLDER
    return lab_home() / "datasets"


def find(file: RemoteFile) -> Path | None:
    folders = filter(None, [os.environ.get("LAB_DATA"), download_folder()])
    places = (Path(folder).expanduser() / file.path for folder in folders)
    return next((place for place in places if place.is_file()), None)


def fetch(file: RemoteFile) -> Path:
    """The file's path. A download gets its name only once it is whole and its checksum is right."""
    if found := find(file):
        return found
    import pooch

    target = download_folder() / file.path
    downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=1 << 16, timeout=30)
    try:
        pooch.retrieve(file.url, file.sha256, target.name, target.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not download {file.url} ({error}).\nFetch it another way and save it as "
            f"{target}, or set LAB_DATA to a folder that holds {file.path}."
        ) from None
    return target
