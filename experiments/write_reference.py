"""Writes the API reference in docs/reference/ from the docstrings. `make docs` runs it."""

import inspect
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import griffe

import lab

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "docs" / "reference"
NOTICE = "<!-- `make docs` writes this page from the docstrings. Edit those, not this file. -->"
ROLES = (
    *("Step", "Pipeline", "FrameSampler", "MemoryMaker", "ChangePlanner", "QuestionRewriter"),
    *("Retriever", "Reranker", "Answerer", "Learner", "Search", "Ranked", "Context", "step"),
)
ARGUMENT = re.compile(r"^(?: {4})?([a-z_*]+(?:, [a-z_]+)*): ", re.MULTILINE)
"""The start of a docstring's line about an argument, which becomes an item of a list."""

Item = griffe.Class | griffe.Function | griffe.Attribute


def named(module: str, *names: str) -> list[str]:
    """Gives import paths for these names, or else for all the module's classes and functions."""
    found = import_module(module)
    own = (n for n, v in vars(found).items() if getattr(v, "__module__", "") == module)
    public = [name for name in getattr(found, "__all__", own) if not name.startswith("_")]
    names = names or tuple(name for name in public if _is_class_or_function(getattr(found, name)))
    return [f"{module}.{name}" for name in names]


def _is_class_or_function(value: Any) -> bool:
    return inspect.isclass(value) or inspect.isfunction(value)


def contents() -> dict[str, tuple[str, list[str]]]:
    """Gives the title of each page, and the import paths of the names on it."""
    top = [name for name in dir(lab) if _is_class_or_function(getattr(lab, name))]
    rest = [name for name in top if name not in (*ROLES, "Engine", "Report")]
    steps = [name for name in rest if lab.Step in getattr(getattr(lab, name), "__mro__", ())]
    return {
        "lab": (
            "Loading, comparing and fitting",
            named("lab", *(name for name in rest if name not in steps))
            + named("lab.experiment", "reproduce")
            + named("lab.experiment.draft", "draft_questions")
            + named("lab.experiment.feedback", "learning_curve"),
        ),
        "steps": ("Built-in steps", named("lab", *steps)),
        "roles": ("Roles, and checking a step", named("lab", *ROLES) + named("lab.testing")),
        "report": (
            "Reports and plots",
            named("lab", "Report")
            + named("lab.report.plots")
            + named("lab.report.diagrams")
            + named("lab.report.video"),
        ),
        "metrics": ("Metrics", named("lab.experiment.metrics")),
        "mem0": ("The mem0 API", named("lab.mem0")),
        "telemem": (
            "The TeleMem API",
            named("lab.telemem") + named("lab.telemem.mm_utils", "extract_choice_from_msg"),
        ),
        "extremis": ("The Extremis API", named("lab.extremis")),
        "mcp": ("The MCP server", named("lab.mcp")),
        "engine": ("The engine and its records", named("lab", "Engine") + named("lab.records")),
        "context": ("The context for a prompt", named("lab.prompt", "PromptContext")),
        "models": (
            "Language models and the judge",
            named("lab.models.llm", "LLMConfig", "LLM") + named("lab.facts.judge"),
        ),
        "errors": ("Errors", named("lab.errors", *_error_names())),
    }


def _error_names() -> list[str]:
    return [path.rpartition(".")[2] for path in named("lab.errors") if path.endswith("Error")]


@cache
def _package() -> Any:
    return griffe.load("lab", search_paths=[ROOT], allow_inspection=False)


def definition(path: str) -> Item:
    """Finds a public name in the source. Names of `lab` load lazily, so it is imported first."""
    value = resolve_name(path)
    return _package()[f"{value.__module__.removeprefix('lab.')}.{value.__qualname__}"]


def _lineage(item: Item) -> list[Any]:
    return [item, *item.mro()] if isinstance(item, griffe.Class) else []


def members(item: Item) -> dict[str, Item]:
    """Gives a class's public fields and methods, with those that it inherits.

    A step lists only its parameters and the methods that it adds, since its role has the rest.
    """
    roles = [base for base in _lineage(item)[1:] if base.name in ROLES]
    of_roles = {name for role in roles for name, m in role.members.items() if not _is_field(m)}
    return {
        name: member
        for base in reversed(_lineage(item))
        for name, member in base.members.items()
        if not (name.startswith(("_", "model_config", "model_post")) or name in of_roles)
        and not member.is_alias
        and (member.is_function or member.docstring or _is_field(member) or _is_constant(member))
    }


def _is_field(member: Any) -> bool:
    """Tells whether it is declared with a type in the class body, and is set for each instance."""
    if member.is_alias or not member.is_attribute or "instance-attribute" not in member.labels:
        return False
    return member.annotation is not None and not member.source.lstrip().startswith("self.")


def _is_constant(member: Any) -> bool:
    """Tells whether it is a property or a value of an enumeration."""
    return "property" in member.labels or any("Enum" in str(base) for base in member.parent.bases)


def docstring(item: Item, name: str | None = None) -> str:
    """Gives an item's docstring, or that of its member `name`, which a base class may supply."""
    found = [base.members.get(name) for base in _lineage(item)] if name else [item]
    text = next((each.docstring.value for each in found if each and each.docstring), "")
    return ARGUMENT.sub(r"- `\1`: ", text).replace("Args:\n", "")


