"""A run: the record of an experiment, from which every table and plot is derived."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lab.errors import InputError, unknown
from lab.experiment.evaluation.summary import score_table, summary_table
from lab.experiment.record.folder import (
    FIRST_TABLES,
    RECORD,
    TABLES,
    TREC_FOLDER,
    run_folder,
    table_file,
)
from lab.experiment.record.schema import VERSION
from lab.experiment.record.trec import write_trec_files
from lab.experiment.record.upgrading import upgraded_record, upgraded_table
from lab.experiment.spec.grid import expand
from lab.outputs import recover
from lab.steps.core.spec import from_spec
from lab.steps.core.step import Step

QUESTION_KEY = ["dataset", "conversation_id", "question_id"]

Files = Mapping[str, Callable[["Run", Path], object]]
"""Further files for a run's folder: each name, with a function that writes the file to a path."""


class Run:
    """The results of an experiment, as `run_experiment` returns them and `Run.open` reads them.

    `record` holds the content of run.json:

    - version, name, status ("ok", "failed", "stopped" by the token cap), started, seconds, command
    - spec (as in an experiment file), seeds, metrics (names; the first is the main one), baseline,
      metric_details ({name: {lower_is_better, description}}), folds ({dataset: {id: fold}})
    - datasets: {name: {checksum, conversations, turns, questions, excluded: {reason: count},
      repairs (count), videos}}
    - pipelines: {name: {description, fingerprint, family (its name before the grid was expanded),
      parameters ({swept parameter: value})}}
    - grids: {family: {axes ({parameter: values}), variants (names)}}
    - results: [{dataset, pipeline, status ("ok", "failed", "stopped"), error, fitted_on (how many
      of the scored conversations its weights had seen), cross_validated, note (those two in
      words, and any caveats), and the costs}]
    - The costs are stored_tokens, memories, seconds, write_seconds, query_ms_median, query_ms_p95,
      query_averaged, calls, cached_calls, prompt_tokens, completion_tokens, write_calls,
      write_tokens and embedded. They are what the pipeline would cost alone, unless costs_alone
      is false, as in a run of format 1.
    - notes (sentences on the method), tuning, usage (what this run really spent), models
      ({name: revision}), packages ({name: version}), python, commit, dirty

    The tables are DataFrames. With Q for dataset, conversation_id, question_id, and P for pipeline,
    seed, Q (a failed pipeline has no rows):

    - per_question: P, category, and a column for each metric (NaN where it does not apply)
    - questions: Q, question, answer, category, evidence (list), time, utc_offset
    - evidence: P, turn_id, rank (among the cited turns, from 1; NaN if not in the top 100), hit
      (the rank of the first memory that holds it), stage (why it was missed, if it is outside your
      top k: "never stored", "retired", "span too wide", "no candidate" or "ranked too low"), step
      (the step to blame)
    - hits: P, rank, memory_id, score, text, sources (list), speaker, role, time, utc_offset: each
      question's top 10 memories
    - turns: dataset, conversation_id, turn_id, session_id, speaker, role, time, utc_offset, text,
      position (from 0), of (the conversation's length): the turns that are evidence or a source of
      one of those hits, and two on each side
    - rankings: P, turn_ids (list: the top 100), reply (the answer given, or null)
    - timings: P, seconds
    """

    def __init__(
        self,
        record: dict[str, Any],
        tables: Mapping[str, pa.Table] | None = None,
        folder: Path | None = None,
        steps: Mapping[str, Sequence[Step]] | None = None,
    ) -> None:
        self.record = record
        self.folder = folder
        self._tables = dict(tables or {})
        self._steps = dict(steps or {})
        self._format = record.get("version")
        self._saved_record: bytes | None = None

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Run:
        """Reads the run that was saved in `folder`. Its tables are read when first used."""
        path = Path(folder).expanduser()
        path = path if path.name == RECORD else path / RECORD
        recover(path.parent)
        if not path.is_file():
            raise InputError(f"{folder} holds no run.json. Give the --out folder of a run.")
        try:
            record = json.loads(saved := path.read_bytes())
        except ValueError as error:
            raise InputError(f"{path} is damaged ({error}). Run the experiment again.") from None
        version = record.get("version") if isinstance(record, dict) else None
        if version not in (1, VERSION) or "results" not in record:
            raise InputError(
                f"{path} has format {version!r}, and this lab reads formats 1 and {VERSION}."
            )
        run = cls(upgraded_record(record) if version == 1 else record, folder=path.parent)
        run._format, run._saved_record = version, saved
        return run

    def save(self, folder: str | os.PathLike[str], files: Files | None = None) -> Path:
        """Writes run.json, the tables, the TREC files and any further `files` to `folder`.

        They replace an earlier run there once they are all whole. If one would replace a file that
        lab did not write, or that was changed since, this raises and nothing is replaced.
        """
        path = Path(folder).expanduser()
        tables = {name: self.arrow(name) for name in TABLES}
        with run_folder(path).replacing() as draft, ThreadPoolExecutor(1) as beside:
            trec = beside.submit(
                write_trec_files, tables["rankings"], self.record, draft / TREC_FOLDER
            )
            for name, table in tables.items():
                (file := draft / table_file(name)).parent.mkdir(exist_ok=True)
                pq.write_table(table, file, write_statistics=False)
            text = json.dumps(self.record, indent=2, ensure_ascii=False)
            (draft / RECORD).write_text(text, encoding="utf-8")
            for name, write in (files or {}).items():
                write(self, draft / name)
            trec.result()
        self.folder = path
        return path

    def arrow(self, name: str) -> pa.Table:
        """The table `name` in Arrow form, which is far smaller than its DataFrame."""
        if name not in self._tables:
            is_old = self._format == 1
            table = None if is_old and name not in FIRST_TABLES else self._read(name)
            self._tables[name] = upgraded_table(name, table) if is_old else table
        return self._tables[name]

    def _read(self, name: str) -> pa.Table:
        folder = Path(self.folder or "")
        path = folder / table_file(name)
        try:
            with pq.ParquetFile(path) as file:
                table = file.read()
            replaced = self._saved_record not in (None, (folder / RECORD).read_bytes())
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"{path} cannot be read ({error}). Run it again.") from None
        if replaced:
            raise InputError(
                f"Another run has replaced the one that was opened in {folder}. Open it again, and "
                "give each run that you want to keep a folder of its own."
            )
        return table

    def steps(self, pipeline: str, dataset: str, conversation_id: str) -> Step:
        """Gives a pipeline as it ran on one conversation, with its fold's weights and tuned choice.

        A run that was opened from a folder imports its steps again, as they are today.
        """
        record = self.record
        if pipeline not in self.pipelines:
            raise unknown("pipeline", pipeline, self.pipelines)
        if tuned := record["tuning"].get(pipeline):
            place = f"{dataset}/{conversation_id}"
            chosen = (fold["chosen"] for fold in tuned["folds"] if place in fold["scored_on"])
            pipeline = next(chosen, tuned["best"])
        if pipeline not in self._steps:
            self._steps[pipeline] = self._rebuilt(pipeline)
        by_fold = self._steps[pipeline]
        fold = record["folds"].get(dataset, {}).get(conversation_id, 0)
        return by_fold[fold if len(by_fold) > 1 else 0]

    def _rebuilt(self, pipeline: str) -> list[Step]:
        spec, family = self.record["spec"], self.record["pipelines"][pipeline]["family"]
        entries = [json.loads(steps) for steps in self.table("fitted", pipeline)["steps"]]
        results = (result for result in self.record["results"] if result["pipeline"] == pipeline)
        if not entries and any(result["cross_validated"] for result in results):
            raise InputError(f"This run does not hold the weights of {pipeline}'s folds.")
        if not entries:
            variants = list(expand(family, spec["pipelines"][family]).values())
            names = self.record["grids"].get(family, {"variants": [pipeline]})["variants"]
            entries = [variants[names.index(pipeline)][0]]
        return [from_spec(entry, spec["folder"] and Path(spec["folder"])) for entry in entries]

    def table(self, name: str, pipeline: str | None = None) -> pd.DataFrame:
        """The table `name` as a DataFrame. Given a `pipeline`, it has only that one's rows."""
        table = self.arrow(name)
        if pipeline is not None:
            if pipeline not in self.pipelines:
                raise unknown("pipeline", pipeline, self.pipelines)
            table = table.filter(pc.equal(table["pipeline"], pipeline))
        return table.to_pandas()

    per_question = cached_property(lambda self: self.table("per_question"))
    questions = cached_property(lambda self: self.table("questions"))
    evidence = cached_property(lambda self: self.table("evidence"))
    hits = cached_property(lambda self: self.table("hits"))
    turns = cached_property(lambda self: self.table("turns"))
    rankings = cached_property(lambda self: self.table("rankings"))
    timings = cached_property(lambda self: self.table("timings"))

    @property
    def pipelines(self) -> list[str]:
        """The names of the pipelines, with each variant of a grid as its own."""
        return list(self.record["pipelines"])

    @property
    def metrics(self) -> list[str]:
        """The names of the metrics. The first is the main one."""
        return list(self.record["metrics"])

    @property
    def baseline(self) -> str:
        """The name of the pipeline that the others are tested against."""
        return str(self.record["baseline"])

    @property
    def ok(self) -> bool:
        """Whether every pipeline finished on every dataset."""
        return bool(self.record["status"] == "ok")

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each dataset, pipeline and metric. A failed pipeline has no rows.

        `n` and `conversations` count what was scored, and `low` and `high` are the 95% interval of
        `mean`. `delta` is the gain over the baseline, with its interval (`delta_low`,
        `delta_high`) and its p-value before (`p`) and after (`p_holm`) Holm's correction.
        `detectable` is the smallest gain that this data could show. Each question's values are
        first averaged over the seeds.
        """
        return score_table(self.per_question, self.record)

    @cached_property
    def by_category(self) -> pd.DataFrame:
        """`scores` for each category of questions, in a further column `category`."""
        return score_table(self.per_question, self.record, by=["category"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each dataset and pipeline, failed ones included.

        After `status`, `n` and `excluded`, each metric m has the columns m, m_low, m_high,
        m_delta, m_delta_low, m_delta_high and m_p (after Holm's correction). The costs, marks, note
        and error of `record["results"]` follow.
        """
        return summary_table(self.scores, self.record)

    def misses(self, pipeline: str | None = None, k: int = 10) -> pd.DataFrame:
        """The evidence outside the top `k` with its question and text, for a `pipeline` or all."""
        evidence = self.table("evidence", pipeline)
        missed = evidence[~(evidence["rank"] <= k)]
        asked = self.questions[[*QUESTION_KEY, "question", "answer", "category"]]
        said = self.turns[["dataset", "conversation_id", "turn_id", "speaker", "text"]]
        return missed.merge(asked, how="left").merge(said, how="left")

    def __repr__(self) -> str:
        name, status = self.record["name"], self.record["status"]
        return f"<Run {name!r} of {len(self.pipelines)} pipelines: {status}>"
