"""The files of a run's folder, and which of them lab may replace."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from lab.experiment.record.trec import trec_path
from lab.outputs import OutputFolder

RECORD = "run.json"
TREC_FOLDER = "runs"
TABLES = (
    *("per_question", "questions", "evidence", "hits", "turns", "rankings"),
    *("timings", "fitted"),
)
FIRST_TABLES = TABLES[:6]
"""The tables of format 1."""
_FIRST_REPORT = {"summary.csv": b"dataset,pipeline,status,", "report.html": b'class="sortable"'}


def table_file(name: str) -> str:
    """Most tables go in details/, apart from a dataset's own turns.parquet."""
    return f"{name}.parquet" if name == "per_question" else f"details/{name}.parquet"


def run_files(record: Mapping[str, Any], tables: tuple[str, ...] = TABLES) -> list[str]:
    """Gives the files of a run with the `datasets`, `seeds` and `pipelines` of this record."""
    keys = product(record["datasets"], record["seeds"], record["pipelines"])
    trec_files = (trec_path(Path(TREC_FOLDER), record, *key).as_posix() for key in keys)
    return [RECORD, *map(table_file, tables), *trec_files]


def run_folder(folder: Path) -> OutputFolder:
    return OutputFolder(folder, "run", _files_without_manifest)


def _files_without_manifest(folder: Path) -> Iterator[str]:
    """Format 1 has no manifest. Its record names its files, and its report is known by its look."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads((folder / RECORD).read_text(encoding="utf-8-sig"))
        if record["version"] == 1 and "results" in record:
            yield from run_files(record, FIRST_TABLES)
            for name, sign in _FIRST_REPORT.items():
                if (folder / name).is_file() and sign in (folder / name).read_bytes():
                    yield name
