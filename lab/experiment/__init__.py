"""Experiments: a spec goes in, and a run, its record, comes out. runner.py shows the way."""

from lab.experiment.fitting import fit
from lab.experiment.forecast import dry_run
from lab.experiment.history import compare_runs, runs
from lab.experiment.reproduction import reproduce
from lab.experiment.run import Run
from lab.experiment.runner import run_experiment
from lab.experiment.spec import Spec, make_spec, read_spec

__all__ = [
    "Run",
    "Spec",
    "compare_runs",
    "dry_run",
    "fit",
    "make_spec",
    "read_spec",
    "reproduce",
    "run_experiment",
    "runs",
]
