"""What the reader of a run must be told: of each result, and of the run as a whole."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lab.experiment.spec.prepare import Experiment
from lab.experiment.training.folds import learners
from lab.steps.core.step import Step


def result_marks(
    pipeline: Step, folds: int | None, fitted_on: int, conversations: int
) -> dict[str, Any]:
    """Says whether the pipeline's weights had seen what it was scored on, and gives its caveats."""
    learning = [steps[-1] for steps in learners(pipeline)]
    cross_validated = bool(folds and learning)
    notes = []
    if fitted_on:
        notes.append(f"fitted on {fitted_on} of these {conversations} conversations")
    if cross_validated:
        notes.append(f"{'only in part ' * bool(fitted_on)}cross-validated, {folds} folds")
    refitted = learning if folds else []
    steps = [step for step in (*pipeline.steps, *learning) if all(step is not r for r in refitted)]
    notes += [caveat for step in steps for caveat in step.caveats()]
    note = "; ".join(dict.fromkeys(notes))
    return {"fitted_on": fitted_on, "cross_validated": cross_validated, "note": note}


def run_notes(
    experiment: Experiment, results: Sequence[Mapping[str, Any]], tuning: Mapping[str, Any]
) -> list[str]:
    return [
        *_on_baseline(experiment, results),
        *_on_fitting(experiment, results),
        *_on_tuning(experiment, tuning),
        *_on_times(results),
    ]


def _on_baseline(experiment: Experiment, results: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    for result in results if len(experiment.variants) > 1 else ():
        if result["pipeline"] == experiment.baseline and result["status"] != "ok":
            yield (
                f"The baseline {experiment.baseline} {result['status']} on {result['dataset']}, "
                "so no pipeline is tested against it there."
            )


def _on_fitting(experiment: Experiment, results: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    if any(result["fitted_on"] for result in results):
        remedy = (
            "The folds refit a ranker only if it is a step of the pipeline or a step's parameter, "
            "and they do not keep copies of a conversation together."
            if experiment.spec.folds
            else "Use --folds N for scores on unseen conversations."
        )
        yield (
            "Some weights were fitted on conversations that they are scored on here, which "
            f"flatters them. {remedy}"
        )
    elif experiment.spec.folds and not any(result["cross_validated"] for result in results):
        yield "No pipeline has a step that learns, so the folds changed nothing."


def _on_tuning(experiment: Experiment, tuning: Mapping[str, Any]) -> Iterator[str]:
    for family in experiment.grids if experiment.spec.tune else ():
        if (tuned := tuning.get(name := f"{family}[tuned]")) is None:
            yield f"{family} was not tuned, since none of its variants has a score on all the data."
            continue
        leads = f"On all of them, {tuned['best']} has the best {tuned['metric']}"
        if len(tuned["best_by_dataset"]) > 1:
            each = ", ".join(f"{best} on {on}" for on, best in tuned["best_by_dataset"].items())
            leads += f" in the mean over the datasets (the best on each: {each})"
        yield (
            f"{name} is scored only on conversations that its variant was not chosen on. {leads}; "
            "its own row is flattered by that."
        )
        if tuned["left_out"]:
            yield f"{name} could not choose {', '.join(tuned['left_out'])}, for want of a score."


def _on_times(results: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    if any(result["status"] == "ok" and result["seconds"] is None for result in results):
        yield (
            "Some times are not known, since they rest on models' replies that were cached without "
            "their time. After `lab cache clear --all`, the models are asked again and timed."
        )
