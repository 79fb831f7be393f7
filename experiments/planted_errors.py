"""Tries the faithfulness checks on planted errors: `python -m experiments.planted_errors`.

Each row of the table has a message, a fact that follows from it, and the fact with one error. A
model wrote and labelled them. It needs the `faithfulness` extra.
"""

from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from lab.records import Memory
from lab.writing.faithfulness import EntailmentCheck, SupportCheck, word_overlap

TABLE = Path(__file__).with_name("labelled") / "planted_errors.csv"
SAID_ON = datetime(2024, 3, 10, tzinfo=UTC)
CHECKS: dict[str, SupportCheck] = {"NLI": EntailmentCheck(), "word overlap": word_overlap}


def verdicts(check: SupportCheck) -> pd.DataFrame:
    """Tells for each row whether the faithful fact passed, and whether the error was caught."""
    rows = []
    for row in pd.read_csv(TABLE).itertuples():
        sources = [Memory(row.said, speaker=row.speaker, time=SAID_ON)]
        faithful, planted = (check(claim, sources) for claim in (row.faithful, row.planted))
        rows.append((row.kind, faithful.verdict == "SUPPORTED", planted.verdict != "SUPPORTED"))
    return pd.DataFrame(rows, columns=["kind", "faithful passed", "errors caught"])


if __name__ == "__main__":
    for name, check in CHECKS.items():
        counts = verdicts(check).assign(of=1).groupby("kind").sum()
        counts.loc["all"] = counts.sum()
        print(f"{name}\n{counts}\n")
