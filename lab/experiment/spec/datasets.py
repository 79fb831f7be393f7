"""Loads an experiment's datasets from their entries, and describes them for the record."""

from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

from lab.data import Dataset, load
from lab.errors import InputError

_VIDEO = ["conversation_id", "video_id", "path"]


def load_datasets(entries: list[Any], folder: Path | None) -> dict[str, Dataset]:
    """Loads each entry, and keys it by name. Relative paths are looked for in `folder` first."""
    datasets: dict[str, Dataset] = {}
    for entry in entries:
        data = _load(entry, folder)
        if data.name in datasets:
            raise InputError(f"Two datasets are called {data.name!r}. Give one another `name`.")
        if data.questions.empty:
            raise InputError(
                f"{data.name} has no questions to score ({len(data.excluded)} are excluded). "
                "`lab check` shows what was read, and `lab draft` has an LLM propose some."
            )
        datasets[data.name] = data
    return datasets


def _load(entry: Any, folder: Path | None) -> Dataset:
    if isinstance(entry, Dataset):
        return entry
    options = _options(entry)
    chosen, size = options.pop("conversations", None), options.pop("sample", None)
    data = load(options.pop("source"), **{"relative_to": folder, **options})
    if isinstance(chosen, int):
        chosen = data.conversation_ids[:chosen]
    data = data if chosen is None else data.subset(chosen)
    return data if size is None else _sampled(data, size)


def _sampled(data: Dataset, size: Any) -> Dataset:
    """Keeps the questions whose ids hash lowest, so that a larger sample holds a smaller one."""
    if type(size) is not int or size < 1:
        raise InputError(f"sample={size!r} must be a number of questions, 1 or more.")
    ids = data.questions[["conversation_id", "question_id"]].itertuples(index=False, name=None)
    draws = [sha256(ascii(pair).encode()).digest() for pair in ids]
    kept = sorted(sorted(range(len(draws)), key=draws.__getitem__)[:size])
    return replace(
        data,
        questions=data.questions.iloc[kept].reset_index(drop=True),
        origin=data.origin and {**data.origin, "sample": size},
        checksum=sha256(f"{data.checksum} {size}".encode()).hexdigest(),
    )


def _options(entry: Any) -> dict[str, Any]:
    if isinstance(entry, str | int | PathLike):
        return {"source": str(entry) if isinstance(entry, int) else entry}
    options = (
        {str(key): value for key, value in entry.items()} if isinstance(entry, Mapping) else {}
    )
    for key in ("source", "path", "name"):
        if key in options:
            return {"source": options.pop(key), **options}
    if len(options) == 1 and isinstance(next(iter(options.values())), Mapping | None):
        ((source, inner),) = options.items()
        return {"source": source, **(inner or {})}
    raise InputError(
        f"A {type(entry).__name__} without a `source` is not a dataset. Give a name, a path, "
        "{source: ..., option: ...}, or what lab.load() returns."
    )


def dataset_entry(data: Dataset) -> dict[str, Any]:
    """The entry that would load the dataset again. One made of DataFrames has no source."""
    return {"source": None, **data.origin, "name": data.name}


def dataset_facts(data: Dataset) -> dict[str, Any]:
    return {
        "checksum": data.checksum,
        "conversations": len(data.conversation_ids),
        "turns": int(sum(data.turn_store.sizes.values())),
        "questions": len(data.questions),
        "excluded": {str(k): int(n) for k, n in data.excluded["reason"].value_counts().items()},
        "videos": [] if data.videos is None else data.videos[_VIDEO].to_dict("records"),
        "repairs": len(data.repairs),
        "labels": data.card.labels,
        "licence": data.card.licence,
        "citation": data.card.citation,
    }
