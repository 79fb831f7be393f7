"""Says what each column, mark and stage means."""

from collections.abc import Iterable

from lab.experiment import Run
from lab.experiment.evaluation.statistics import SIGNIFICANCE
from lab.experiment.metrics.registry import CORRECTED
from lab.report.formatting import AVERAGED, DELTA, FITTED, SIGNIFICANT, UNCORRECTED, isolated
from lab.report.selection import lower_is_better

_RANKING = {
    "recall": "The share of the {unit} that answer a question (its evidence) in the top {k}.",
    "hit": "The share of questions with any evidence among the top {k} {unit}.",
    "all": "The share of questions with all their evidence among the top {k} {unit}.",
    "precision": "The share of the top {k} {unit} that are evidence.",
    "ndcg": "How near the top the evidence stands among the top {k} {unit}, where 1 is ideal.",
    "mrr": "One divided by the rank of the first evidence among the {unit}.",
}
_METRICS = {
    "budget_recall": "The share of the evidence that is cited by the best {k} tokens of memories.",
    "coverage": "The share of the answer's content words in the best {k} tokens of memories.",
    "moment_recall": "The share of the labelled moments that hold the middle of a top-{k} clip.",
    "iou": "The overlap in time of each labelled moment with the best of the top {k} clips.",
    "judge": "The share of the replies that the judging LLM found correct.",
    "frames_decoded": "How many frames of the question's video were decoded.",
    "frames_captioned": "How many frames of the question's video were sampled for captions.",
    "frames_distinct": "How many frames of the question's video reached the model.",
}
COLUMNS = {
    "n": "How many questions were scored.",
    "stored_tokens": "The size of all live memories, in tokens.",
    "write_seconds": "The seconds that it takes to make, embed and index all the memories.",
    "query_ms_median": "The milliseconds that the median question takes.",
    "query_ms_p95": "The milliseconds within which 95% of the questions are done.",
    "seconds": "The seconds that all the steps took.",
    "calls": "How many calls to an LLM it takes.",
    "prompt_tokens": "How many tokens those calls send.",
    "completion_tokens": "How many tokens those calls get back.",
}
STAGES = {
    "never stored": "No memory cites the evidence.",
    "retired": "Only retired memories cite it, and a search does not return those.",
    "no candidate": "It is stored, but no ranker had it among its hits.",
    "ranked too low": "It was among the hits, but below the cutoff.",
    "span too wide": "A stored clip overlaps the labelled moment, but its middle lies outside it.",
}


def metric_meaning(run: Run, metric: str) -> str:
    stem, _, k = metric.removeprefix(CORRECTED).partition("@")
    values = {"k": f"{int(k or 0):,}", "unit": "sessions" if "session_" in stem else "turns"}
    known = _RANKING.get(stem.removeprefix("session_")) or _METRICS.get(stem)
    if known:
        parts = [known.format_map(values)]
    else:
        described = run.record["metric_details"][metric]["description"]
        parts = [described or "A metric of this experiment's own.", f"Here k is {k}." * bool(k)]
    parts.append("It uses the corrected labels." * metric.startswith(CORRECTED))
    parts.append("Lower is better." * lower_is_better(run, metric))
    return " ".join(filter(None, parts))


def column_key(run: Run) -> dict[str, str]:
    """Maps each column of the table of scores to its meaning."""
    key = dict(COLUMNS)
    for metric in run.metrics:
        key[metric] = metric_meaning(run, metric)
        key[metric + DELTA] = f"Its {metric} minus that of the baseline, {isolated(run.baseline)}."
    return key


def mark_notes(run: Run, shown: Iterable[str]) -> list[str]:
    """Explains the marks that occur in the texts `shown`, and `*` wherever a test was made."""
    used, baseline = set("".join(shown)), isolated(run.baseline)
    if run.scores["p"].notna().any():
        used.add(SIGNIFICANT)
    meanings = {
        SIGNIFICANT: f"differs from {baseline}: paired t-test, p < {SIGNIFICANCE} after Holm's "
        "correction for the number of pipelines.",
        UNCORRECTED: "the interval leaves out zero, but the difference does not survive that "
        "correction.",
        FITTED: "its weights were fitted on conversations that it is scored on, which flatters it.",
        AVERAGED: "its steps take all questions at once, so their time is shared evenly.",
    }
    return [f"{mark} {meaning}" for mark, meaning in meanings.items() if mark in used]


def stage_notes(stages: Iterable[str]) -> list[str]:
    used = set(stages)
    return [f"{stage}: {meaning}" for stage, meaning in STAGES.items() if stage in used]
