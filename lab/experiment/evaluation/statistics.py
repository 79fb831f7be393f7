"""Intervals and tests for a mean over questions, which are not independent within a conversation.

An interval and its test come from the same standard errors. So the 95% interval of a difference
leaves out zero exactly when p is below 0.05.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

SIGNIFICANCE = 0.05
POWER = 0.8
"""A difference counts as detectable if the test finds it with this probability."""


class Spread(NamedTuple):
    """A Student's t distribution for where the true mean lies."""

    centre: float
    error: float
    """The standard error."""
    freedom: float
    """The degrees of freedom."""
    skewed: bool = False
    """Whether it is of a share. Shares near 0 or 1 have a long tail towards the middle."""

    def reach(self, probability: float) -> float:
        """How far above the centre the distribution's quantile lies."""
        from scipy.special import stdtrit  # Late, because worker processes never need it.

        return float(stdtrit(self.freedom, probability) * self.error)

    def interval(self) -> tuple[float, float]:
        """The central 95% of the distribution. If `skewed`, it also holds Wilson's interval.

        That is taken for the number of independent questions that would give the same width.
        """
        centre, reach = self.centre, self.reach(1 - SIGNIFICANCE / 2)
        ends = [centre - reach, centre + reach]
        if self.skewed and 0 < centre < 1:
            pull = reach**2 / (centre * (1 - centre)) / 2
            half = np.hypot(reach, pull)
            ends += [(centre + pull + side * half) / (1 + 2 * pull) for side in (-1, 1)]
        return min(ends), max(ends)

    def p_value(self) -> float:
        from scipy.special import stdtr

        if self.error == 0:
            return float(self.centre == 0)
        return float(2 * stdtr(self.freedom, -abs(self.centre) / self.error))


@dataclass(frozen=True)
class Estimate:
    """A mean over questions, with its uncertainty. Where `spreads` differ, the more cautious holds.

    A single question has no spread, and nor has a count that never varies. Their interval and
    their p-value are NaN.
    """

    mean: float
    spreads: tuple[Spread, ...]
    bounds: tuple[float, float] = (-np.inf, np.inf)
    """The least and the greatest value that the mean could have."""

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval."""
        if not self.spreads:
            return np.nan, np.nan
        lows, highs = zip(*(spread.interval() for spread in self.spreads), strict=True)
        low, high = min(lows), max(highs)
        return max(low, self.bounds[0]), min(high, self.bounds[1])

    @property
    def p_value(self) -> float:
        """The two-sided test that the true mean is zero."""
        return max((spread.p_value() for spread in self.spreads), default=np.nan)

    @property
    def detectable(self) -> float:
        """The smallest true mean that the test would tell from zero, four times in five."""
        sizes = [s.reach(1 - SIGNIFICANCE / 2) + s.reach(POWER) for s in self.spreads]
        return max(sizes, default=np.nan)


def estimate_mean(conversations: np.ndarray, values: np.ndarray, shares: bool = True) -> Estimate:
    """Estimates a mean score.

    `conversations` holds the number of each value's conversation. `shares` says that the metric
    runs from 0 to 1.
    """
    if not shares:
        return _estimate(conversations, values, [], (0.0 if values.min() >= 0 else -np.inf, np.inf))
    top = values.max() or 1.0
    return _estimate(conversations, values, [0, 0, top, top], (0.0, 1.0))


def estimate_difference(
    conversations: np.ndarray, new: np.ndarray, old: np.ndarray, shares: bool = True
) -> Estimate:
    """Estimates the mean of `new - old`, two pipelines' scores on the same questions."""
    gains = (new - old).round(12)  # Rounding errors must not count as a difference.
    if not shares:
        return _estimate(conversations, gains, [], (-np.inf, np.inf))
    top = max(new.max(), old.max()) or 1.0
    return _estimate(conversations, gains, [-top, top], (-1.0, 1.0))


def _estimate(
    conversations: np.ndarray,
    values: np.ndarray,
    extremes: Sequence[float],
    bounds: tuple[float, float],
) -> Estimate:
    """Takes the spread between conversations, and the spread between questions as a floor.

    A few conversations can agree by chance, and a few questions can all score the same. The floor
    guards against both. For shares it counts the `extremes` as further questions, as Agresti and
    Coull do for a proportion, so that no interval shrinks to a point.
    """
    padded = np.append(values, extremes)
    if len(values) < 2 or padded.min() == padded.max():
        return Estimate(float(values.mean()), (), bounds)
    floor = Spread(padded.mean(), padded.std(ddof=1) / len(padded) ** 0.5, len(padded) - 1)
    counts = np.bincount(conversations)
    if np.count_nonzero(counts) > 1:
        between = _clustered(np.bincount(conversations, values)[counts > 0], counts[counts > 0])
    else:
        between = _clustered(values, np.ones(len(values)))
    return Estimate(
        float(values.mean()), (floor, between._replace(skewed=bounds == (0, 1))), bounds
    )


def _clustered(sums: np.ndarray, counts: np.ndarray) -> Spread:
    """The jackknife's standard error, with Bell and McCaffrey's degrees of freedom.

    With clusters of one size, these are the usual standard error of their means and one less than
    their number. The more a few large clusters dominate, the fewer degrees of freedom are left.
    """
    mean, weights = sums.sum() / counts.sum(), counts / counts.sum()
    without_each = (sums.sum() - sums) / (counts.sum() - counts)
    variance = (1 - 1 / len(sums)) * np.sum((without_each - mean) ** 2)
    leverage = weights**2 / (1 - weights)
    freedom = 1 / (np.sum(weights**2) + leverage.sum() ** 2 - np.sum(leverage**2))
    return Spread(mean, variance**0.5, freedom)


def average(estimates: Sequence[Estimate]) -> tuple[float, float, float]:
    """The plain mean of estimates from separate datasets, and the ends of its 95% interval.

    The distances from each mean to the ends of its own interval add in squares.
    """
    means = np.array([estimate.mean for estimate in estimates])
    ends = np.array([estimate.interval for estimate in estimates])
    below, above = np.linalg.norm(ends - means[:, None], axis=0) / len(means)
    return float(means.mean()), float(means.mean() - below), float(means.mean() + above)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down correction. NaN stands for no test, and does not count."""
    tested = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:tested]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(tested, 0, -1)).clip(max=1)
    return adjusted
