"""Whether the memories that a pipeline derived say only what their sources say."""

import math
from functools import cache

from lab.engine.frames import from_frame
from lab.experiment.metrics.outcome import Outcome
from lab.experiment.metrics.registry import metric
from lab.records import Memory
from lab.steps.writing.ingest import Ingest
from lab.text.sentences import sentences
from lab.writing.faithfulness import EntailmentCheck

_HITS = 10


@metric("faithfulness", needs=("hits", "memories", "turns"), label=None)
def faithfulness(outcome: Outcome) -> list[float]:
    """Of the derived memories in the top 10, the share that follow from the turns they cite."""
    turns = {turn.id: turn for turn in from_frame(Ingest().run(outcome.tables, outcome.context))}
    check = EntailmentCheck()

    @cache
    def follows(row: int) -> bool | None:
        """Gives None for a turn as it was said, and for a memory of a video."""
        text, cited = outcome.texts[row], outcome.sources[row]
        sources = [turns[key] for key in cited if key in turns]
        if any("#t=" in key for key in cited) or any(text == turn.text for turn in sources):
            return None
        if _is_quoted(text, sources):
            return True
        outcome.context.models[check.model] = check.revision
        return check(text, sources).verdict == "SUPPORTED"

    shares = []
    for rows in outcome.retrieved:
        verdicts = [found for row in rows[:_HITS].tolist() if (found := follows(row)) is not None]
        shares.append(sum(verdicts) / len(verdicts) if verdicts else math.nan)
    return shares


def _is_quoted(text: str, sources: list[Memory]) -> bool:
    """Is true if each sentence of the text is a whole sentence of a source."""
    said = {each for turn in sources for each in sentences(f"{turn.text}\n{turn.passage}")}
    return bool(said) and said.issuperset(sentences(text))
