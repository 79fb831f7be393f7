"""Imports what a user names as `module:name`, such as a step or a dataset reader."""

import sys
import sysconfig
from contextlib import suppress
from functools import reduce
from importlib import import_module, invalidate_caches
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType
from typing import Any

from lab.errors import InputError, unknown

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_NOT_USERS = {"lab", *sys.stdlib_module_names} - {"__main__"}
_FILES: dict[Path, dict[Path, tuple[int, int]]] = {}
"""For each folder, its modules' times of change and sizes when one was last asked for."""


def is_users(module_name: str | None) -> bool:
    """Whether a module is the user's own code, and not lab's, Python's or an installed one."""
    if (module_name or "").partition(".")[0] in _NOT_USERS:
        return False
    file = getattr(sys.modules.get(module_name or ""), "__file__", None) or ""
    return module_name == "__main__" or not (file.startswith(_LIBRARIES) or "site-packages" in file)


def import_named(kind: str, name: str, folder: Path | None) -> Any:
    """Gives what `module:name` or `module.name` names. The module may also lie in `folder`.

    `kind` is what errors call it, such as "step".
    """
    module_name, _, attribute = name.rpartition(":" if ":" in name else ".")
    module_name = module_name.removesuffix(".py")
    try:
        module = _import(module_name, folder)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"The {kind} {name!r} cannot be imported ({type(error).__name__}: {error}). Write it "
            "as `module:name`, with the module beside the experiment file or installed."
        ) from error
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        public = [option for option in vars(module) if not option.startswith("_")]
        raise unknown(f"{kind} in {module_name}", attribute, public) from None


def _import(name: str, folder: Path | None) -> ModuleType:
    """Imports a module, which may lie in `folder`."""
    if folder:
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
        _forget_if_edited(folder)
    invalidate_caches()
    module = import_module(name)
    beside = folder / f"{name}.py" if folder else None
    if beside and beside.is_file() and not _is_from(module, beside):
        raise ImportError(f"another module is called {name} already; rename {beside}")
    return module


def _forget_if_edited(folder: Path) -> None:
    """Once a module in the folder has been edited, all of them are imported anew.

    All must go, since one may hold names that it imported from another.
    """
    stats = {file: file.stat() for file in folder.glob("*.py") if file.is_file()}
    now = {file: (stat.st_mtime_ns, stat.st_size) for file, stat in stats.items()}
    before, _FILES[folder] = _FILES.get(folder, now), now
    edited = [file for file in now if now[file] != before.get(file, now[file])]
    for file in edited:  # Python tells old bytecode only by the file's size and whole second.
        with suppress(OSError):
            Path(cache_from_source(str(file))).unlink()
    loaded = [file for file in now if _is_from(sys.modules.get(file.stem), file)]
    if not set(edited).isdisjoint(loaded):
        for file in loaded:
            del sys.modules[file.stem]


def _is_from(module: ModuleType | None, file: Path) -> bool:
    source = getattr(module, "__file__", None)
    return source is not None and Path(source).resolve() == file.resolve()
