"""From the bills of a pipeline's steps to what it costs alone."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from lab.experiment.execution.trace import Trace
from lab.models.costs import WRITING, Bill, Price, question_account

_MOSTLY = 0.75
_COUNTS = (
    *("stored_tokens", "memories", "calls", "cached_calls", "prompt_tokens", "completion_tokens"),
    *("write_calls", "write_tokens", "embedded"),
)


def conversation_costs(trace: Trace) -> tuple[dict[str, float], np.ndarray]:
    """Gives a pipeline's costs on one conversation, and the seconds of each question.

    Work that belongs to no single question, such as a function step's, is shared evenly.
    """
    bill = Bill()
    for stage in trace.stages:
        bill.add(stage.bill)
    totals = bill.totals()
    whole, writing = Price.total(totals.values()), totals.pop(WRITING, Price())
    own = [totals.pop(question_account(key), Price()) for key in trace.question_ids]
    averaged = Price.total(totals.values())
    waits = np.array([price.seconds + price.overlap for price in [*own, averaged]])
    costs = {
        **{name: getattr(whole, name) for name in Price._fields if name != "overlap"},
        "cached_calls": sum(stage.cached_calls for stage in trace.stages),
        "write_seconds": writing.seconds,
        "write_calls": writing.calls,
        "write_tokens": writing.prompt_tokens + writing.completion_tokens,
        "averaged_seconds": waits[-1],
    }
    return costs, waits[:-1] + waits[-1] / len(own)


def dataset_costs(
    costs: Sequence[dict[str, float]], question_seconds: np.ndarray, seeds: int
) -> dict[str, Any]:
    """Sums the costs of all conversations, and averages them over the seeds."""
    total: Counter[str] = Counter()
    for some in costs:
        total.update(some)  # type: ignore[arg-type]
    median, p95 = 1000 * np.percentile(question_seconds, [50, 95])
    times = {name: total[name] / seeds for name in ("seconds", "write_seconds")}
    times |= {"query_ms_median": median, "query_ms_p95": p95}
    return {
        **{name: round(total[name] / seeds) for name in _COUNTS},
        **{name: None if np.isnan(time) else round(float(time), 3) for name, time in times.items()},
        "query_averaged": bool(total["averaged_seconds"] > _MOSTLY * question_seconds.sum()),
    }
