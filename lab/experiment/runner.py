"""Runs an experiment from its spec. `lab.compare`, `lab eval` and `lab run` all come here."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lab.clock import Clock, system_clock
from lab.experiment.evaluation.scoring import DatasetResults, Scorer
from lab.experiment.execution.dispatch import Dispatcher, Options
from lab.experiment.execution.plans import Fingerprinter, Plan
from lab.experiment.execution.tasks import Failure
from lab.experiment.record.building import build_run
from lab.experiment.record.folder import run_files, run_folder
from lab.experiment.record.run import Files, Run
from lab.experiment.spec.prepare import Experiment, prepare
from lab.experiment.spec.schema import Spec, read_spec
from lab.experiment.training.fitting import cross_fit
from lab.experiment.training.folds import assign_folds
from lab.experiment.training.tuning import add_tuned
from lab.steps.core.step import Pipeline


def run_experiment(
    spec: Spec | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    files: Files | None = None,
    clock: Clock = system_clock,
    **options: Any,
) -> Run:
    """Scores each pipeline of an experiment on each of its datasets, and returns the run.

    A pipeline that fails does not raise: its results in the run say so, and `run.ok` is false.

    spec: A `Spec`, or the path of an experiment file.
    out: The folder to save the run in. By default it is not saved.
    files: Further files to save with it, as for `Run.save`.
    clock: Gives the time that is recorded as the start.
    options: `workers` (the number of local processes), `scheduler` (a Dask scheduler's address),
        `fresh` (ignore cached steps) and `progress` (show a bar).
    """
    started, start, how = clock(), time.perf_counter(), Options(**options)
    experiment = prepare(spec if isinstance(spec, Spec) else read_spec(spec))
    spec, fingerprinter = experiment.spec, Fingerprinter()
    plans = {name: fingerprinter.plan(v.pipeline.steps) for name, v in experiment.variants.items()}
    fold_of = assign_folds(experiment.datasets, spec.folds or 1, spec.seeds[0])
    with Dispatcher(how, spec.token_cap) as dispatcher:
        if out is not None:
            _check_folder(Path(out).expanduser(), experiment, files or {})
        fitted = cross_fit(experiment, fold_of, dispatcher, fingerprinter) if spec.folds else {}
        scored = _score(experiment, plans, fitted, fold_of, dispatcher)
    facts = {
        "folds": fold_of if spec.folds else {},
        "tuning": add_tuned(experiment, scored),
        "usage": dict(dispatcher.usage),
        "started": started.isoformat(timespec="seconds"),
        "seconds": round(time.perf_counter() - start, 3),
    }
    refitted = {
        name: [Pipeline(chain=plan.steps) for plan in by_fold]
        for name, by_fold in fitted.items()
        if isinstance(by_fold, list)
    }
    run = build_run(experiment, scored, refitted, facts)
    if out is not None:
        run.save(out, files)
    return run


def _check_folder(folder: Path, experiment: Experiment, files: Files) -> None:
    """Refuses a folder in which the run could not be saved, before the work starts."""
    tuned = [f"{family}[tuned]" for family in experiment.grids if experiment.spec.tune]
    planned = {
        "datasets": experiment.datasets,
        "seeds": experiment.spec.seeds,
        "pipelines": [*experiment.variants, *tuned],
    }
    run_folder(folder).check([*run_files(planned), *files])


def _score(
    experiment: Experiment,
    plans: Mapping[str, Plan],
    fitted: Mapping[str, list[Plan] | Failure],
    fold_of: Mapping[str, Mapping[str, int]],
    dispatcher: Dispatcher,
) -> dict[str, DatasetResults]:
    errors = {name: value.error for name, value in fitted.items() if isinstance(value, Failure)}
    by_fold = [
        {name: plan for name, plan in plans.items() if name not in fitted}
        | {name: value[fold] for name, value in fitted.items() if isinstance(value, list)}
        for fold in range(experiment.spec.folds or 1)
    ]
    scored = {}
    for name, folds in fold_of.items():
        by_conversation = {conversation: by_fold[fold] for conversation, fold in folds.items()}
        scored[name] = Scorer(experiment, name, dispatcher).score(by_conversation)
        scored[name].errors |= errors
    return scored
