"""Does a lasting constraint reach the context? `python -m experiments.constraints`.

Each constraint in the table is planted, one at a time, in the middle of the first conversation of
a dataset, and the request beside it is asked. A model wrote the table, and the detector was neither
fitted nor tuned on it. The datasets are the arguments, by default the sample.
"""

import sys
from pathlib import Path

import pandas as pd

import lab
from lab.experiment.execution.cache import cache_folder
from lab.steps import Context

TABLE = Path(__file__).with_name("labelled") / "constraints.csv"
PACKINGS = {"with the profile": lab.PackContext(), "hits alone": lab.PackContext(profile=0)}


def reached(dataset: str) -> pd.DataFrame:
    """Tells for each constraint and packing whether the context of 1,000 tokens holds it."""
    turns = next(lab.load(dataset).conversations()).turns
    context, middle, rows = Context(cache=cache_folder()), turns.index[len(turns) // 2], {}
    for said, request in pd.read_csv(TABLE).itertuples(index=False):
        planted = turns.assign(text=turns["text"].mask(turns.index == middle, said))
        questions = pd.DataFrame({"question_id": ["q"], "question": [request]})
        tables = {"questions": questions, "memories": lab.Ingest().run({"turns": planted}, context)}
        tables["hits"] = (lab.Rank() >> lab.Abstain() >> lab.MinSimilarity()).run(tables, context)
        rows[said] = {
            name: said in step.run(tables, context)["context"][0] for name, step in PACKINGS.items()
        }
    return pd.DataFrame.from_dict(rows, orient="index")


if __name__ == "__main__":
    for dataset in sys.argv[1:] or ["sample"]:
        found = reached(dataset)
        print(f"{dataset}, of {len(found)}: {found.sum().to_dict()}")
        print("Missed:", *found.index[~found["with the profile"]], sep="\n  ")
