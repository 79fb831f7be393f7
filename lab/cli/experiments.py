"""`lab eval`, `lab run`, `lab reproduce` and `lab fit`."""

from itertools import chain, count
from pathlib import Path
from typing import Annotated, Any

import typer

from lab.cli.data import LoadOptions

commands = typer.Typer()

_USUAL_PIPELINES = ["cosine", "bm25", "hybrid", "default"]

Datasets = Annotated[
    list[str], typer.Argument(metavar="DATASET", help="Names (see `lab datasets`) or paths.")
]
Out = Annotated[
    Path | None, typer.Option(help="The run's folder. Default: runs/<name>-<date>-<time>.")
]
Workers = Annotated[
    int | None, typer.Option(help="Local processes. Default: up to 4, if the work is long.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the cluster of this Dask scheduler.")
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Run every step again, cached or not.")]
Folds = Annotated[
    int | None, typer.Option(help="Refit what learns, and score it on unseen conversations.")
]
Seed = Annotated[int, typer.Option(help="For steps and folds.")]


@commands.command("eval")
def evaluate(
    datasets: Datasets,
    pipeline: Annotated[
        list[str] | None,
        typer.Option(
            "--pipeline",
            "-p",
            metavar="NAME",
            help="A name, 'Ingest >> BM25' or module:name. Repeat it; the first is the baseline. "
            f"Default: {', '.join(_USUAL_PIPELINES)}.",
        ),
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option("--metric", "-m", metavar="NAME", help="Such as recall@10. Repeat it."),
    ] = None,
    out: Out = None,
    folds: Folds = None,
    seed: Seed = 0,
    option: LoadOptions = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    fresh: Fresh = False,
) -> None:
    """Score pipelines on a dataset, and write the run's folder."""
    from lab.data.options import parse_options
    from lab.experiment import make_spec

    spec = make_spec(
        pipeline or _USUAL_PIPELINES,
        [{"source": name, **parse_options(option)} for name in datasets],
        metric,
        name="-".join(Path(name).resolve().stem for name in datasets),
        folds=folds,
        seeds=seed,
        folder=Path.cwd(),
    )
    _run(spec, out, workers=workers, scheduler=scheduler, fresh=fresh)


@commands.command()
def run(
    file: Annotated[Path, typer.Argument(help="An experiment file, YAML or JSON.")],
    out: Out = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the work and the LLM tokens it would take.")
    ] = False,
    token_cap: Annotated[
        int | None, typer.Option(help="Stop once LLMs have used this many tokens.")
    ] = None,
    folds: Folds = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    fresh: Fresh = False,
) -> None:
    """Run an experiment file. Work that is cached is not repeated, so a stopped run resumes."""
    from lab import experiment

    spec = experiment.read_spec(file, token_cap=token_cap, folds=folds)
    if not dry_run:
        _run(spec, out, workers=workers, scheduler=scheduler, fresh=fresh)
        return
    work = experiment.dry_run(spec, fresh=fresh)
    print(work.to_string(index=False))
    print(f"\n{work['steps_to_run'].sum():,} steps to run", end="")
    print(f", and about {work['llm_tokens'].sum():,} LLM tokens.")
    if spec.folds:
        print(f"Steps that learn are also fitted {spec.folds} times.")


@commands.command()
def reproduce(
    folder: Annotated[Path, typer.Argument(help="A run's folder. It is left as it is.")],
    out: Annotated[Path | None, typer.Option(help="Keep the new run in this folder.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Run a record again, and say what differs. Exits with 1 if a result does."""
    from lab import experiment
    from lab.report.report import REPORT_FILES

    how = {"workers": workers, "scheduler": scheduler}
    again = experiment.reproduce(folder, out=out, files=REPORT_FILES, **how)
    print(again)
    if not again.same:
        raise typer.Exit(1)


@commands.command()
def fit(
    datasets: Datasets,
    out: Annotated[
        Path | None,
        typer.Option(help="The file to write. Default: weights.json, or adapter.safetensors."),
    ] = None,
    pipeline: Annotated[
        str,
        typer.Option(help="Its last step that learns is fitted. 'best' tunes a cross-encoder."),
    ] = "default",
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit the ranker's weights, or fine-tune a cross-encoder, on labelled questions."""
    from lab import experiment
    from lab.errors import InputError
    from lab.experiment.training.fitting import steps_to_fit
    from lab.models.tuned import adapter
    from lab.ranking import weights
    from lab.steps.core.spec import from_spec
    from lab.steps.ranking.retrieve import Rank
    from lab.steps.ranking.tuned import Rerank

    steps = from_spec(pipeline, Path.cwd())
    learner = steps_to_fit(steps)[-1]
    if isinstance(learner, Rerank):
        learned, out = "adapter", out or Path("adapter.safetensors")
        adapter.check_destination(out)
    elif isinstance(learner, Rank):
        learned, out = "weights", out or Path("weights.json")
        weights.check_destination(out)
    else:
        raise InputError(f"{learner.title} has no file to write. Fit it in Python, with lab.fit.")
    step = experiment.fit(datasets, steps, seed=seed, workers=workers, scheduler=scheduler)
    getattr(step, learned).save(out)
    print(f"Wrote {out}. Use it as {step.title}({learned}={str(out)!r}).")


def _run(spec: Any, out: Path | None, **options: Any) -> None:
    from lab.clock import system_clock
    from lab.experiment import run_experiment
    from lab.experiment.record.trec import file_name
    from lab.report.report import REPORT_FILES, Report

    usual = Path("runs", f"{file_name(spec.name)}-{system_clock():%Y%m%d-%H%M%S}")
    unused = chain([usual], (Path(f"{usual}-{number}") for number in count(2)))
    out = out or next(path for path in unused if not path.exists())
    report = Report(run_experiment(spec, out, files=REPORT_FILES, **options))
    print(f"{report}\n\nReport: {out / 'report.html'}")
    if not report.run.ok:
        raise typer.Exit(1)
