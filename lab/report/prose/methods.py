"""Writes a methods paragraph for a paper, and BibTeX for the run's datasets."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from lab.data.cards import cards
from lab.experiment import Run
from lab.experiment.evaluation.statistics import SIGNIFICANCE
from lab.report.formatting import counted, isolated, joined, listed
from lab.report.prose import glossary
from lab.report.table.latex import for_latex

_DESCRIBED = 8
"""With more pipelines than this, the paragraph names their families and not their steps."""


def bibtex(run: Run) -> str:
    """Returns an entry for each dataset that has a citation. Each stands once."""
    entries = dict.fromkeys(filter(None, map(_entry, run.record["datasets"].values())))
    return "\n".join(f"{entry}\n" for entry in entries)


def _entry(data: Mapping[str, Any]) -> str:
    """Returns the entry of the card with this citation, or else one with only the citation."""
    if not (citation := data["citation"]):
        return ""
    for card in cards().values():
        if card.citation == citation and card.bibtex:
            return card.bibtex.strip()
    key = "".join(re.findall(r"[a-z0-9]+", citation.lower())[:6]) or "dataset"
    note = for_latex(re.sub("[{}]", "", citation))  # BibTeX counts even escaped braces.
    return f"@misc{{{key},\n  key = {{{key}}},\n  note = {{{note}}},\n}}"


def methods(run: Run, latex: bool = False) -> str:
    r"""Returns the paragraph as plain text, or as LaTeX that has a `\cite` for each dataset."""
    escape: Callable[[str], str] = for_latex if latex else str
    parts = [escape(sentence) for sentence in _pipelines(run)]
    for name, data in run.record["datasets"].items():
        parts.append(f"{escape(f'We scored on {isolated(name)}')}{_cited(data, latex)}")
        parts[-1] += escape(_dataset(run, name, data))
    parts += map(escape, [*_measures(run), *_statistics(run), *_tools(run)])
    parts += map(escape, _exceptions(run))
    return " ".join(parts)


def _cited(data: Mapping[str, Any], latex: bool) -> str:
    if not data["citation"]:
        return ""
    key = _entry(data).partition("{")[2].partition(",")[0].strip()
    return rf"~\cite{{{key}}}" if latex else f" ({data['citation']})"


def _pipelines(run: Run) -> Iterator[str]:
    pipelines, grids = run.record["pipelines"], run.record["grids"]
    names = []
    for family in dict.fromkeys(pipeline["family"] for pipeline in pipelines.values()):
        if family in grids:
            size = counted(len(grids[family]["variants"]), "variant")
            names.append(
                f"{isolated(family)} ({size}, over {listed(list(grids[family]['axes']), 10)})"
            )
        elif len(pipelines) <= _DESCRIBED and family not in run.record["tuning"]:
            names.append(f"{isolated(family)} ({pipelines[family]['description']})")
        else:
            names.append(isolated(family))
    yield f"We evaluated {counted(len(pipelines), 'pipeline')}: {joined(names, 2 * _DESCRIBED)}."


def _dataset(run: Run, name: str, data: Mapping[str, Any]) -> str:
    asked = run.questions.loc[run.questions["dataset"] == name, "conversation_id"]
    text = f", with {counted(len(asked), 'question')} on {counted(asked.nunique(), 'conversation')}"
    text += f" (labels: {data['labels']})." if data["labels"] else "."
    if reasons := [f"{count:,} {reason}" for reason, count in data["excluded"].items()]:
        text += f" Of its questions, we excluded {listed(reasons, 10)}."
    return text


def _measures(run: Run) -> Iterator[str]:
    spec = run.record["spec"]
    yield f"We report {listed(run.metrics, 20)}, as means over questions."
    meaning = glossary.metric_meaning(run, run.metrics[0])
    yield f"The main metric is {run.metrics[0]}: {meaning[0].lower()}{meaning[1:]}"
    if judge := spec.get("judge"):
        yield f"Replies were graded by the LLM {judge.get('model') or 'that the run names'}."
    if (seeds := len(run.record["seeds"])) > 1:
        yield f"Each question's score was first averaged over {seeds} seeds."
    if any(result["cross_validated"] for result in run.record["results"]):
        yield f"Steps that learn were cross-validated in {spec['folds']} folds of conversations."
    for name, tuned in run.record["tuning"].items():
        yield (
            f"For {isolated(name)}, the variant was chosen by {tuned['metric']} in each of "
            f"{len(tuned['folds'])} folds, on the conversations of the other folds."
        )


def _statistics(run: Run) -> Iterator[str]:
    scores = run.scores.dropna(subset="low")
    if (scores["conversations"] > 1).any():
        yield (
            "The 95% confidence intervals use a jackknife standard error clustered by "
            "conversation, and Student's t with Bell and McCaffrey's degrees of freedom. Each was "
            "widened where needed to hold the interval for independent questions and, for a score "
            "between 0 and 1, Wilson's interval at the effective sample size."
        )
    if alone := list(scores.loc[scores["conversations"] == 1, "dataset"].unique()):
        yield (
            f"Where scores on {listed(alone, 20)} come from one conversation, the 95% intervals "
            "use Student's t over its questions, and do not extend to other conversations."
        )
    if scores["p"].notna().any():
        yield (
            f"Differences from the baseline, {isolated(run.baseline)}, were paired by question and "
            f"tested in the same way (two-sided, at {SIGNIFICANCE}), with Holm's correction over "
            "the pipelines of each dataset and metric."
        )


def _exceptions(run: Run) -> Iterator[str]:
    for dataset in run.record["datasets"]:
        own = [result for result in run.record["results"] if result["dataset"] == dataset]
        if names := [result["pipeline"] for result in own if result["status"] != "ok"]:
            yield f"On {isolated(dataset)}, {listed(names)} did not finish."
        if names := [result["pipeline"] for result in own if result["fitted_on"]]:
            yield (
                f"On {isolated(dataset)}, {listed(names)} used weights that were fitted on some "
                "of the scored conversations, so those scores are not held out."
            )


def _tools(run: Run) -> Iterator[str]:
    record = run.record
    if models := [
        f"{name} ({revision[:12]})" if revision else name
        for name, revision in record["models"].items()
    ]:
        yield (
            f"The models were {listed(models, 20)}."
            if models[1:]
            else f"The model was {models[0]}."
        )
    version = " ".join(filter(None, ["memory-lab", record["packages"].get("memory-lab")]))
    yield f"The experiment ran in {version}, on Python {record['python']}."
