"""A pipeline as it is run: its steps, with the keys under which their tables are shared."""

from __future__ import annotations

import hashlib
import io
import pickle
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from lab.steps.core.fingerprint import cache_key, digest, identity
from lab.steps.core.step import Step


class StepKeys(NamedTuple):
    """How one step of a plan is recognised."""

    prefix: str
    """Is equal, within one run, for pipelines that are the same up to and including this step."""
    cache: str | None
    """Is equal in every run for steps that do the same. With None, the step always runs."""
    built_in: bool
    """Whether its table follows from its cache key, as it holds none of the user's code."""


@dataclass(frozen=True)
class Plan:
    """The steps of a pipeline, each with its keys."""

    steps: tuple[Step, ...]
    keys: tuple[StepKeys, ...]

    @property
    def key(self) -> str:
        """Identifies the whole pipeline within one run."""
        return self.keys[-1].prefix

    @property
    def cache_key(self) -> str | None:
        """Identifies it in every run, if all its steps are built in."""
        built_in = all(keys.built_in for keys in self.keys)
        return digest([keys.cache for keys in self.keys]) if built_in else None


class Fingerprinter:
    """Makes the plans of one run. It holds their steps, so that none can take another's id."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Step, StepKeys]] = {}

    def plan(self, steps: Sequence[Step]) -> Plan:
        keys: list[StepKeys] = []
        for step in steps:
            if id(step) not in self._known:
                self._known[id(step)] = step, _own_keys(step)
            own = self._known[id(step)][1]
            keys.append(own._replace(prefix=digest(keys[-1].prefix if keys else "", own.prefix)))
        return Plan(tuple(steps), tuple(keys))


def _own_keys(step: Step) -> StepKeys:
    key = cache_key(step)
    opted_in = any(part.cached for part in step_and_parts(step))
    return StepKeys(identity(step), key, key is not None and not opted_in)


def step_and_parts(step: Step) -> list[Step]:
    """Gives the step, and every step that its parameters hold."""
    held = (part for parts in step.branches.values() for part in parts)
    return [step, *(found for part in held for found in step_and_parts(part))]


def content_key(*tables: pd.DataFrame) -> str:
    """Gives a digest of the tables' columns, types and cells. A cell may be any object."""
    content = hashlib.sha256()
    for name, column in (item for table in tables for item in table.items()):
        cells = column.astype("int64") if column.dtype.kind == "M" else column
        file = io.BytesIO()
        pickler = pickle.Pickler(file)  # The bytes are only digested, never stored or loaded.
        pickler.fast = True  # Equal values then give equal bytes, even if they are two objects.
        try:
            pickler.dump((name, str(column.dtype), cells.tolist()))
        except Exception:  # noqa: BLE001  The cells cannot be read, so nothing may match them.
            return uuid.uuid4().hex
        content.update(file.getbuffer())
    return content.hexdigest()


def video_files(videos: pd.DataFrame | None) -> dict[Any, Path]:
    """Gives the video and subtitle files of a table, keyed by the cell that names each."""
    cells: Any = [] if videos is None else videos.filter(["path", "subtitles"]).to_numpy().ravel()
    return {
        cell: Path(cell) for cell in cells if isinstance(cell, str | Path) and Path(cell).is_file()
    }


def tables_key(tables: dict[str, pd.DataFrame]) -> str:
    """Gives a digest of tables by name. A video counts by its size and its time of change."""
    stats = [path.stat() for path in video_files(tables.get("videos")).values()]
    files = [(stat.st_size, stat.st_mtime_ns) for stat in stats]
    return digest(list(tables), content_key(*tables.values()), files)
