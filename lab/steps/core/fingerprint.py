"""A digest of what decides a step's result: its parameters, its code and what that code uses."""

import dis
import hashlib
import inspect
import os
import sys
import sysconfig
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import cloudpickle
from pydantic import BaseModel

from lab.files import PACKAGE_FOLDER, file_checksum
from lab.models.llm import LLMConfig

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_NOT_USERS = {"lab", *sys.stdlib_module_names} - {"__main__"}
_NOT_MEASURED = {"cli", "report", "mem0", "telemem", "extremis", "__pycache__"}
_CONNECTION = {"api_key", "timeout", "retries", "concurrency"}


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


def fingerprint(value: object) -> str:
    return digest(lab_code(), _Describer().describe(value, parameter=True))


def is_users(module_name: str | None) -> bool:
    """Whether a module is the user's own code, and not lab's, Python's or an installed one."""
    if (module_name or "").partition(".")[0] in _NOT_USERS:
        return False
    file = getattr(sys.modules.get(module_name or ""), "__file__", None) or ""
    return module_name == "__main__" or not (file.startswith(_LIBRARIES) or "site-packages" in file)


class _Describer:
    """Turns a value into nested plain data. Users' code is followed, libraries are named."""

    def __init__(self) -> None:
        self._seen: dict[int, object] = {}

    def describe(self, value: Any, parameter: bool = False) -> Any:
        """A path that is a `parameter` counts with its content, as a weights file must."""
        if value is None or isinstance(value, bool | int | float | str | bytes):
            return value
        if isinstance(value, Path):
            return _path_state(value) if parameter else str(value)
        if isinstance(value, tuple):
            return [self.describe(item, parameter) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(repr(self.describe(item)) for item in value)
        if id(value) in self._seen:
            return ("again", list(self._seen).index(id(value)))
        self._seen[id(value)] = value
        try:
            return self._composite(value, parameter)
        finally:
            if not isinstance(
                value, FunctionType | type
            ):  # Equal data need not be the same object.
                del self._seen[id(value)]

    def _composite(self, value: Any, parameter: bool) -> Any:
        describe = partial(self.describe, parameter=parameter)
        if isinstance(value, list):
            return [describe(item) for item in value]
        if isinstance(value, Mapping):
            return [(describe(key), describe(item)) for key, item in value.items()]
        if isinstance(value, LLMConfig):
            return value.address(), describe(value.model_dump(exclude=_CONNECTION))
        if isinstance(value, BaseModel):
            fields = {name: _with_model_folder(name, item) for name, item in value}
            return describe(type(value)), describe(fields), describe(value.__pydantic_private__)
        if isinstance(value, ModuleType):
            return _library(value.__name__)
        if isinstance(value, FunctionType | type):
            if not is_users(value.__module__):
                return value.__qualname__, _library(value.__module__)
            return self._class(value) if isinstance(value, type) else self._function(value)
        return self._object(value)

    def _object(self, value: Any) -> Any:
        if isinstance(value, partial):
            return self.describe((value.func, value.args, value.keywords))
        if isinstance(value, MethodType):
            return self.describe((value.__func__, value.__self__))
        if isinstance(value, property | cached_property):
            return self.describe(value.fget if isinstance(value, property) else value.func)
        if inspect.getattr_static(value, "__wrapped__", None):
            return self.describe(value.__wrapped__)
        if is_users(type(value).__module__) and hasattr(value, "__dict__"):
            return self.describe((type(value), vars(value)))
        try:  # Only digested, never stored or loaded.
            return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()
        except Exception:  # noqa: BLE001  Its state is unknown, so no earlier result may stand in.
            return uuid.uuid4().hex

    def _class(self, cls: type) -> Any:
        members = {
            name: member
            for name, member in vars(cls).items()
            if isinstance(member, FunctionType)
            or not (name.startswith(("__", "_abc_")) or name in vars(BaseModel))
        }
        return cls.__qualname__, self.describe((cls.__bases__, members))

    def _function(self, function: FunctionType) -> Any:
        codes = list(_code_objects(function.__code__))
        names = sorted({name for code in codes for name in code.co_names})
        used = {name: function.__globals__[name] for name in names if name in function.__globals__}
        for name, cell in zip(codes[0].co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The cell is still empty.
                used[name] = cell.cell_contents
        return (
            [(c.co_code, c.co_names, c.co_varnames, self.describe(_constants(c))) for c in codes],
            self.describe((function.__defaults__, function.__kwdefaults__)),
            [(name, self._used(value, names)) for name, value in used.items()],
            [_imported(name) for code in codes for name in _imports(code)],
        )

    def _used(self, value: object, names: list[str]) -> Any:
        """Of a user's module, the attributes that the code names."""
        if not (isinstance(value, ModuleType) and is_users(value.__name__)):
            return self.describe(value)
        rest = [name for name in names if name != value.__name__.rpartition(".")[2]]
        return [(name, self._used(vars(value)[name], rest)) for name in rest if name in vars(value)]


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def _constants(code: CodeType) -> tuple[Any, ...]:
    return tuple(constant for constant in code.co_consts if not isinstance(constant, CodeType))


def _imports(code: CodeType) -> list[str]:
    return [line.argval for line in dis.get_instructions(code) if line.opname == "IMPORT_NAME"]


def _imported(name: str) -> str | None:
    """The source of a module that a function imports as it runs."""
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return None
    return file_checksum(Path(spec.origin)) if spec and spec.origin and spec.has_location else None


def _library(name: str) -> Any:
    package = name.partition(".")[0]
    if package == "lab":
        return name
    return name, str(getattr(sys.modules.get(package), "__version__", "")), _imported(name)


def _with_model_folder(field: str, value: object) -> object:
    names_model = field in ("encoder", "model") and isinstance(value, str)
    return Path(str(value)) if names_model and os.path.isdir(str(value)) else value  # noqa: PTH112


def _path_state(path: Path) -> Any:
    if path.is_file():
        return file_checksum(path)
    files = sorted(file for file in path.rglob("*") if file.is_file())
    return str(path), [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files]
