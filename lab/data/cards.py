"""Describes the named datasets, finds their files on this machine, and downloads missing ones."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tomllib import loads

import pandas as pd

from lab.errors import InputError
from lab.files import PACKAGE_FOLDER, file_checksum, lab_home

_CHECKOUT_FOLDER = PACKAGE_FOLDER.parent / "datasets"


@dataclass(frozen=True)
class RemoteFile:
    """A published file, with the SHA-256 that a download must have."""

    path: str
    """Its place below `LAB_DATA` or the download folder."""
    url: str
    sha256: str


@dataclass(frozen=True)
class Repository:
    """A Git repository that the user clones, because lab has no checksums to verify it by."""

    path: str
    """Its place below `LAB_DATA` or the download folder."""
    url: str
    commit: str
    holds: str
    """A glob pattern that the repository's data files match."""


def download_folder() -> Path:
    """Gives `datasets/` in the clone that lab runs from, unless LAB_HOME is set or there is none.

    In those cases, it gives `datasets/` in lab's home.
    """
    in_clone = _CHECKOUT_FOLDER.with_name("pyproject.toml").is_file() and _CHECKOUT_FOLDER.is_dir()
    if in_clone and not os.environ.get("LAB_HOME"):
        return _CHECKOUT_FOLDER
    return lab_home() / "datasets"


def _places(path: str) -> Iterator[Path]:
    folders = filter(None, [os.environ.get("LAB_DATA"), download_folder()])
    return (Path(folder).expanduser() / path for folder in folders)


def find(file: RemoteFile) -> Path | None:
    return next((place for place in _places(file.path) if place.is_file()), None)


def find_clone(repository: Repository) -> Path | None:
    """Gives the folder below `LAB_DATA` or the download folder that holds the repository's data."""
    places = _places(repository.path)
    return next((place for place in places if any(place.glob(repository.holds))), None)


def require_clone(repository: Repository) -> Path:
    """Gives the clone's folder, or raises an error with the commands that make the clone."""
    if found := find_clone(repository):
        return found
    target = shlex.quote(str(download_folder() / repository.path))
    raise InputError(
        f"The dataset {repository.path!r} is not on this machine, and lab does not download what "
        f"it has no checksums for. Get it with:\n  git clone {repository.url} {target}\n"
        f"  git -C {target} checkout {repository.commit}\n"
        f"Or set LAB_DATA to a folder that holds {repository.path}/{repository.holds}."
    )


def fetch(file: RemoteFile) -> Path:
    """Gives the file's path, after downloading it and checking its SHA-256 if it was missing."""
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


@dataclass(frozen=True)
class Card:
    """Says what a dataset is, who made it, and which files it consists of."""

    name: str
    description: str = ""
    format: str = ""
    """The name of the reader that reads its files."""
    source: str = ""
    licence: str = ""
    citation: str = ""
    labels: str = ""
    """Who or what made the labels."""
    files: tuple[RemoteFile, ...] = field(default=(), repr=False)
    corrections: RemoteFile | None = field(default=None, repr=False)
    """A published audit of the labels, which the option `corrections=True` applies."""
    repository: Repository | None = field(default=None, repr=False)
    """Takes the place of `files` when the user has to clone the data."""
    folder: str = field(default="", repr=False)
    """Takes the place of `files` when the data ships with lab: its folder beside this module."""
    staged_sessions: bool = field(default=False, repr=False)
    """Whether its reader makes up the sessions, so that no ranker may learn from their lengths."""
    aliases: tuple[str, ...] = field(default=(), repr=False)
    """Other names that `lab.load` accepts for the dataset."""
    bibtex: str = field(default="", repr=False)
    """The BibTeX entry of the paper that `citation` names."""

    def paths(self) -> list[Path]:
        """Gives the dataset's files or folder, after downloading any file that is missing."""
        if self.repository:
            return [require_clone(self.repository)]
        if self.folder:
            return [Path(__file__).with_name(self.folder)]
        return [fetch_verified(file) for file in self.files]

    @property
    def on_disk(self) -> bool:
        """Whether it loads without a download."""
        return bool(find_clone(self.repository)) if self.repository else all(map(find, self.files))


@cache
def cards() -> dict[str, Card]:
    """Gives the cards of cards.toml by name."""
    declared = loads(Path(__file__).with_name("cards.toml").read_text(encoding="utf-8"))
    for fields in declared.values():
        fields["files"] = tuple(RemoteFile(**file) for file in fields.get("files", ()))
        fields["aliases"] = tuple(fields.get("aliases", ()))
        if "corrections" in fields:
            fields["corrections"] = RemoteFile(**fields["corrections"])
        if "repository" in fields:
            fields["repository"] = Repository(**fields["repository"])
    return {name: Card(name, **fields) for name, fields in declared.items()}


def find_card(name: str) -> Card | None:
    """Gives the dataset with this name or alias. Case does not count, and `_` equals `-`."""
    plain = name.strip().lower().replace("_", "-")
    return next((card for card in cards().values() if plain in (card.name, *card.aliases)), None)


def datasets() -> pd.DataFrame:
    """Lists the named datasets, and whether each is on this machine. It downloads nothing."""
    shown = ("name", "description", "licence", "labels", "source", "citation", "on_disk")
    return pd.DataFrame({name: getattr(card, name) for name in shown} for card in cards().values())


def fetch_verified(file: RemoteFile) -> Path:
    """Like `fetch`, but also checks the SHA-256 of a file that was already on this machine."""
    path = fetch(file)
    if (found := file_checksum(path)) != file.sha256:
        raise InputError(
            f"{path} is not the published file: its SHA-256 is {found}, not {file.sha256}. "
            "Remove it to download it again, or load it by its path to use it as it is."
        )
    return path
