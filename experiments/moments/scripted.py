"""Builds the talks, terminals and handheld shots: python -m experiments.moments.scripted [SET]"""

import argparse

import pandas as pd

from experiments.moments.build import FOLDER
from experiments.moments.handheld import write_handheld
from experiments.moments.talk import write_talk
from experiments.moments.terminal import write_terminal

SEEDS = {"development": (0,), "reported": (1, 2)}
"""Tune on the first set only. The results page gives the second."""
KINDS = {"talk": write_talk, "terminal": write_terminal, "handheld": write_handheld}
DATASETS = {"screens": ("talk", "terminal"), "handheld": ("handheld",)}


def build(dataset: str, seeds: str) -> None:
    """Writes one recording of each kind for each seed, into `datasets/<dataset>-<seeds>`."""
    folder = FOLDER.with_name(f"{dataset}-{seeds}")
    videos, questions = [], []
    for kind in DATASETS[dataset]:
        for seed in SEEDS[seeds]:
            name = f"{kind}-{seed}"
            videos.append({"conversation_id": name, "video_id": name, "path": f"{name}.mp4"})
            questions += [
                {
                    "conversation_id": name,
                    "question": question.text,
                    "evidence": f"{name}#t={question.start:.2f},{question.end:.2f}",
                    "category": f"{question.source}, {kind}",
                }
                for question in KINDS[kind](folder / f"{name}.mp4", seed)
            ]
    pd.DataFrame(videos).to_csv(folder / "videos.csv", index=False)
    pd.DataFrame(questions).to_csv(folder / "questions.csv", index=False)
    print(f"{len(videos)} recordings and {len(questions)} questions are in {folder}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="?", choices=SEEDS, default="reported")
    chosen = parser.parse_args().seeds
    for each in DATASETS:
        build(each, chosen)
