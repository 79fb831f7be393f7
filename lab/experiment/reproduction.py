"""Runs a saved experiment again, and reports what differs."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.errors import InputError
from lab.experiment.record.run import QUESTION_KEY, Run
from lab.experiment.runner import run_experiment
from lab.experiment.spec.schema import parse_spec

_SAME = 1e-9


@dataclass(frozen=True, repr=False)
class Reproduction:
    """How a repeated run compares with the saved one. Printing it lists the differences."""

    run: Run
    """The new run."""
    results: list[str]
    """How its results differ from the record's."""
    setting: list[str]
    """How its data, code, models and packages differ: the possible causes."""

    @property
    def same(self) -> bool:
        """Whether the new run succeeded with the same rankings, replies and scores."""
        return self.run.ok and not self.results

    def __repr__(self) -> str:
        verdict = "The results differ:" if self.results else "Every ranking and score is the same."
        lines = [verdict, *(f"  {line}" for line in self.results)]
        if self.setting:
            lines += ["Changed since the record was made:", *(f"  {s}" for s in self.setting)]
        return "\n".join(lines)


def reproduce(
    folder: str | os.PathLike[str], *, pipelines: Any = None, data: Any = None, **options: Any
) -> Reproduction:
    """Runs every step of a saved run again, and compares the results.

    Like an experiment file, a saved run imports the steps that it names, so use only one you trust.

    folder: The run's folder, which is left as it is.
    pipelines: The pipelines, if their steps were defined in a notebook or a script.
    data: The datasets, if they were made of DataFrames.
    options: `out`, `files`, `workers`, `scheduler` and `progress`, as for `run_experiment`.
    """
    old = Run.open(folder)
    if (
        options.get("out")
        and Path(options["out"]).expanduser().resolve() == Path(old.folder or "").resolve()
    ):
        raise InputError(f"{folder} holds the run to compare with. Save the new one elsewhere.")
    spec = dict(old.record["spec"])
    spec |= {k: v for k, v in {"pipelines": pipelines, "datasets": data}.items() if v is not None}
    if data is None and not all(entry["source"] for entry in spec["datasets"]):
        raise InputError("That run was made on DataFrames. Pass them: reproduce(folder, data=...).")
    if pipelines is None and any(
        mark in str(spec["pipelines"]) for mark in ("__main__:", "<locals>")
    ):
        raise InputError(
            "That run has steps that were defined in a notebook or script, which cannot be "
            "imported. Pass them: lab.experiment.reproduce(folder, pipelines=...)."
        )
    spec = {**spec, "folder": spec["folder"] or os.getcwd()}  # noqa: PTH109
    new = run_experiment(parse_spec(spec), **options, fresh=True)
    return Reproduction(new, list(_result_changes(old, new)), list(_setting_changes(old, new)))


def _setting_changes(old: Run, new: Run) -> Iterator[str]:
    def facts(record: Mapping[str, Any]) -> dict[str, Any]:
        return {
            **{f"data of {name}": d["checksum"] for name, d in record["datasets"].items()},
            **{f"code of {name}": p["fingerprint"] for name, p in record["pipelines"].items()},
            **{f"model {name}": revision for name, revision in record["models"].items()},
            **record["packages"],
            **{name: record[name] for name in ("python", "platform", "commit")},
        }

    before, after = facts(old.record), facts(new.record)
    for name in before | after:
        if before.get(name) != after.get(name):
            yield f"{name}: {before.get(name)!s:.16} -> {after.get(name)!s:.16}"


def _result_changes(old: Run, new: Run) -> Iterator[str]:
    before = {(r["dataset"], r["pipeline"]): r["status"] for r in old.record["results"]}
    for result in new.record["results"]:
        dataset, name = result["dataset"], result["pipeline"]
        was = before.pop((dataset, name), "absent")
        if (was, result["status"]) != ("ok", "ok"):
            yield f"{name} on {dataset}: {was} -> {result['status']}. {result['error']}".strip()
        else:
            yield from (f"{name} on {dataset}: {c}" for c in _changes(old, new, dataset, name))
    yield from (f"{name} on {dataset}: {was} -> absent" for (dataset, name), was in before.items())


def _changes(old: Run, new: Run, dataset: str, pipeline: str) -> Iterator[str]:
    def both(table: str) -> Any:
        sides = [run.table(table, pipeline) for run in (old, new)]
        key = ["seed", *QUESTION_KEY]
        a, b = (side[side["dataset"] == dataset].set_index(key) for side in sides)
        return a.align(b, axis=0)

    a, b = both("rankings")
    lists = [side["turn_ids"].map(list, na_action="ignore") for side in (a, b)]
    if count := sum(x != y for x, y in zip(*lists, strict=True)):
        yield f"{count} of {len(a)} rankings differ"
    if count := (a["reply"].fillna("") != b["reply"].fillna("")).sum():
        yield f"{count} of {len(a)} replies differ"
    a, b = both("per_question")
    for metric in (name for name in old.metrics if name in new.metrics):
        if ((a[metric].fillna(-1) - b[metric].fillna(-1)).abs() > _SAME).any():
            yield f"{metric} {a[metric].mean():.4f} -> {b[metric].mean():.4f}"
