"""Experiments: a spec goes in, and a run, its record, comes out."""

from lab.experiment.run import Run

__all__ = ["Run"]
