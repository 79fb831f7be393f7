"""The model that `lab draft` asks, and the folder that it writes."""

import json
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from lab.data import Dataset
from lab.data.own.tables import find_table
from lab.errors import InputError
from lab.experiment.execution.cache import cache_folder
from lab.files import replacing
from lab.models.llm import LLM, LLMConfig
from lab.report.table.escaping import for_spreadsheet
from lab.steps.core.context import Context


def connect(model: str | None, base_url: str | None) -> LLM:
    try:
        config = LLMConfig(model=model, base_url=base_url) if model else LLMConfig.from_env()
    except ValidationError as error:
        raise InputError(f"The server's address: {error.errors()[0]['msg']}.") from None
    if config is None or (base_url and not model):
        raise InputError("Drafting needs a language model. Give --model, or set OPENAI_MODEL.")
    return Context(cache=cache_folder()).llm(config)


def check_folder(out: Path, source: Path) -> None:
    """Refuses an `out` folder in which questions, or another dataset's turns, would be lost."""
    names = ["questions"] if _is_same(out, source) else ["questions", "turns"]
    for name in names if out.exists() else ():
        if found := find_table(out, name):
            raise InputError(f"{found} exists already. Give --out another folder.")


def save(questions: pd.DataFrame, data: Dataset, out: Path, source: Path) -> Path:
    """Writes `out` as a dataset. Evidence is JSON, so no spreadsheet reads it as a number."""
    check_folder(out, source)  # Again, since the drafting took a while.
    if not _is_same(out, source):
        with replacing(out / "turns.jsonl") as partial, partial.open("w", encoding="utf-8") as file:
            for conversation in data.conversations():
                conversation.turns.to_json(
                    file, orient="records", lines=True, date_format="iso", force_ascii=False
                )
    evidence = [json.dumps(ids, ensure_ascii=False) for ids in questions["evidence"]]
    cells = questions.assign(evidence=evidence).map(for_spreadsheet)
    with replacing(out / "questions.csv") as partial:
        cells.to_csv(partial, index=False, encoding="utf-8-sig")
    return out / "questions.csv"


def _is_same(out: Path, source: Path) -> bool:
    return out.resolve() == source.resolve()
