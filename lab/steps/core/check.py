"""Checks on a pipeline before it runs, and on the table that each step gives."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from lab.errors import InputError
from lab.steps.core.catalog import is_built_in, step_classes
from lab.steps.core.context import Context
from lab.steps.core.step import Fuse, Step
from lab.steps.core.tables import Tables, own_copy

COLUMNS = {
    "memories": ("memory_id", "text", "sources"),
    "questions": ("question_id", "question"),
    "hits": ("question_id", "memory_id", "score"),
    "contexts": ("question_id", "context"),
    "answers": ("question_id", "reply"),
}
"""What these tables must have. Any other column is passed along."""


def check_chain(pipeline: Step, given: Iterable[str] = ("turns", "questions")) -> set[str]:
    """Gives the names of the tables at the end. Raises if a step needs one that nothing gave."""
    tables = set(given)
    for step in pipeline.steps:
        try:
            step.needs, step.gives  # noqa: B018
        except AttributeError:
            raise InputError(
                f"{step.title} must name its tables, in `needs` and `gives`."
            ) from None
        for branch in step.of if isinstance(step, Fuse) else ():
            check_chain(branch, tables)
        for name in step.needs:
            if name not in tables:
                raise InputError(f"{step.title} needs the table {name!r}, {_remedy(name)}")
        if step.gives in ("turns", "questions") and "hits" in tables:
            raise InputError(f"{step.title} changes the {step.gives} after ranking. Move it up.")
        if step.gives == "memories":
            tables.discard("hits")  # They ranked the memories as they were before.
        tables.add(step.gives)
    return tables


def _remedy(table: str) -> str:
    givers = [
        name
        for name, cls in step_classes().items()
        if cls.gives == table and isinstance(cls.needs, tuple) and table not in cls.needs
    ]
    if not givers:
        return "which neither the dataset nor an earlier step gives."
    return f"which no earlier step gives. Put one of these before it: {', '.join(givers)}."


def checked_table(step: Step, table: object) -> pd.DataFrame:
    """Gives what a step returned, with a plain index. Raises if it is not a sound table."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"It returned {type(table).__name__}, not a DataFrame of {step.gives}.")
    required = COLUMNS.get(step.gives, ())
    if table.empty and not len(table.columns):
        return pd.DataFrame(columns=list(required))
    if missing := [name for name in required if name not in table]:
        raise InputError(
            f"Its {step.gives} lack the column {missing[0]!r}. They need: {', '.join(required)}."
        )
    if step.gives == "memories":
        _check_memories(table)
    if step.gives == "hits" and np.isnan(table["score"].to_numpy(float, na_value=np.nan)).any():
        raise InputError("Some of its hits have no score (NaN). Score them or drop them.")
    return table.reset_index(drop=True)


def run_checked(step: Step, tables: Tables, context: Context) -> pd.DataFrame:
    """Runs a step and checks its table. A user's step gets copies, which it may change."""
    if not is_built_in(type(step)):
        tables = {name: own_copy(table) for name, table in tables.items()}
    return checked_table(step, step.run(tables, context))


def _check_memories(memories: pd.DataFrame) -> None:
    repeated = memories["memory_id"][memories["memory_id"].duplicated()]
    if len(repeated):
        raise InputError(f"It gave the memory_id {repeated.iloc[0]!r} twice. Give each its own.")
    for sources in memories["sources"].tolist():
        if not isinstance(sources, list | tuple | np.ndarray):
            raise InputError(f"A memory's sources are {sources!r:.60}. Give a list of turn ids.")
