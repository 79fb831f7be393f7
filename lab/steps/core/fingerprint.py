"""Digests of steps, by which results are cached and shared steps are recognised.

No inspection can see all that a user's code depends on. So a step has a `cache_key` only if it is
made of lab's own code and plain data, or if its author has set `cached`.
"""

import hashlib
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, is_dataclass
from datetime import date, datetime, timedelta
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import cloudpickle
import numpy as np
from pydantic import BaseModel

from lab.files import PACKAGE_FOLDER, file_checksum, folder_state
from lab.models.llm import LLMConfig
from lab.models.sources import model_source
from lab.models.tuned.adapter import Adapter
from lab.ranking.weights import Weights
from lab.steps.core.step import Step

_NOT_MEASURED = {"cli", "report", "mem0", "telemem", "extremis", "__pycache__"}
_PLAIN = {type(None), bool, int, float, str, bytes, date, datetime, timedelta}

Foreign = Callable[[Any], Any]
"""Describes what is neither plain data nor lab's own: a user's function, class or object."""


class _UncacheableError(Exception):
    """The step holds something whose behaviour cannot be known."""


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:32]


@cache
def lab_code() -> str:
    """Covers lab's own steps: any edit to the code or weights behind them changes it."""
    files = (
        path
        for path in sorted(PACKAGE_FOLDER.rglob("[!.]*.*"))
        if _NOT_MEASURED.isdisjoint(path.relative_to(PACKAGE_FOLDER).parts)
    )
    return digest([path.read_bytes().replace(b"\r\n", b"\n") for path in files])


def cache_key(value: object) -> str | None:
    """Gives a digest of all that decides a step's result, or None if that cannot be known."""
    try:
        return digest(lab_code(), _describe(value, _refuse))
    except (_UncacheableError, RecursionError):
        return None


def identity(step: Step) -> str:
    """Is equal for steps that hold the same objects. It is valid only while they are alive."""
    try:
        return digest(_describe(step, id))
    except RecursionError:
        return digest(id(step))


def fingerprint(step: Step) -> str:
    """Gives a digest of a step's parameters and its own code, but not of what that code uses."""
    try:
        return digest(lab_code(), _describe(step, _own_code))
    except RecursionError:
        return ""


def _describe(value: Any, foreign: Foreign) -> Any:
    """Turns a value into plain data. Types are matched exactly, as a subclass can do anything."""
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind in (list, tuple):
        return kind.__name__, [_describe(item, foreign) for item in value]
    if kind in (set, frozenset):
        return "set", sorted(repr(_describe(item, foreign)) for item in value)
    if kind is dict:
        return "dict", [_describe(item, foreign) for item in value.items()]
    if isinstance(value, Path):
        return _path(value, foreign)
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if kind is LLMConfig:
        return value.address(), value.request_settings()
    if isinstance(value, Step):
        return _step(value, foreign)
    if kind is Weights:
        return "weights", _describe(value.data, foreign)
    if kind is Adapter:
        return "adapter", value.checksum, model_source(value.model)
    if _is_labs(kind) and (isinstance(value, BaseModel) or is_dataclass(value)):
        return kind.__qualname__, _describe(_fields(value), foreign)
    return foreign(value)


def _step(step: Step, foreign: Foreign) -> Any:
    if foreign is _refuse and step.cached is not None:
        foreign = _own_code if step.cached else _refuse(step)
    kind, values = type(step), dict(step)
    models = [values.get(name) for name in ("encoder", "model")]
    return (
        (kind.__module__, kind.__qualname__) if _is_labs(kind) else foreign(kind),
        _describe((values, step.__pydantic_private__), foreign),
        [model_source(name) for name in models if isinstance(name, str | Path)],
    )


def _path(path: Path, foreign: Foreign) -> Any:
    """A file counts by its content, as one of weights must."""
    if foreign is id:
        return "path", str(path)
    return file_checksum(path) if path.is_file() else (str(path), folder_state(path))


def _is_labs(kind: type) -> bool:
    return kind.__module__.startswith("lab.")


def _fields(value: Any) -> dict[str, Any]:
    if isinstance(value, BaseModel):
        return dict(value)
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _refuse(value: object) -> Any:
    raise _UncacheableError


def _own_code(value: Any) -> Any:
    """Describes a function or a class by its own lines, and any other object by its pickle."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _describe(value.co_consts, _own_code)
    if isinstance(value, FunctionType):
        held = [value.__defaults__, value.__kwdefaults__]
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # The cell is still empty.
                if name != "__class__" and cell.cell_contents is not value:
                    held.append(cell.cell_contents)
        return value.__module__, value.__qualname__, _describe((value.__code__, held), _own_code)
    if isinstance(value, type):
        members = [
            getattr(member, "fget", None) or getattr(member, "__func__", member)
            for base in value.__mro__
            if not _is_labs(base) and base not in BaseModel.__mro__
            for name, member in vars(base).items()
            if isinstance(member, FunctionType) or not (name[0] == "_" or name in vars(BaseModel))
        ]
        return value.__module__, value.__qualname__, _describe(members, _own_code)
    try:  # Only digested, never stored or loaded.
        return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()
    except Exception:  # noqa: BLE001  Its state is unknown, so no earlier result may stand in.
        return uuid.uuid4().hex
