"""What an experiment asks for, from a file or from Python."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from lab.data.config_file import read_config
from lab.errors import InputError, unknown
from lab.models.llm import LLMConfig
from lab.steps.core.parameters import explain
from lab.steps.core.spec import to_spec
from lab.steps.core.step import Step

MOST_SEEDS = 100
_SINGULAR = {"dataset": "datasets", "pipeline": "pipelines", "metric": "metrics", "seed": "seeds"}


class Tune(BaseModel):
    """Choose among a grid's variants on some conversations, and score the choice on the others."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    metric: str | None = None
    """The metric to choose by. By default, the experiment's first."""
    folds: int = Field(default=2, ge=2)
    """How many folds to use, unless the experiment sets `folds` itself."""


class Spec(BaseModel):
    """What an experiment asks for. The fields are the keys of an experiment file."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    name: str = "experiment"
    """Names the run in reports and in its default folder."""
    description: str = ""
    """Free text, which is kept in the record."""
    datasets: list[Any] = Field(min_length=1)
    """Datasets, their names or paths, or mappings with a `source` and options for loading it."""
    pipelines: dict[str, Any] = Field(min_length=1)
    """The pipelines by name. `{grid: [...]}` in place of a value makes a variant for each item."""
    metrics: list[str] = []
    """Names such as "recall@10". The first is the main one. If empty, the usual ones apply."""
    baseline: str | None = None
    """The pipeline that the others are tested against. By default, the first."""
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(
        [0], min_length=1, max_length=MOST_SEEDS
    )
    """Each pipeline runs once with each seed. The first also seeds the folds."""
    folds: int | None = Field(default=None, ge=2)
    """Cross-validates: the steps that learn are fitted again for each of this many folds."""
    tune: Tune | None = None
    """Adds `<name>[tuned]` for each grid. Give true, a metric's name, or the fields of `Tune`."""
    judge: LLMConfig | None = None
    """The LLM that grades replies for the `judge` metric."""
    token_cap: int | None = Field(default=None, ge=0)
    """No LLM call starts once the run has used this many tokens."""
    folder: Path | None = None
    """Where relative paths and users' modules are looked for: the file's own folder."""

    @field_validator("datasets", "seeds", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return list(value) if isinstance(value, list | tuple | range) else [value]

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: list[int]) -> list[int]:
        return list(dict.fromkeys(seeds))

    @field_validator("metrics", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        names = [value] if isinstance(value, str) else value
        if not isinstance(names, list | tuple):
            return value
        return [part for name in names for part in re.findall(r"[^,\s]+", str(name))]

    @field_validator("pipelines", mode="before")
    @classmethod
    def _named(cls, value: Any) -> Any:
        """Pipelines that are given as a list are named by their own text."""
        if isinstance(value, Mapping):
            return {name: name if item is None else item for name, item in value.items()}
        listed = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(item, str | Step) for item in listed):
            raise ValueError("give names, or a mapping from each name to its list of steps")
        named = {str(item): item for item in listed}
        if any(named[str(item)] is not item for item in listed if isinstance(item, Step)):
            raise ValueError("two of them read the same. Name them: {'a': ..., 'b': ...}")
        return named

    @field_validator("tune", mode="before")
    @classmethod
    def _short_tune(cls, value: Any) -> Any:
        if isinstance(value, bool):
            return {} if value else None
        return {"metric": value} if isinstance(value, str) else value

    def recorded(self, datasets: list[Any]) -> dict[str, Any]:
        """The spec as plain data for run.json, with these dataset entries and no API keys."""
        pipelines = {name: to_spec(entry) for name, entry in self.pipelines.items()}
        return dict(to_spec({**dict(self), "datasets": datasets}), pipelines=pipelines)


def parse_spec(settings: Mapping[Any, Any], where: str = "The experiment") -> Spec:
    """Checks an experiment's settings. `where` names their source in an error message."""
    given: dict[str, Any] = {}
    for key, value in settings.items():
        name = _SINGULAR.get(str(key).lower(), str(key).lower())
        if name not in Spec.model_fields:
            raise InputError(f"{where}: {unknown('setting', key, Spec.model_fields)}")
        if name in given:
            raise InputError(f"{where}: {name} is given twice. Keep one.")
        if value is not None:
            given[name] = value
    try:
        return Spec(**given)
    except ValidationError as error:
        raise explain(where, error, Spec.model_fields) from None


def make_spec(pipelines: Any, data: Any, metrics: Any = None, **settings: Any) -> Spec:
    """Makes the spec of an experiment from Python values.

    pipelines: A list of pipelines or their names, or a mapping from names to pipelines.
    data: One or more datasets, or their names or paths.
    metrics: Names such as "recall@10". By default, the usual ones for the data.
    settings: Any other field of `Spec`.
    """
    return parse_spec({"pipelines": pipelines, "datasets": data, "metrics": metrics, **settings})


def read_spec(path: str | os.PathLike[str], **overrides: Any) -> Spec:
    """Reads the YAML or JSON experiment file at `path`. `overrides` replace its settings.

    Keys that start with `x-` are skipped: they are a place for YAML anchors.
    """
    file = Path(path).expanduser()
    settings = {k: v for k, v in read_config(file).items() if not str(k).startswith("x-")}
    spec = parse_spec(settings, str(file))
    folder = (file.parent / (spec.folder or "")).resolve()
    name = spec.name if "name" in spec.model_fields_set else file.stem
    given = {key: value for key, value in overrides.items() if value is not None}
    return parse_spec({**dict(spec), "folder": folder, "name": name, **given})
