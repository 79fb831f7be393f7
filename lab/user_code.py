"""Imports what a user names as `module:name`, such as a step or a dataset reader."""

import sys
import sysconfig
from functools import reduce
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any

from lab.errors import InputError, unknown

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_NOT_USERS = {"lab", *sys.stdlib_module_names} - {"__main__"}
_SOURCES: dict[str, bytes] = {}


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
    except Exception as error:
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
    """Imports a module. One that lies in `folder` is read again once it has been edited."""
    if folder and str(folder) not in sys.path:
        sys.path.append(str(folder))
    invalidate_caches()
    module = import_module(name)
    beside = folder / f"{name}.py" if folder else None
    if beside and beside.is_file():
        if not (module.__file__ and beside.samefile(module.__file__)):
            raise ImportError(f"another module is called {name} already; rename {beside}")
        source = beside.read_bytes()
        if _SOURCES.setdefault(name, source) != source:
            exec(compile(source, beside, "exec"), vars(module))
            _SOURCES[name] = source
    return module
