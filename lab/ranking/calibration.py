"""Turns the default ranker's logits into the chance that each candidate is evidence.

The network is fitted to order one query's candidates, so its softmax gives each a share of the
evidence. How much evidence there is to share depends on the query: a list has more than a date. A
logistic model (Platt scaling) reads the share, and the signals of the leading candidates.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_SLOPE, _BIAS = 1.0, 0.7
"""These serve weights that were saved without a calibration, and a fit is pulled towards them."""
_PULL, _PULL_ON_SIGNALS = 3.0, 200.0
_LEAST_SLOPE = 0.25


class Calibration:
    """The logistic model, from what `calibrate` gave. `names` are those of the ranker's signals."""

    def __init__(self, data: Mapping[str, Any], names: Sequence[str]) -> None:
        data = {"slope": _SLOPE, "bias": _BIAS, "signals": {}, **data}
        self.slope, self.bias = float(data["slope"]), float(data["bias"])
        by_name = dict(data["signals"])
        self.by_signal = np.array([by_name.get(name, 0) for name in names], np.float32)
        if not self.slope > 0:
            raise ValueError("its calibration would reverse the ranking")

    def log_odds(self, logits: np.ndarray, signals: np.ndarray) -> np.ndarray:
        """Gives the log-odds that each of a query's candidates is evidence, if any memory is."""
        behind = logits.astype(np.float64) - logits.max()
        odds = np.exp(behind)
        total = odds.sum()
        of_query = odds @ np.einsum("ij,j", signals, self.by_signal) / total + self.bias
        return np.asarray(self.slope * (behind - np.log(total)) + of_query)


def calibrate(
    logits: np.ndarray,
    signals: np.ndarray,
    targets: np.ndarray,
    counts: np.ndarray,
    names: Sequence[str],
) -> dict[str, Any]:
    """Fits the model by penalised maximum likelihood.

    Args:
        logits: A row for each question, and a column for each of its candidates.
        signals: The candidates' signals, along a third axis.
        targets: Positive for evidence, zero for other candidates, and negative for padding.
        counts: How much each question counts.
        names: The name of each signal.
    """
    from scipy.optimize import minimize
    from scipy.special import expit, log_softmax

    is_real = targets >= 0
    log_shares = log_softmax(np.where(is_real, logits, -np.inf).astype(np.float64), axis=1)
    leading = np.einsum("qc,qcs->qs", np.exp(log_shares), signals)
    usual, spread = leading.mean(axis=0), np.maximum(leading.std(axis=0), 0.25)
    of_question = np.column_stack([np.ones(len(leading)), (leading - usual) / spread])
    question, log_share, is_evidence = (
        is_real.nonzero()[0],
        log_shares[is_real],
        targets[is_real] > 0,
    )
    weight = (counts / counts.mean())[question]
    start = np.array([_SLOPE, _BIAS, *[0] * len(names)])
    pull = np.array([_PULL, _PULL, *[_PULL_ON_SIGNALS] * len(names)])

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, moved = (
            values[0] * log_share + (of_question @ values[1:])[question],
            values - start,
        )
        loss = weight @ (np.logaddexp(0, log_odds) - log_odds * is_evidence)
        error = weight * (expit(log_odds) - is_evidence)
        gradient = np.append(error @ log_share, np.bincount(question, error) @ of_question)
        return loss + pull @ moved**2 / 2, gradient + pull * moved

    bounds = [(_LEAST_SLOPE, None), *[(None, None)] * (len(start) - 1)]
    found = minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-6).x
    by_signal = (found[2:] / spread).round(5)
    return {
        "slope": round(float(found[0]), 5),
        "bias": round(float(found[1] - usual @ by_signal), 5),
        "signals": dict(zip(names, by_signal.tolist(), strict=True)),
    }