def shown(default: Any, owner: Any) -> str:
    """Gives a default as it is written, with a short constant's value for its name."""
    if isinstance(default, griffe.ExprCall) and str(default.function) == "Field":
        keywords = {a.name: a.value for a in default.arguments if isinstance(a, griffe.ExprKeyword)}
        default = keywords.get("default", default.arguments[0])
    if isinstance(default, griffe.ExprName | griffe.ExprAttribute):
        with suppress(AttributeError):
            value = attrgetter(str(default))(import_module(owner.module.path))
            if type(value) in (str, int, float, bool) and len(repr(value)) < 60:
                return repr(value)
    return str(default)


def signature(name: str, function: Any) -> str:
    parts, starred = [], False
    for parameter in function.parameters:
        stars = {"variadic positional": "*", "variadic keyword": "**"}.get(parameter.kind.value, "")
        if parameter.kind is griffe.ParameterKind.keyword_only and not starred:
            parts.append("*")
        starred = starred or stars == "*" or parts[-1:] == ["*"]
        typed = f": {parameter.annotation}" if parameter.annotation else ""
        default = (
            f" = {shown(parameter.default, function)}" if parameter.default and not stars else ""
        )
        if parameter.name not in ("self", "cls"):
            parts.append(f"{stars}{parameter.name}{typed}{default}")
    returns = f" -> {function.returns}" if function.returns and function.name != "__init__" else ""
    start = "async " * ("async" in function.labels) + name
    text = f"{start}({', '.join(parts)}){returns}"
    if len(text) > 100:
        text = f"{start}(\n" + "".join(f"    {part},\n" for part in parts) + f"){returns}"
    return f"```text\n{text}\n```"


def _field_line(item: Item, name: str, field: Any) -> str:
    typed = f": {field.annotation}" if field.annotation else ""
    has_default = field.value and not field.source.startswith("self.")
    default = f" = {shown(field.value, field)}" if has_default else ""
    return f"- `{name}{typed}{default}` {' '.join(docstring(item, name).split())}".rstrip()


def section(path: str) -> Iterator[str]:
    """Gives the paragraphs that describe one public name."""
    item = definition(path)
    yield f"## `{path}`"
    if not path.endswith(f".{item.name}"):
        yield f"This is another name for `{item.name}`."
        return
    if isinstance(item, griffe.Function):
        yield from (signature(item.name, item), docstring(item))
        return
    plain = getattr(resolve_name(path), "sync_class", None)
    constructed = definition(f"{plain.__module__}.{plain.__name__}") if plain else item
    made_by = next((b["__init__"] for b in _lineage(constructed) if "__init__" in b.members), None)
    has_own_init = made_by and made_by.lineno and made_by.parent.name != "Step"
    if has_own_init:
        yield signature(item.name, made_by)
    yield docstring(item)
    if has_own_init:
        yield docstring(made_by)
    if roles := [f"`{base.name}`" for base in _lineage(item)[1:] if base.name in ROLES[2:]]:
        yield f"It has the [role](roles.md) of {' and '.join(roles)}."
    found = members(item)
    yield "\n".join(_field_line(item, name, m) for name, m in found.items() if m.is_attribute)
    for name, method in found.items():
        if method.is_function:
            yield from (f"### `{item.name}.{name}`", signature(name, method), docstring(item, name))
    if plain:
        yield from _awaited_methods(path, plain.__name__)


def _awaited_methods(path: str, plain: str) -> Iterator[str]:
    """Links each method that an asyncio class has from its plain class to its description there."""
    awaited = inspect.getmembers(resolve_name(path), inspect.iscoroutinefunction)
    names = [name for name, method in awaited if hasattr(method, "__wrapped__")]
    yield f"### The methods that `{path.rpartition('.')[2]}` has from `{plain}`"
    yield "Each takes the same arguments, and gives the same result when it is awaited."
    yield "\n".join(f"- [`await memory.{name}(...)`](#{plain.lower()}{name})" for name in names)


def undocumented() -> list[str]:
    """Lists the public names, methods, properties and step parameters that have no docstring."""
    missing = []
    for path in (path for _, paths in contents().values() for path in paths):
        item = definition(path)
        is_step = any(base.name == "Step" for base in _lineage(item))
        missing += [] if docstring(item) else [path]
        missing += [
            f"{path}.{name}"
            for name, member in members(item).items()
            if (is_step or member.is_function or "property" in member.labels)
            and not docstring(item, name)
        ]
    return missing


def pages() -> dict[str, str]:
    """Gives the text of each page, by its file name."""
    written, index = {}, []
    for name, (title, paths) in contents().items():
        parts = [f"# {title}", NOTICE, *(part for path in paths for part in section(path))]
        written[f"{name}.md"] = "\n\n".join(filter(None, parts)) + "\n"
        names = ", ".join(f"`{path.rpartition('.')[2]}`" for path in paths)
        index.append(f"| [{title}]({name}.md) | {names} |")
    head = ["# API reference", "", NOTICE, "", "| Page | Names |", "|---|---|"]
    return written | {"README.md": "\n".join([*head, *index]) + "\n"}


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for stale in FOLDER.glob("*.md"):
        stale.unlink()
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
    for path in undocumented():
        print(f"{path} has no docstring.")


if __name__ == "__main__":
    main()
