"""Pickles a task together with the user's own code, which a worker may be unable to import."""

import io
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import _lru_cache_wrapper, lru_cache
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle

from lab.errors import InputError
from lab.experiment.execution.tasks import Task
from lab.user_code import is_users

_cached_functions: dict[str, dict[int, Callable[..., Any]]] = {}
"""In a worker: the cached functions of the latest run, under its id."""


def pack(task: Task) -> bytes:
    """Pickles the task, or raises an error that names the step which cannot be pickled.

    Where one of the user's modules holds something that cannot be pickled, such as an open model,
    the modules are sent by name and the worker imports them.
    """
    with suppress(Exception), ExitStack() as registered:
        for name in _users_modules(task) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            registered.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return _dumps(task, task.run_id)
    try:
        return _dumps(task, task.run_id)
    except Exception as error:
        raise InputError(
            f"{_unsendable(task)} cannot be sent to a worker process ({error}). Run in one "
            "process with workers=1 (--workers 1), or open files, connections and models "
            "inside a function, which functools.cache may wrap."
        ) from error


def unpack(packed: bytes) -> Task:
    """Restores a task. Unpickling runs code, so this is only for what `pack` made."""
    return cloudpickle.loads(packed)


def _dumps(value: object, run_id: str = "") -> bytes:
    file = io.BytesIO()
    _Pickler(file, run_id).dump(value)
    return file.getvalue()


def _unsendable(task: Task) -> str:
    for step in (step for plan in task.plans.values() for step in plan.steps):
        try:
            _dumps(step)
        except Exception:  # noqa: BLE001  Pickling can raise anything.
            return f"The step {step.title}"
    return f"A metric, or the data of conversation {task.conversation.id!r},"


class _Pickler(cloudpickle.Pickler):
    """Also sends the code of a function under `functools.cache`, where pickle sends its name."""

    def __init__(self, file: io.BytesIO, run_id: str) -> None:
        super().__init__(file)
        self._run_id = run_id

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _lru_cache_wrapper) and _is_sent_as_code(value.__module__):
            function = value.__wrapped__
            return _cached, (function, value.cache_parameters(), self._run_id, id(value))
        return super().reducer_override(value)


def _is_sent_as_code(module: str) -> bool:
    return module == "__main__" or module in cloudpickle.list_registry_pickle_by_value()


def _cached(function: Callable[..., Any], parameters: dict[str, Any], run_id: str, key: int) -> Any:
    """A worker keeps the cache from task to task, so that a model in it is loaded only once.

    It never keeps it for the next run, before which anything may have been edited.
    """
    if run_id not in _cached_functions:
        _cached_functions.clear()
    of_run = _cached_functions.setdefault(run_id, {})
    return of_run.setdefault(key, lru_cache(**parameters)(function))


class _ModuleFinder(cloudpickle.Pickler):
    """Notes the module of each function and class in what it pickles, however deep they lie."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.modules: set[str] = set()

    def persistent_id(self, value: Any) -> str | None:
        if not isinstance(value, FunctionType | type | _lru_cache_wrapper):
            return None
        self.modules.add(value.__module__)
        return "noted"  # Pickle does not look inside a value that has an id.


def _users_modules(task: Task) -> set[str]:
    """The user's modules in or below the folders of the task's functions and classes.

    Other source folders, such as that of a library in an editable install, are left to be imported.
    """
    finder = _ModuleFinder()
    finder.dump([value for name, value in vars(task).items() if name != "conversation"])
    folders = {
        Path(getattr(sys.modules.get(name), "__file__", None) or "notebook").resolve().parent
        for name in filter(is_users, finder.modules)
    }
    return {name for name in list(sys.modules) if folders and _lies_in(name, folders)}


def _lies_in(name: str, folders: set[Path]) -> bool:
    module = getattr(sys.modules[name], "__dict__", {})
    file = str(module.get("__file__"))
    is_source = file.endswith(".py") and module.get("__name__") == name and is_users(name)
    return is_source and not folders.isdisjoint(Path(file).resolve().parents)
