"""Fitting the default ranker's weights to labelled questions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lab.errors import InputError
from lab.ranking.model import FORMAT_VERSION, Weights

CANDIDATES = 96
HIDDEN = 48
_STEPS = 2_400
_BATCH = 48
_RATE = 6e-3
_DECAY = 5e-2


class Example(NamedTuple):
    """One question's candidates, padded to `CANDIDATES` rows."""

    conversation_id: str
    signals: np.ndarray
    target: np.ndarray
    """Each candidate's share of the evidence. Padding is -1."""
    weight: float
    names: tuple[str, ...]


def fit(examples_by_dataset: Mapping[str, Sequence[Example]], seed: int = 0) -> Weights:
    """Adam on a softmax loss over each question's candidates.

    A dataset counts by the square root of its size, so that a large one does not drown the rest.
    """
    groups = {name: group for name, group in examples_by_dataset.items() if group}
    if not groups:
        raise InputError("There is nothing to fit on: no question has evidence among the turns.")
    examples = [example for group in groups.values() for example in group]
    chance = np.array([e.weight / len(g) ** 0.5 for g in groups.values() for e in g])
    signals = np.stack([example.signals for example in examples])
    targets = np.stack([example.target for example in examples])
    real = signals[:: len(signals) // 2000 + 1][targets[:: len(signals) // 2000 + 1] >= 0].astype(
        np.float32
    )
    usual, spread = real.mean(axis=0), np.maximum(real.std(axis=0), 0.25)

    rng = np.random.default_rng(seed)
    network = _Network(len(usual), rng)
    batches = rng.choice(len(examples), (_STEPS, _BATCH), p=chance / chance.sum())
    for step, batch in enumerate(batches):
        inputs = (signals[batch].astype(np.float32) - usual) / spread
        network.learn(inputs, targets[batch], _RATE * min(step / 50 + 0.02, 1 - step / _STEPS))

    linear, hidden, bias, output = network.parameters
    linear, hidden = linear / spread, hidden / spread[:, None]
    arrays = {"linear": linear, "hidden": hidden, "bias": bias - usual @ hidden, "output": output}
    data = {
        "format": FORMAT_VERSION,
        "fitted_on": {n: sorted({e.conversation_id for e in g}) for n, g in groups.items()},
        "signals": list(examples[0].names),
        **{
            name: a.astype(float).round(5).tolist()
            for name, a in (arrays | {"usual": usual}).items()
        },
        "offset": 0.0,
    }
    evidence = signals[targets > 0].astype(np.float32)
    return Weights(data | {"offset": -round(float(np.median(Weights(data).logits(evidence))), 5)})


class _Network:
    def __init__(self, inputs: int, rng: np.random.Generator) -> None:
        self.parameters = [
            np.zeros(inputs, np.float32),
            (rng.standard_normal((inputs, HIDDEN)) * 0.5 / inputs**0.5).astype(np.float32),
            np.zeros(HIDDEN, np.float32),
            (rng.standard_normal(HIDDEN) * 0.1).astype(np.float32),
        ]
        self._moments = [(np.zeros_like(p), np.zeros_like(p)) for p in self.parameters]
        self._steps = 0

    def learn(self, inputs: np.ndarray, targets: np.ndarray, rate: float) -> None:
        linear, hidden, bias, output = self.parameters
        flat = inputs.reshape(-1, inputs.shape[2])
        active = np.maximum(flat @ hidden + bias, 0)
        logits = np.where(
            targets < 0, -1e9, (flat @ linear + active @ output).reshape(targets.shape)
        )
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        error = (odds / odds.sum(axis=1, keepdims=True) - np.maximum(targets, 0)) / len(targets)
        error = error.reshape(-1).astype(np.float32)
        inner = (active > 0) * (error[:, None] * output)
        gradients = [error @ flat, flat.T @ inner, inner.sum(axis=0), error @ active]
        self._steps += 1
        for value, gradient, (mean, square) in zip(
            self.parameters, gradients, self._moments, strict=True
        ):
            gradient += _DECAY * value
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            value -= rate * mean / (np.sqrt(square / (1 - 0.99**self._steps)) + 1e-6)
