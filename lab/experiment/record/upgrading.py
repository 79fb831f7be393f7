"""Reads a run of format 1 as one of today's. What that format did not record is left empty."""

import re
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from lab.experiment.record.schema import COSTS, TABLE_SCHEMAS, VERSION, grids, metric_details

_FITTED_ON = re.compile(r"fitted on (\d+) of")
_ON_STATISTICS = re.compile(r"so intervals and tests resample|too few for any difference")


def upgraded_record(old: Mapping[str, Any]) -> dict[str, Any]:
    """Its notes on statistics are dropped, since intervals and tests are worked out anew."""
    return {
        **old,
        "version": VERSION,
        "costs_alone": False,
        "results": [_upgraded_result(result) for result in old["results"]],
        "notes": [note for note in old["notes"] if not _ON_STATISTICS.search(note)],
        "metric_details": metric_details(old["metrics"]),
        "grids": grids(old["pipelines"]),
        "folds": {},
        "tuning": {
            name: {"best_by_dataset": {}, "left_out": [], **tuned}
            for name, tuned in old["tuning"].items()
        },
    }


def _upgraded_result(old: Mapping[str, Any]) -> dict[str, Any]:
    fitted_on = _FITTED_ON.match(old["note"])
    return {
        "dataset": old["dataset"],
        "pipeline": old["pipeline"],
        **dict.fromkeys(COSTS),
        "fitted_on": int(fitted_on[1]) if fitted_on else 0,
        "cross_validated": old["note"].startswith("cross-validated"),
        **old,
    }


def upgraded_table(name: str, old: pa.Table | None) -> pa.Table:
    """Adds the columns that format 1 lacks. Where it lacks the whole table, `old` is None."""
    if old is None:
        return TABLE_SCHEMAS[name].empty_table()
    for field in TABLE_SCHEMAS.get(name, ()):
        if field.name not in old.column_names:
            old = old.append_column(field, pa.nulls(len(old), field.type))
    return old
