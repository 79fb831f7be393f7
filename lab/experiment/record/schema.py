"""The format of a run, as far as making a run and reading an older one share it."""

from collections.abc import Iterable, Mapping
from inspect import getdoc, isfunction
from typing import Any

import pyarrow as pa

from lab.experiment.metrics.registry import CORRECTED, families

VERSION = 2
COSTS = (
    *("stored_tokens", "memories", "seconds", "write_seconds"),
    *("query_ms_median", "query_ms_p95", "query_averaged"),
    *("calls", "cached_calls", "prompt_tokens", "completion_tokens"),
    *("write_calls", "write_tokens", "embedded"),
)
"""The costs in each of a run's results."""
KEY = {
    "dataset": pa.string(),
    "pipeline": pa.string(),
    "seed": pa.int64(),
    "conversation_id": pa.string(),
}
_WHEN = {"time": pa.timestamp("us", "UTC"), "utc_offset": pa.int64()}
TABLE_SCHEMAS = {
    "timings": pa.schema({**KEY, "question_id": pa.string(), "seconds": pa.float64()}),
    "fitted": pa.schema({"pipeline": pa.string(), "fold": pa.int64(), "steps": pa.string()}),
    "questions": pa.schema(_WHEN),
    "evidence": pa.schema({"hit": pa.float64()}),
    "hits": pa.schema({"speaker": pa.string(), "role": pa.string(), **_WHEN}),
    "turns": pa.schema({"role": pa.string(), **_WHEN, "position": pa.int64(), "of": pa.int64()}),
}
"""The tables and columns that format 2 has added."""


def grids(pipelines: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """Gives each grid's axes and variants, from the `pipelines` of a record."""
    found: dict[str, dict[str, Any]] = {}
    for name, pipeline in pipelines.items():
        for parameter, value in pipeline["parameters"].items():
            grid = found.setdefault(pipeline["family"], {"axes": {}, "variants": []})
            if str(value) not in map(str, values := grid["axes"].setdefault(parameter, [])):
                values.append(value)
        if pipeline["parameters"]:
            grid["variants"].append(name)
    return found


def metric_details(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Says of each metric which way is better and what it measures, if it is registered."""
    details = {}
    for name in names:
        family = families().get(name.removeprefix(CORRECTED).partition("@")[0])
        text = (getdoc(family.score) or "") if family and isfunction(family.score) else ""
        details[name] = {
            "lower_is_better": bool(family and family.lower_is_better),
            "description": " ".join(text.partition("\n\n")[0].split()),
        }
    return details
