"""TeleMem's settings, in its own shape, and the file they are read from."""

import os
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from lab.errors import InputError

_VARIABLE = re.compile(r"\$\{(\w+)\}")


class Section(BaseModel):
    """A back end and its options. lab.telemem.backends says which there are."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, from_attributes=True)

    provider: str | None = None
    config: dict[str, Any] | None = Field(default_factory=dict, repr=False)

    def __bool__(self) -> bool:
        return bool(self.provider or self.config)


class TeleMemoryConfig(BaseModel):
    """As in TeleMem, keys that it does not know are ignored."""

    model_config = ConfigDict(hide_input_in_errors=True, validate_assignment=True)

    llm: Section | None = Field(default_factory=Section)
    embedder: Section | None = Field(default_factory=Section)
    vector_store: Section | None = Field(default_factory=Section)
    reranker: Section | None = None
    history_db_path: str | Path | None = None
    version: str = "v1.1"
    custom_instructions: str | None = None
    buffer_size: int = Field(default=64, ge=1)
    similarity_threshold: float = Field(default=0.95, ge=0, le=1)
    vlm: dict[str, Any] = Field(default_factory=dict, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _no_graph_store(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("graph_store"):
            raise ValueError("graph_store is not available. Remove it; lab.extremis has a graph")
        return values


def checked_config(values: Any, source: str = "The config") -> TeleMemoryConfig:
    try:
        return TeleMemoryConfig.model_validate(values)
    except ValidationError as error:
        raise problems(source, error) from None


def problems(source: str, error: ValidationError) -> InputError:
    """Says where and why, and shows no value: any of them may be a key."""
    found = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}".lstrip(": ") for e in error.errors())
    return InputError(f"{source} cannot be used. {'. '.join(found)}.")


def load_config(path: str | os.PathLike[str]) -> TeleMemoryConfig:
    """Reads a YAML or JSON file. `${NAME}` in a value stands for that environment variable."""
    from lab.data.config_file import read_config

    if Path(path).suffix.lower() not in (".yaml", ".yml", ".json"):
        raise InputError(f"{path} is not a config file. Its name must end in .yaml, .yml or .json.")
    return checked_config(_expanded(read_config(path)), str(path))


def _expanded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _expanded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item) for item in value]
    return _VARIABLE.sub(_variable, value) if isinstance(value, str) else value


def _variable(match: re.Match[str]) -> str:
    if not (value := os.environ.get(match[1])):
        raise InputError(f"The config uses {match[0]}, and {match[1]} is not set. Export it.")
    return value
